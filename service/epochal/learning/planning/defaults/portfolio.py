"""Which settings a table's networks are trained with, and over how many folds."""

from typing import NamedTuple

from epochal.learning.planning.defaults.subjects import rounded
from epochal.learning.planning.layering import yielding
from epochal.specs.job import Fields, JobSpec

FOLDS = 5


class Change(NamedTuple):
    """How a setting differs from the job's own `model` and `training`."""

    model: Fields = {}  # noqa: RUF012
    training: Fields = {}  # noqa: RUF012
    times: dict[str, float] = {}  # noqa: RUF012
    """Factors for fields of `training`."""


PORTFOLIO = [
    Change(),
    Change(training={"optimizer": "adam"}, times={"weight_decay": 0.001, "batch_size": 2}),
    Change({"activation": "silu", "dropout": 0.0}, times={"weight_decay": 0.3, "epochs": 2}),
]
ACCURATE = [
    *PORTFOLIO,
    Change(times={"weight_decay": 0.3}),
    Change(times={"weight_decay": 4}),
    Change({"hidden": []}),
    Change({"hidden": [128], "activation": "tanh"}),
]
"""Each list runs from the most useful, since a large table affords only its start."""

_FEWEST_ROWS = 20
_WORK = {False: 4e7, True: 2e8}
"""Rows seen by all networks together, each counting for more if it has many columns."""
_MOST_FIRST_WEIGHTS = 8_000_000
"""In the first layers of all networks together."""


class Size(NamedTuple):
    rows: int
    """All but the test rows."""
    columns: int
    inputs: int


def hidden(rows: int) -> list[int]:
    """Bagged, narrow networks do as well on a small table, in a third of the time."""
    return [64, 64] if rows < 10_000 else [128, 128]


def affordable(spec: JobSpec, size: Size, folds: int) -> list[Change]:
    """None of them where the table is too small or too large for folds."""
    accurate = spec.preset == "accurate"
    each_epoch = (folds - 1) * size.rows * (1 + size.columns / 20)
    changes, work = list[Change](), 0.0
    for change in ACCURATE if accurate else PORTFOLIO:
        work += each_epoch * spec.training.epochs * change.times.get("epochs", 1)
        weights = (len(changes) + 1) * folds * size.inputs * max(spec.model.hidden, default=1)
        if size.rows < _FEWEST_ROWS or work > _WORK[accurate] or weights > _MOST_FIRST_WEIGHTS:
            break
        changes.append(change)
    return changes


def settings(changes: list[Change], spec: JobSpec, given: Fields) -> list[Fields]:
    """As a spec's `portfolio`. None changes a given field, and none is there twice."""
    found: list[Fields] = []
    for change in changes:
        training = dict(change.training)
        for name, factor in change.times.items():
            if isinstance(usual := getattr(spec.training, name), int):
                training[name] = max(1, round(usual * factor))
            elif isinstance(usual, float):
                training[name] = rounded(usual * factor)
        setting = yielding({"model": change.model, "training": training}, given)
        # A decay means something else to each optimiser, and momentum nothing to most.
        tied = {"optimizer", "weight_decay", "momentum"} & given.get("training", {}).keys()
        if setting not in found and not (tied and "optimizer" in training):
            found.append(setting)
    return found if len(found) > 1 else []
