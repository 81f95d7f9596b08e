"""A dataset in memory: a table of typed columns, or arrays of inputs and targets."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from epochal.specs.dataset import DatasetInfo

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Table:
    """Numbers are Float64, dates Float64 Unix seconds, the rest String. Missing is null."""

    info: DatasetInfo
    frame: "pl.DataFrame"


@dataclass(frozen=True)
class Arrays:
    info: DatasetInfo
    inputs: NDArray[Any]
    """[rows, *info.shape]; uint8 means pixels."""
    targets: NDArray[Any]
    test_rows: NDArray[np.intp] | None = None
    """Set where the dataset fixes its own test rows."""
    validation_rows: NDArray[np.intp] | None = None
    """Set where the dataset fixes its own validation rows."""


Dataset = Table | Arrays
