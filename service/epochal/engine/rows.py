"""Input rows, sparse or dense."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epochal.engine.kernels.machine import Floats
from epochal.engine.kernels.stored import PIXEL, Storage, compress, copy_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DENSE_FROM = 0.35
"""The share of nonzero values from which rows are stored in full."""
_NO_VALUES = np.empty(0, np.float32)


class Rows:
    """A float32 matrix of inputs. Build one with `from_dense`, `from_pixels` or `from_csr`."""

    def __init__(self, storage: Storage, width: int) -> None:
        self.storage = storage
        self.width = width

    def __len__(self) -> int:
        return len(self.storage.starts) - 1

    @classmethod
    def from_dense(cls, array: NDArray[Any], scale: float = 1.0) -> Self:
        """The rows of array[n, width], times `scale`."""
        count, width = array.shape
        nonzeros = int(np.count_nonzero(array)) if count > 1 else width  # One row: not worth it.
        if nonzeros >= DENSE_FROM * array.size:
            values = np.multiply(array, scale, dtype=np.float32, casting="unsafe", order="C")
            return cls._full(values)
        starts = np.zeros(count + 1, np.int64)
        indices, values = np.empty(nonzeros + 1, np.int32), np.empty(nonzeros + 1, np.float32)
        step = 1 + 2**16 // width  # Converted a piece at a time, within the cache.
        for first in range(0, count, step):
            piece = plain(array[first : first + step], np.float32)
            compress(piece, np.float32(scale), starts[first:], indices, values)
        return cls(Storage(False, starts, indices[: starts[-1]], values[: starts[-1]]), width)

    @classmethod
    def from_pixels(cls, array: NDArray[Any]) -> Self:
        """The rows of array[n, width], over 255. Bytes stay bytes."""
        if array.dtype == np.uint8 and array.size:
            return cls._full(plain(array, np.uint8))
        return cls.from_dense(array, 1 / 255)

    @classmethod
    def from_csr(cls, indptr: ArrayLike, indices: ArrayLike, values: ArrayLike, width: int) -> Self:
        """Compressed sparse rows. int32 indices and float32 values are kept, not copied."""
        starts, columns = plain(indptr, np.int64), plain(indices, np.int32)
        storage = Storage(False, starts, columns, plain(values, np.float32))
        # The kernels check no bounds.
        if starts[0] != 0 or (starts[1:] < starts[:-1]).any():
            raise ValueError("indptr must rise from 0")
        if starts[-1] > min(len(columns), len(storage.values)):
            raise ValueError("indptr runs past the end of the indices or values")
        if starts[-1] and columns[: starts[-1]].view(np.uint32).max() >= width:
            raise ValueError(f"an index lies outside the {width} columns")
        return cls(storage, int(width))

    @classmethod
    def _full(cls, array: Floats | NDArray[np.uint8]) -> Self:
        starts = np.arange(0, array.size + 1, array.shape[1], dtype=np.int64)
        flat: Any = array.reshape(-1)
        stored = (_NO_VALUES, flat) if array.dtype == np.uint8 else (flat,)
        return cls(Storage(True, starts, np.empty(0, np.int32), *stored), array.shape[1])

    @property
    def _array(self) -> NDArray[Any]:
        """Of rows that are stored in full."""
        _, _, _, values, pixels = self.storage
        return (pixels if len(pixels) else values).reshape(-1, self.width)

    @property
    def packed(self) -> "Rows":
        """Without their zeros, if they are bytes that have enough of those."""
        return self if self._sparse is None else self._sparse

    @cached_property
    def _sparse(self) -> "Rows | None":
        """Never `self`: in a cycle, each epoch's distorted rows would wait for the collector."""
        pixels = self.storage.pixels
        is_sparse = np.count_nonzero(pixels) < DENSE_FROM * len(pixels)
        return self.from_dense(self._array, 1 / 255) if is_sparse else None

    @property
    def density(self) -> float:
        """The share of values that are stored."""
        return int(self.storage.starts[-1]) / max(1, len(self) * self.width)

    def to_csr(self) -> "csr_array":
        from scipy.sparse import csr_array

        dense, starts, indices, values, pixels = self.storage
        if dense:
            return csr_array(self._array * PIXEL if len(pixels) else self._array)
        return csr_array((values, indices, starts), (len(self), self.width))

    def take(self, indices: ArrayLike) -> "Rows":
        """A copy of the chosen rows."""
        old, chosen = self.storage, np.arange(len(self))[np.asarray(indices)]
        if old.dense:
            return self._full(self._array[chosen])
        starts = np.zeros(len(chosen) + 1, np.int64)
        np.cumsum(old.starts[chosen + 1] - old.starts[chosen], out=starts[1:])
        new = Storage(
            False, starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
        )
        copy_rows(old, chosen, new)
        return Rows(new, self.width)


class Examples(NamedTuple):
    rows: Rows
    targets: NDArray[np.int32] | Floats
    """Class indices, or standardised values."""
    weights: Floats | None = None
    """How much each row counts in the loss. Only their ratios matter."""
    logarithmic: bool = False
    """The network is to give the logarithm of the mean of these values, which are not negative."""


def plain(array: ArrayLike, dtype: type[np.generic]) -> NDArray[Any]:
    """The one kind of array that kernels are compiled for: contiguous, aligned and writable."""
    result = np.asarray(array, dtype, order="C")
    return result if result.flags.behaved else result.copy()
