"""Rows with identical inputs. On both sides of a split, they would flatter the model."""

import numpy as np

from epochal.data.dataset import Dataset, Selection
from epochal.data.protocols import Indices


def first_copies(dataset: Dataset, selection: Selection) -> Indices | None:
    """For each row, the first that has the same inputs. None if no rows need stay together."""
    hashes = dataset.hashes(selection)
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    return None if len(first) == len(hashes) or _by_chance(dataset, selection) else first[group]


def count_shared(dataset: Dataset, other: Dataset, selection: Selection) -> int:
    """How many rows of `other` repeat the inputs of a row of `dataset`."""
    shared = int(np.isin(other.hashes(selection), dataset.hashes(selection)).sum())
    return shared if shared and not _by_chance(dataset, selection) else 0


def _by_chance(dataset: Dataset, selection: Selection) -> bool:
    """Whether the columns allow so few combinations that future rows will repeat these too.

    Holding out every row of a combination would then only keep the model from learning it.
    """
    combinations = 1
    for count in dataset.varieties(selection):
        combinations *= count
        if combinations > dataset.info.rows / 2:
            return False
    return True
