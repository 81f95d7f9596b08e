"""From stored rows into the first layer, and from its deltas to its gradient.

Rows are either written out in full for `multiply`, or used as they are stored, sparse.
"""

from typing import Any, NamedTuple

from epochal.engine.compiler import inline, kernel
from epochal.engine.lanes import LANES, Lanes, Pointer, fma, load, store
from epochal.engine.layout import Chunk
from epochal.engine.machine import address, prefetch
from epochal.engine.products import Matrix, at, corner
from epochal.engine.rows import Storage

LOOKAHEAD = 4


class Row(NamedTuple):
    indices: Any
    values: Pointer
    size: int


@inline
def _row(data: Storage, number: int) -> Row:
    start = data.starts[number]
    size = data.starts[number + 1] - start
    return Row(address(data.indices, start), address(data.values, start), size)


@inline
def _look_ahead(data: Storage, chunk: Chunk, r: int) -> None:
    """Start later rows on their way to the cache: the processor can't foresee a shuffled order."""
    if r + 2 * LOOKAHEAD < len(chunk.rows):
        prefetch(address(data.starts, chunk.rows[r + 2 * LOOKAHEAD]))
        row = _row(data, chunk.rows[r + LOOKAHEAD])
        for i in range(0, row.size + LANES - 1, LANES):
            prefetch(address(row.values, i))
            if not data.dense:
                prefetch(address(row.indices, i))


@kernel
def expand(out: Matrix, data: Storage, chunk: Chunk) -> None:
    """out = rows."""
    for r in range(chunk.size):
        _look_ahead(data, chunk, r)
        row, target = _row(data, chunk.rows[r]), at(out, r, 0)
        if data.dense:
            for i in range(row.size):
                target[i] = row.values[i]
        else:
            for i in range(out.down):
                target[i] = 0
            for i in range(row.size):
                target[row.indices[i]] += row.values[i]


@kernel
def gather(
    out: Matrix, base: Pointer, data: Storage, chunk: Chunk, b: Matrix, columns: int
) -> None:
    """out = base + rows @ b. Two rows go together, as one alone would wait on its own sum."""
    for r in range(0, chunk.size, 2):
        _look_ahead(data, chunk, r)
        _look_ahead(data, chunk, r + 1)
        s = min(r + 1, chunk.size - 1)
        one, other = _row(data, chunk.rows[r]), _row(data, chunk.rows[s])
        if s == r:
            other = Row(other.indices, other.values, 0)
        for j in range(0, columns, 2 * LANES):
            start, tile = address(base, j), corner(b, 0, j)
            if columns - j > LANES:
                _gather_two(at(out, r, j), at(out, s, j), load(start, 32), one, other, tile)
            else:
                _gather_two(at(out, r, j), at(out, s, j), load(start, LANES), one, other, tile)


@inline
def _gather_two(
    one_out: Pointer, other_out: Pointer, base: Lanes, one: Row, other: Row, b: Matrix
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
def _add_term(total: Lanes, row: Row, i: int, b: Matrix) -> Lanes:
    return fma(row.values[i], load(at(b, row.indices[i], 0), total), total)


@kernel
def scatter(
    out: Matrix,
    data: Storage,
    chunk: Chunk,
    b: Matrix,
    columns: int,
    low: int,
    high: int,
    width: int,
) -> None:
    """out[low:high] += (rows.T @ b)[low:high], for rows of `width` values."""
    everything = high - low == width
    for r in range(chunk.size):
        row = _row(data, chunk.rows[r])
        for j in range(0, columns, 2 * LANES):
            tile = corner(out, 0, j)
            if columns - j > LANES:
                _scatter_one(tile, row, load(at(b, r, j), 32), everything, low, high)
            else:
                _scatter_one(tile, row, load(at(b, r, j), LANES), everything, low, high)


@inline
def _scatter_one(
    out: Matrix, row: Row, lanes: Lanes, everything: bool, low: int, high: int
) -> None:
    for i in range(row.size):
        if everything or low <= row.indices[i] < high:
            target = at(out, row.indices[i], 0)
            store(target, fma(row.values[i], lanes, load(target, lanes)))
