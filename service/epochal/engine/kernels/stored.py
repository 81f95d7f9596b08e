"""Input rows as they are stored, and products with them.

Rows are either written out in full for `multiply`, or used as they are stored, sparse.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.engine.kernels.compiler import entry, inline, kernel
from epochal.engine.kernels.lanes import LANES, Lanes, Pointer, fma, load, store
from epochal.engine.kernels.machine import Floats, Integers, address, prefetch
from epochal.engine.kernels.products import Grid, at, corner
from epochal.engine.kernels.structs import struct

LOOKAHEAD = 4
PIXEL = np.float32(1 / 255)


class Storage(NamedTuple):
    """Row r is values[starts[r]:starts[r + 1]]; unless dense, `indices` gives their columns."""

    dense: bool
    starts: Integers
    indices: NDArray[np.int32]
    values: Floats
    pixels: NDArray[np.uint8] = np.empty(0, np.uint8)
    """If there are any, the rows are dense, and their values are these times PIXEL."""


@struct
class Row:
    indices: Pointer
    values: Pointer
    size: int


@struct
class Chunk:
    """Stored rows that go through the network together."""

    dense: bool
    starts: Pointer
    indices: Pointer
    values: Pointer
    in_bytes: bool
    pixels: Pointer
    numbers: Pointer
    """Their numbers in the data, then those of the rows that come next: `known` in all."""
    known: int
    size: int

    def row(self, r: int) -> Row:
        number = self.numbers[r]
        start, end = self.starts[number], self.starts[number + 1]
        return Row(address(self.indices, start), address(self.values, start), end - start)

    def pixels_of(self, r: int) -> Pointer:
        return address(self.pixels, self.starts[self.numbers[r]])

    def look_ahead(self, r: int) -> None:
        """Start later rows on their way to the cache, which can't foresee a shuffled order."""
        if r + 2 * LOOKAHEAD < self.known:
            prefetch(address(self.starts, self.numbers[r + 2 * LOOKAHEAD]))
            row = self.row(r + LOOKAHEAD)
            if self.in_bytes:
                for i in range(0, row.size + 63, 64):
                    prefetch(address(self.pixels_of(r + LOOKAHEAD), i))
                return
            for i in range(0, row.size + LANES - 1, LANES):
                prefetch(address(row.values, i))
                if not self.dense:
                    prefetch(address(row.indices, i))

    def pick(self, values: Floats) -> "Picked":
        """`values`, one for each row of the data, cut down to these rows."""
        for r in range(self.size):
            prefetch(address(values, self.numbers[r]))
        return Picked(address(values, 0), self.numbers)


@struct
class Picked:
    values: Pointer
    numbers: Pointer

    def __getitem__(self, r: int) -> float:
        value: float = self.values[self.numbers[r]]
        return value


@inline
def chunk_of(data: Storage, order: Integers, first: int, size: int) -> Chunk:
    """The rows order[first : first + size]."""
    arrays = address(data.starts, 0), address(data.indices, 0), address(data.values, 0)
    pixels = len(data.pixels) > 0, address(data.pixels, 0)
    return Chunk(data.dense, *arrays, *pixels, address(order, first), len(order) - first, size)


@kernel
def expand(out: Grid, chunk: Chunk) -> None:
    """out = rows."""
    for r in range(chunk.size):
        chunk.look_ahead(r)
        row, target = chunk.row(r), at(out, r, 0)
        if chunk.in_bytes:
            pixels = chunk.pixels_of(r)
            for i in range(row.size):
                target[i] = pixels[i] * PIXEL
        elif chunk.dense:
            for i in range(row.size):
                target[i] = row.values[i]
        else:
            for i in range(out.down):
                target[i] = 0
            for i in range(row.size):
                target[row.indices[i]] += row.values[i]


@kernel
def gather(out: Grid, base: Grid, chunk: Chunk, b: Grid, columns: int) -> None:
    """out = base[0] + rows @ b. Two rows go together, as one alone would wait on its own sum."""
    for r in range(0, chunk.size, 2):
        chunk.look_ahead(r)
        chunk.look_ahead(r + 1)
        s = min(r + 1, chunk.size - 1)
        one, other = chunk.row(r), chunk.row(s)
        if s == r:
            other = Row(other.indices, other.values, 0)
        for j in range(0, columns, 2 * LANES):
            outs, tile = (at(out, r, j), at(out, s, j)), corner(b, 0, j)
            if columns - j > LANES:
                _gather_two(*outs, load(at(base, 0, j), 32), one, other, tile)
            else:
                _gather_two(*outs, load(at(base, 0, j), LANES), one, other, tile)


@inline
def _gather_two(
    one_out: Pointer, other_out: Pointer, base: Lanes, one: Row, other: Row, b: Grid
) -> None:
    one_sum, other_sum, both = base, base, min(one.size, other.size)
    for i in range(both):
        one_sum, other_sum = _add_term(one_sum, one, i, b), _add_term(other_sum, other, i, b)
    for i in range(both, one.size):
        one_sum = _add_term(one_sum, one, i, b)
    for i in range(both, other.size):
        other_sum = _add_term(other_sum, other, i, b)
    store(other_out, other_sum)
    store(one_out, one_sum)


@inline
def _add_term(total: Lanes, row: Row, i: int, b: Grid) -> Lanes:
    return fma(row.values[i], load(at(b, row.indices[i], 0), total), total)


@kernel
def scatter(
    out: Grid,
    chunk: Chunk,
    b: Grid,
    columns: int,
    low: int,
    high: int,
    width: int,
) -> None:
    """out[low:high] += (rows.T @ b)[low:high], for rows of `width` values."""
    everything = high - low == width
    for r in range(chunk.size):
        row = chunk.row(r)
        for j in range(0, columns, 2 * LANES):
            tile = corner(out, 0, j)
            if columns - j > LANES:
                _scatter_one(tile, row, load(at(b, r, j), 32), everything, low, high)
            else:
                _scatter_one(tile, row, load(at(b, r, j), LANES), everything, low, high)


@inline
def _scatter_one(out: Grid, row: Row, lanes: Lanes, everything: bool, low: int, high: int) -> None:
    for i in range(row.size):
        if everything or low <= row.indices[i] < high:
            target = at(out, row.indices[i], 0)
            store(target, fma(row.values[i], lanes, load(target, lanes)))


@entry
def compress(
    piece: Floats, scale: np.float32, starts: Integers, indices: NDArray[np.int32], values: Floats
) -> None:
    end, width = starts[0], piece.shape[1]
    for row in range(len(piece)):
        source = address(piece, row * width)
        for column in range(width):
            # Always written and sometimes kept, which beats a branch that can't be predicted.
            address(indices, end)[0] = column
            address(values, end)[0] = source[column] * scale
            end += source[column] != 0
        starts[row + 1] = end


@entry
def copy_rows(old: Storage, chosen: Integers, new: Storage) -> None:
    for row in range(len(chosen)):
        source, target = old.starts[chosen[row]], new.starts[row]
        for i in range(new.starts[row + 1] - target):
            address(new.indices, target)[i] = address(old.indices, source)[i]
            address(new.values, target)[i] = address(old.values, source)[i]
