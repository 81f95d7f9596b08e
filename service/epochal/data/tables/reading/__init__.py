"""Reading users' files and rows.

Polars is imported by the functions that need it, so that a process which only sees images or
JSON rows never loads it.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from epochal.data.dataset import Dataset, Table
from epochal.data.storage import dump_dataset, restore_dataset
from epochal.data.tables.reading.records import Columns, columns_from_rows
from epochal.limits import Limits
from epochal.specs.dataset import Column, ReadOptions

__all__ = [
    "Columns",
    "array_from_csv",
    "columns_from_csv",
    "columns_from_rows",
    "columns_from_table",
    "dump_dataset",
    "read_dataset",
    "restore_dataset",
]


def read_dataset(path: Path, options: ReadOptions, limits: Limits) -> Dataset:
    """Read a file of any supported format, told by its content."""
    from epochal.data import uploads as files

    return files.read_dataset(path, options, limits)


def columns_from_csv(
    body: bytes,
    wanted: Sequence[Column],
    all_names: Sequence[str],
    limits: Limits,
    target: str | None = None,
) -> Columns:
    """Read the `wanted` columns of a CSV body as the training table's were read."""
    from epochal.data.tables.reading import batches

    return batches.columns_from_csv(body, wanted, all_names, limits, target)


def columns_from_table(table: Table, wanted: Sequence[Column]) -> Columns:
    """Read the `wanted` columns of another dataset as the training table's were typed."""
    from epochal.data.tables.reading import batches

    return batches.columns_from_table(table, wanted)


def array_from_csv(body: bytes, width: int, limits: Limits) -> NDArray[np.float64]:
    """Read a CSV body of `width` numbers a row, with or without a header."""
    from epochal.data.tables.reading import batches

    return batches.array_from_csv(body, width, limits)
