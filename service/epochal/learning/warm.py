"""Loads every compiled kernel, so that no job or prediction has to wait for one."""

from epochal import engine
from epochal.data.images import augment
from epochal.data.tables.encoding import lookout, scorers, sparse


def warm_up() -> None:
    engine.warm_up()
    sparse.warm_up()
    lookout.warm_up()
    scorers.warm_up()
    augment.warm_up()
