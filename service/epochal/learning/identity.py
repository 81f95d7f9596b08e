"""Telling rows apart across files, by their inputs or by a column that names them."""

import numpy as np

from epochal.data import fingerprints
from epochal.data.dataset import Dataset, Selection
from epochal.data.fingerprints import Fingerprints


def repeat_by_chance(dataset: Dataset, selection: Selection) -> bool:
    """Whether the columns allow so few combinations that future rows will repeat these too.

    Holding out every row of a combination would then only keep the model from learning it.
    """
    combinations = 1
    for count in dataset.varieties(selection):
        combinations *= count
        if combinations > dataset.info.rows / 2:
            return False
    return True


def numbered(inputs: Fingerprints, dataset: Dataset, target: str | None) -> Fingerprints:
    """For rows that repeat by chance: a row is the nth with its inputs and its target."""
    whole = inputs + fingerprints.named("target", fingerprints.of_cells(dataset.values(target)))
    order = np.argsort(whole, kind="stable")
    places = np.empty(len(whole), np.uint64)
    places[order] = np.arange(len(whole)) - np.searchsorted(whole[order], whole[order])
    return fingerprints.scrambled(whole + places)


def by_column(dataset: Dataset, name: str) -> Fingerprints:
    """`EMPTY` for the rows that have no value there."""
    cells = fingerprints.of_cells(dataset.values(name))
    return np.where(cells == fingerprints.EMPTY, cells, fingerprints.named(name, cells))
