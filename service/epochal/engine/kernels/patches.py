"""Plain convolution: each pixel's patch of neighbours is unfolded into a row of a product."""

from numba.extending import register_jitable

from epochal.engine.kernels.arrays import Matrix
from epochal.engine.kernels.compiler import inline, kernel
from epochal.engine.kernels.lanes import LANES, Pointer, load, padded, store, stride_of
from epochal.engine.kernels.machine import address, clear
from epochal.engine.kernels.pictures import Pictures
from epochal.engine.kernels.products import BLOCK, Grid, at

_PIXELS = 96
"""In one product."""
_RUN = 8
"""Values are copied this many at a time. What runs over is overwritten next, or never used."""


@register_jitable
def _frame_size(height: int, width: int, channels: int, size: int) -> int:
    return padded((height + size - 1) * (width + size - 1) * channels) + LANES


def room_size(height: int, width: int, channels: int, size: int) -> int:
    patches = _PIXELS * stride_of(size * size * channels)
    return _frame_size(height, width, channels, size) + patches + BLOCK


@kernel
def convolve(z: Pictures, x: Pictures, w: Matrix, size: int, margin: int, room: Pointer) -> None:
    for picture in range(len(x)):
        framed, out = _frame(x, picture, size, margin, room), z[picture]
        for first in range(0, len(out), _PIXELS):
            out[first : first + _PIXELS] = _unfold(framed, size, first) @ w


@kernel
def correlate(dw: Matrix, x: Pictures, dz: Pictures, size: int, margin: int, room: Pointer) -> None:
    """Add the derivative by w to `dw`."""
    for picture in range(len(x)):
        framed, deltas = _frame(x, picture, size, margin, room), dz[picture]
        for first in range(0, len(deltas), _PIXELS):
            patches = _unfold(framed, size, first)
            for low in range(0, len(dw), 3 * BLOCK):
                rows = slice(low, low + 3 * BLOCK)
                part = dw[rows]
                part += patches.T[rows] @ deltas[first:]


@kernel
def _frame(x: Pictures, picture: int, size: int, margin: int, room: Pointer) -> Pictures:
    """A copy amid zeros, with no padding between pixels, so that a patch's line is one run."""
    step = _frame_size(x.height, x.width, x.channels, size)
    framed = Pictures(
        room, step, 1, x.height + size - 1, x.width + size - 1, x.channels, x.channels
    )
    runs, length = (1, x.width * x.channels) if x.stride == x.channels else (x.width, x.channels)
    clear(room, step)
    for y in range(x.height):
        for run in range(runs):
            _copy(framed.pixel(0, y + margin, run + margin), x.pixel(picture, y, run), length)
        clear(framed.pixel(0, y + margin, x.width + margin), _RUN)
    return framed


@kernel
def _unfold(framed: Pictures, size: int, first: int) -> Matrix:
    """The patches of the pixels from `first` on. They lie after the frame."""
    height, width, length = framed.height - size + 1, framed.width - size + 1, size * framed.stride
    grid = Grid(address(framed.start, framed.step), stride_of(size * length), 1)
    count, (y, x) = min(_PIXELS, height * width - first), divmod(first, width)
    for row in range(count):
        for line in range(size):
            _copy(at(grid, row, line * length), framed.pixel(0, y + line, x), length)
        y, x = (y, x + 1) if x + 1 < width else (y + 1, 0)
    return Matrix(grid, count, size * length)


@inline
def _copy(target: Pointer, source: Pointer, count: int) -> None:
    store(target, load(source, _RUN))
    for i in range(_RUN, count, _RUN):
        store(address(target, i), load(address(source, i), _RUN))
