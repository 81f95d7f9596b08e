"""Matrix products that skip zeros.

Each adds a row's terms one at a time, in order. So the result is the same to the last bit
whichever kernel runs, and however the rows are batched or shared among threads.
"""

from typing import Any, NamedTuple

import numpy as np

from epochal.engine.kernels.compiler import WIDE_REGISTERS, inline, kernel
from epochal.engine.kernels.lanes import (
    LANES,
    Lanes,
    Pointer,
    fma,
    load,
    nonzero_bits,
    store,
    transpose_8x8,
)
from epochal.engine.kernels.machine import (
    address,
    count_bits,
    lowest_bit,
    on_stack,
    prefetch,
    zeros,
)

BLOCK = 64
"""A BLOCK x BLOCK piece of a matrix fills half the L1 cache; a row of it, half the registers."""
MAX_ROWS = 256
"""The most rows that one product takes."""
_BLOCK_SIZE = BLOCK * BLOCK
_SPARSE_BELOW = 0.45 if WIDE_REGISTERS else 0.8
"""The share of nonzero values under which it pays to skip the rest."""


class Grid(NamedTuple):
    """Where a matrix lies. `down` and `across` are the steps to the next row and column."""

    start: Pointer
    down: int
    across: int


@inline
def at(grid: Grid, row: int, column: int) -> Pointer:
    return address(grid.start, row * grid.down + column * grid.across)


@inline
def corner(grid: Grid, row: int, column: int) -> Grid:
    return Grid(at(grid, row, column), grid.down, grid.across)


@kernel
def multiply(out: Grid, base: Grid, a: Grid, b: Grid, rows: int, depth: int, columns: int) -> None:
    """out[rows, columns] = base + a[rows, depth] @ b[depth, columns]. a or b may be transposed."""
    block, masks = on_stack(np.float32, _BLOCK_SIZE), on_stack(np.uint64, MAX_ROWS)
    for k in range(0, depth, BLOCK):
        left, span = corner(a, 0, k), min(BLOCK, depth - k)
        skip_zeros = columns >= BLOCK and (a.across == 1 or span >= 8)
        if skip_zeros:
            nonzeros = _mark_nonzeros(left, rows, span, masks)
            skip_zeros = rows < 4 or nonzeros < _SPARSE_BELOW * rows * span
        for j in range(0, columns, BLOCK):
            right, width = corner(b, k, j), min(BLOCK, columns - j)
            if b.across != 1:
                right = _pack(right, span, width, block)
            target, source = corner(out, 0, j), corner(out if k else base, 0, j)
            if skip_zeros and width == BLOCK:
                after = corner(b, k, j + BLOCK) if j + BLOCK < columns else corner(b, k + BLOCK, 0)
                _sparse_block(target, source, left, right, rows, masks, after)
            else:
                multiply_all(target, source, left, right, rows, span, width)


@inline
def _sparse_block(
    out: Grid, base: Grid, a: Grid, b: Grid, rows: int, masks: Any, after: Grid
) -> None:
    """One row by 64 columns at a time, visiting only the marked values of `a`.

    Meanwhile the block `after` is fetched, perhaps from the core that last updated it.
    """
    stride = max(after.down, after.across)
    for row in range(rows):
        if row < BLOCK:
            for j in range(0, BLOCK, LANES):
                prefetch(address(after.start, row * stride + j))
        total = load(at(base, row, 0), BLOCK)
        values, mask = at(a, row, 0), masks[row]
        while mask:
            k = lowest_bit(mask)
            mask &= mask - np.uint64(1)
            total = fma(values[k * a.across], load(at(b, k, 0), BLOCK), total)
        store(at(out, row, 0), total)


@kernel
def multiply_all(
    out: Grid, base: Grid, a: Grid, b: Grid, rows: int, depth: int, columns: int
) -> None:
    """As `multiply`, zeros included, in strips as wide as the registers allow. b is as it lies."""
    j = 0
    while j < columns:
        strip = corner(out, 0, j), corner(base, 0, j), a, corner(b, 0, j), rows, depth
        if WIDE_REGISTERS and columns - j >= 64:
            _strip(*strip, load(zeros(), 64))
            j += 64
        elif WIDE_REGISTERS and columns - j >= 32:
            _strip(*strip, load(zeros(), 32))
            j += 32
        else:
            _strip(*strip, load(zeros(), LANES))
            j += LANES


@inline
def _strip(out: Grid, base: Grid, a: Grid, b: Grid, rows: int, depth: int, like: Lanes) -> None:
    """Six rows at a time. At the end, the last row stands in for missing ones."""
    last = rows - 1
    for r0 in range(0, rows, 6):
        r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
        r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
        t0, t1 = load(at(base, r0, 0), like), load(at(base, r1, 0), like)
        t2, t3 = load(at(base, r2, 0), like), load(at(base, r3, 0), like)
        t4, t5 = load(at(base, r4, 0), like), load(at(base, r5, 0), like)
        for k in range(depth):
            lanes = load(at(b, k, 0), like)
            t0, t1 = fma(at(a, r0, k)[0], lanes, t0), fma(at(a, r1, k)[0], lanes, t1)
            t2, t3 = fma(at(a, r2, k)[0], lanes, t2), fma(at(a, r3, k)[0], lanes, t3)
            t4, t5 = fma(at(a, r4, k)[0], lanes, t4), fma(at(a, r5, k)[0], lanes, t5)
        store(at(out, r0, 0), t0)
        store(at(out, r1, 0), t1)
        store(at(out, r2, 0), t2)
        store(at(out, r3, 0), t3)
        store(at(out, r4, 0), t4)
        store(at(out, r5, 0), t5)


@inline
def _pack(b: Grid, depth: int, columns: int, block: Pointer) -> Grid:
    """Copy a piece of a transposed matrix to where its rows are contiguous."""
    packed = Grid(block, BLOCK, 1)
    for j in range(0, columns, 8):
        for k in range(0, depth, 8):
            transpose_8x8(at(b, k, j), b.across, at(packed, k, j))
    return packed


@kernel
def _mark_nonzeros(a: Grid, rows: int, depth: int, masks: Any) -> int:
    """Set bit k of masks[row] where a[row, k] is not zero, and count those."""
    if a.across == 1:
        for row in range(rows):
            masks[row] = nonzero_bits(load(at(a, row, 0), BLOCK))
    else:
        for row in range(0, rows, BLOCK):
            for k in range(depth):
                masks[row + k] = nonzero_bits(load(at(a, row, k), BLOCK))
            _transpose_bits(address(masks, row))
    count = 0
    for row in range(rows):
        masks[row] &= ~np.uint64(0) >> np.uint64(BLOCK - depth)
        count += count_bits(masks[row])
    return count


@inline
def _transpose_bits(words: Any) -> None:
    """Transpose 64 x 64 bits, by swapping ever smaller off-diagonal squares."""
    keep = np.uint64(0xFFFFFFFF)
    for level in range(6):
        size = 32 >> level
        shift = np.uint64(size)
        for first in range(0, 64, 2 * size):
            for i in range(first, first + size):
                swap = ((words[i] >> shift) ^ words[i + size]) & keep
                words[i] ^= swap << shift
                words[i + size] ^= swap
        keep ^= keep << (shift >> np.uint64(1))
