"""Convolution with fewer multiplications, by Toom, Cook and Winograd.

A 6 x 6 square of inputs d gives a tile of outputs, 7 - k a side for k x k weights w:

    tile = A.T [(G w G.T) * (B.T d B)] A

A and G evaluate polynomials at six points, and B interpolates. Summed over the channels, the `*` is
36 matrix products. For k = 3 they take a quarter of the plain number of multiplications.
"""

import numpy as np
from numba.extending import register_jitable

from epochal.engine.kernels.arrays import Matrix
from epochal.engine.kernels.compiler import inline, kernel
from epochal.engine.kernels.lanes import LANES, Lanes, Pointer, load, padded, store, stride_of
from epochal.engine.kernels.machine import address, on_stack, zeros
from epochal.engine.kernels.pictures import Pictures
from epochal.engine.kernels.products import Grid, at, multiply_all
from epochal.engine.kernels.structs import struct

SIDE = 6
_POINTS = np.array([3 / 8, -3 / 8, 1, -1, 8 / 3, -8 / 3])
"""These round about as well as any. Opposite points share their sums of even and of odd terms."""
_POWERS = np.vander(_POINTS, increasing=True)
_TRANSFORMS = np.array([_POWERS[::2], np.linalg.inv(_POWERS).T[::2]], np.float32)
"""The rows of the positive points. A and G are the first columns of one matrix."""
_EVALUATE, _INTERPOLATE = range(2)
_SQUARE_SIZE = SIDE * SIDE * LANES


@register_jitable
def count_tiles(length: int, size: int) -> int:
    return -(-length // (SIDE + 1 - size))


@register_jitable
def stack_size(rows: int, columns: int) -> int:
    return SIDE * SIDE * (rows * stride_of(columns) + LANES)


@struct
class Square:
    """Pixels. Where a picture's edge cuts the square, `top` rows and `left` columns are missing."""

    grid: Grid
    rows: int
    columns: int
    top: int
    left: int


@struct
class Stack:
    """A matrix for each of the 36 points."""

    start: Pointer
    rows: int
    columns: int

    @property
    def step(self) -> int:
        return self.rows * stride_of(self.columns) + LANES

    def __getitem__(self, point: int) -> Grid:
        return Grid(address(self.start, point * self.step), stride_of(self.columns), 1)

    def square(self, row: int) -> Grid:
        return Grid(address(self.start, row * stride_of(self.columns)), SIDE * self.step, self.step)

    def next(self, rows: int, columns: int) -> "Stack":
        """Another, in the memory that follows."""
        return Stack(address(self.start, SIDE * SIDE * self.step), rows, columns)


@kernel
def prepare(w: Matrix, size: int, room: Pointer) -> None:
    """Put G w G.T at the start of `room`, for `convolve`."""
    u = Stack(room, w.rows // size**2, w.columns)
    for channel in range(u.rows):
        _to_points(u.square(channel), _EVALUATE, _taps(w, size, channel), w.columns)


@kernel
def convolve(z: Pictures, x: Pictures, size: int, margin: int, block: int, room: Pointer) -> None:
    """Takes `block` tiles at a time."""
    u = Stack(room, x.channels, z.channels)
    v = u.next(block, x.channels)
    m, side, tiles = v.next(block, z.channels), SIDE + 1 - size, _all_tiles(x, size)
    for first in range(0, tiles, block):
        count = min(block, tiles - first)
        _spread(v, _INTERPOLATE, x, first, count, size, margin, SIDE)
        for point in range(SIDE * SIDE):
            sizes = count, x.channels, padded(z.channels)
            multiply_all(m[point], Grid(zeros(), 0, 0), v[point], u[point], *sizes)
        for row in range(count):
            _from_points(_square(z, first + row, size, 0, side), m.square(row), z.channels)


@kernel
def correlate(
    x: Pictures, dz: Pictures, size: int, margin: int, block: int, room: Pointer, add: bool
) -> None:
    """Find the derivative by what `prepare` leaves, in its place."""
    du = Stack(room, x.channels, dz.channels)
    v = du.next(block, x.channels)
    dm, side, tiles = v.next(block, dz.channels), SIDE + 1 - size, _all_tiles(x, size)
    for first in range(0, tiles, block):
        count = min(block, tiles - first)
        _spread(v, _INTERPOLATE, x, first, count, size, margin, SIDE)
        _spread(dm, _EVALUATE, dz, first, count, size, 0, side)
        for point in range(SIDE * SIDE):
            base = du[point] if add or first else Grid(zeros(), 0, 0)
            sizes = x.channels, count, padded(dz.channels)
            multiply_all(du[point], base, _transposed(v[point]), dm[point], *sizes)


@kernel
def finish(dw: Matrix, size: int, room: Pointer) -> None:
    """dw = G.T du G, after `correlate`."""
    du = Stack(room, dw.rows // size**2, dw.columns)
    for channel in range(du.rows):
        _from_points(_taps(dw, size, channel), du.square(channel), dw.columns)


@kernel
def _spread(
    out: Stack, t: int, x: Pictures, first: int, count: int, size: int, margin: int, side: int
) -> None:
    for row in range(count):
        _to_points(out.square(row), t, _square(x, first + row, size, margin, side), x.channels)


@kernel
def _to_points(out: Grid, transform: int, x: Square, channels: int) -> None:
    """out = T x T.T, for each channel."""
    half, t = Grid(on_stack(np.float32, _SQUARE_SIZE), SIDE * LANES, LANES), _matrix(transform)
    for channel in range(0, channels, LANES):
        for j in range(x.columns):
            column = address(at(x.grid, -x.top, j), channel)
            _expand(at(half, 0, x.left + j), half.down, t, column, x.grid.down, x.top, x.rows)
        for i in range(SIDE):
            row = address(at(out, i, 0), channel)
            _expand(row, out.across, t, at(half, i, 0), LANES, x.left, x.columns)


@kernel
def _from_points(out: Square, x: Grid, channels: int) -> None:
    """out = A.T x A, or likewise with G, for each channel."""
    half = Grid(on_stack(np.float32, _SQUARE_SIZE), SIDE * LANES, LANES)
    for channel in range(0, channels, LANES):
        for j in range(SIDE):
            _reduce(at(half, 0, j), half.down, out.rows, address(at(x, 0, j), channel), x.down)
        for i in range(out.rows):
            row = address(at(out.grid, i, 0), channel)
            _reduce(row, out.grid.across, out.columns, at(half, i, 0), LANES)


@inline
def _expand(
    out: Pointer, step: int, t: Grid, x: Pointer, x_step: int, first: int, count: int
) -> None:
    """out = T x, where only `count` terms of x, from `first` on, are not zero."""
    terms = x, x_step, first, count
    x0, x1, x2 = _term(0, *terms), _term(1, *terms), _term(2, *terms)
    x3, x4, x5 = _term(3, *terms), _term(4, *terms), _term(5, *terms)
    for pair in range(3):
        c = at(t, pair, 0)
        even, odd = c[0] * x0 + c[2] * x2 + c[4] * x4, c[1] * x1 + c[3] * x3 + c[5] * x5
        store(address(out, 2 * pair * step), even + odd)
        store(address(out, (2 * pair + 1) * step), even - odd)


@inline
def _term(k: int, x: Pointer, step: int, first: int, count: int) -> Lanes:
    return load(address(x, k * step) if first <= k < first + count else zeros(), LANES)


@inline
def _reduce(out: Pointer, step: int, count: int, x: Pointer, x_step: int) -> None:
    """The first `count` terms of A.T x."""
    t, terms = _matrix(_EVALUATE), (x, x_step, 0, SIDE)
    x0, x1, x2 = _term(0, *terms), _term(1, *terms), _term(2, *terms)
    x3, x4, x5 = _term(3, *terms), _term(4, *terms), _term(5, *terms)
    for k in range(SIDE - 1):
        if k < count:
            a, b, c = (x0 - x1, x2 - x3, x4 - x5) if k % 2 else (x0 + x1, x2 + x3, x4 + x5)
            store(address(out, k * step), at(t, 0, k)[0] * a + b + at(t, 2, k)[0] * c)


@inline
def _matrix(transform: int) -> Grid:
    return Grid(address(_TRANSFORMS, transform * 3 * SIDE), SIDE, 1)


@inline
def _transposed(grid: Grid) -> Grid:
    return Grid(grid.start, grid.across, grid.down)


@inline
def _taps(w: Matrix, size: int, channel: int) -> Square:
    step = w.rows // size**2 * w.grid.down
    return Square(Grid(at(w.grid, channel, 0), size * step, step), size, size, 0, 0)


@inline
def _all_tiles(x: Pictures, size: int) -> int:
    return len(x) * count_tiles(x.height, size) * count_tiles(x.width, size)


@inline
def _square(x: Pictures, tile: int, size: int, margin: int, side: int) -> Square:
    """`side` pixels each way, from `margin` before a tile's corner."""
    line, column = divmod(tile, count_tiles(x.width, size))
    picture, row = divmod(line, count_tiles(x.height, size))
    y0, x0 = row * (SIDE + 1 - size) - margin, column * (SIDE + 1 - size) - margin
    top, left = max(0, -y0), max(0, -x0)
    grid = Grid(x.pixel(picture, y0 + top, x0 + left), x.width * x.stride, x.stride)
    return Square(grid, min(side, x.height - y0) - top, min(side, x.width - x0) - left, top, left)
