"""Rows with identical inputs. On both sides of a split, they would flatter the model."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.dataset import Dataset, Table
from epochal.data.splits import Indices
from epochal.data.tables.selection import select_columns
from epochal.specs.job import JobSpec


def first_copies(dataset: Dataset, spec: JobSpec) -> Indices | None:
    """For each row, the first that has the same inputs. None if no rows need stay together."""
    hashes = _hashes(dataset, _names(dataset, spec))
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    return None if len(first) == len(hashes) or _repeat_by_chance(dataset, spec) else first[group]


def count_shared(dataset: Dataset, other: Dataset, spec: JobSpec) -> int:
    """How many rows of `other` repeat the inputs of a row of `dataset`."""
    names = _names(dataset, spec)
    shared = int(np.isin(_hashes(other, names), _hashes(dataset, names)).sum())
    return shared if shared and not _repeat_by_chance(dataset, spec) else 0


def _names(dataset: Dataset, spec: JobSpec) -> list[str]:
    return [column.name for column in select_columns(spec, dataset.info).used]


def _hashes(dataset: Dataset, names: list[str]) -> NDArray[Any]:
    if isinstance(dataset, Table):
        return dataset.frame[names].hash_rows().to_numpy()
    return np.fromiter((hash(row.tobytes()) for row in dataset.inputs), np.int64)


def _repeat_by_chance(dataset: Dataset, spec: JobSpec) -> bool:
    """Whether the columns allow so few combinations that future rows will repeat these too.

    Holding out every row of a combination would then only keep the model from learning it.
    """
    distinct: Iterable[int]
    if isinstance(dataset, Table):
        used = select_columns(spec, dataset.info).used
        distinct = (column.distinct + bool(column.missing) for column in used)
    else:
        flat = dataset.inputs.reshape(len(dataset.inputs), -1)
        distinct = (len(np.unique(column)) for column in flat.T)
    combinations = 1
    for count in distinct:
        combinations *= count
        if combinations > dataset.info.rows / 2:
            return False
    return True
