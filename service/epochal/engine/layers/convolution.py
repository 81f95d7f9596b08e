"""A convolution that keeps a picture's size, and max pooling.

`w` has a column for each filter, and a row for each line, column and channel of a patch. The
pictures before pooling, z, are the largest in a network, so only a few exist at a time.
"""

from typing import NamedTuple

from epochal.engine.kernels import patches, winograd
from epochal.engine.kernels.arrays import Matrix, Vector
from epochal.engine.kernels.compiler import inline, kernel
from epochal.engine.kernels.lanes import Pointer, padded, stride_of
from epochal.engine.kernels.machine import address, clear
from epochal.engine.kernels.memory import Shape
from epochal.engine.kernels.passes import Layer
from epochal.engine.kernels.pictures import Pictures, as_pictures, pool, unpool
from epochal.engine.kernels.products import Grid
from epochal.engine.layers import normalisation
from epochal.engine.stem import Picture, Stage

KIND = 3
_TILES = 72
"""Few enough to stay in the cache, and enough to share the cost of fetching the weights."""
_FEWEST_CHANNELS = 8
"""For Winograd's method, whose transforms take a vector of them at a time."""
_PICTURES = 32
"""In a chunk. Threads share a batch by chunks, as a convolution's weights are not split."""


class Plan(NamedTuple):
    height: int
    width: int
    channels: int
    size: int
    pool: int
    standard: int
    """Whether the filters are standardised."""
    block: int
    """The tiles that Winograd's method takes at a time. 0 for the plain one."""
    group: int
    """The pictures in z."""
    w_at: int
    z_at: int
    room_at: int
    """Places in the layer's scratch, which starts with room for `w` turned, or for dw."""


def shape(picture: Picture, stage: Stage) -> Shape:
    filters, size, pooling, _ = stage
    height, width, channels = picture
    block, group, room = _method(picture, filters, size)
    weights = size * size * channels, filters
    w_at = size * size * max(channels * stride_of(filters), filters * stride_of(channels))
    z_at = w_at + normalisation.filters_size(*weights)
    room_at = z_at + group * height * width * padded(filters)
    outputs = (height // pooling) * (width // pooling) * padded(filters)
    plan = Plan(*picture, size, pooling, stage.standardised, block, group, w_at, z_at, room_at)
    return Shape(KIND, outputs, weights, outputs, plan, room_at + room, _PICTURES)


def _method(picture: Picture, filters: int, size: int) -> tuple[int, int, int]:
    """A plan's `block` and `group`, and the room to convolve in either direction."""
    height, width, channels = picture
    if not (1 < size < winograd.SIDE and min(channels, filters) >= _FEWEST_CHANNELS):
        return 0, 1, patches.room_size(height, width, max(channels, filters), size)
    tiles = winograd.count_tiles(height, size) * winograd.count_tiles(width, size)
    room = max(winograd.stack_size(channels, filters), winograd.stack_size(filters, channels))
    room += winograd.stack_size(_TILES, channels) + winograd.stack_size(_TILES, filters)
    return _TILES, max(1, _TILES // tiles), room


@kernel
def forward(layer: Layer) -> None:
    plan = _plan(layer.settings)
    x = _inputs(layer.x.full, plan)
    y, winners = _pooled(layer, layer.y), _pooled(layer, layer.notes)
    w, room = _filters(layer, plan), address(layer.scratch, plan.room_at)
    if plan.block:
        winograd.prepare(w, plan.size, room)
    for first in range(0, len(x), plan.group):
        z = _unpooled(layer, len(x) - first)
        _convolve(z, x.some(first, len(z)), w, plan, (plan.size - 1) // 2, room)
        pool(y.some(first, len(z)), winners.some(first, len(z)), z, plan.pool, layer.b)


@kernel
def backward(layer: Layer) -> None:
    """dx is the convolution of dz with the weights turned round."""
    plan = _plan(layer.settings)
    dx, turned = _inputs(layer.dx, plan), _turn(_filters(layer, plan), plan, layer.scratch)
    room = address(layer.scratch, plan.room_at)
    if plan.block:
        winograd.prepare(turned, plan.size, room)
    for first in range(0, len(dx), plan.group):
        dz = _deltas(layer, first)
        _convolve(dx.some(first, len(dz)), dz, turned, plan, plan.size // 2, room)


@kernel
def gradient(layer: Layer, dw: Matrix, db: Vector, add: bool) -> None:
    plan = _plan(layer.settings)
    x, dy, margin = _inputs(layer.x.full, plan), _pooled(layer, layer.dy), (plan.size - 1) // 2
    found = Matrix(Grid(layer.scratch, dw.grid.down, 1), dw.rows, dw.columns)
    room = address(layer.scratch, plan.room_at)
    if not plan.block:
        clear(layer.scratch, dw.rows * dw.grid.down)
    for first in range(0, len(x), plan.group):
        some, dz = x.some(first, plan.group), _deltas(layer, first)
        if plan.block:
            winograd.correlate(some, dz, plan.size, margin, plan.block, room, first > 0)
        else:
            patches.correlate(found, some, dz, plan.size, margin, room)
    if plan.block:
        winograd.finish(found, plan.size, room)
    if plan.standard:
        normalisation.through_filters(found, _filters(layer, plan))
    if not add:
        clear(dw.grid.start, dw.rows * dw.grid.down)
        clear(db.start, len(db))
    dw += found
    for picture in range(len(dy)):
        db += dy[picture].column_sums()


@inline
def _filters(layer: Layer, plan: Plan) -> Matrix:
    if plan.standard:
        return normalisation.standardise_filters(layer.w, address(layer.scratch, plan.w_at))
    return layer.w


@inline
def _convolve(z: Pictures, x: Pictures, w: Matrix, plan: Plan, margin: int, room: Pointer) -> None:
    if plan.block:
        winograd.convolve(z, x, plan.size, margin, plan.block, room)
    else:
        patches.convolve(z, x, w, plan.size, margin, room)


@kernel
def _deltas(layer: Layer, first: int) -> Pictures:
    """dz, for a group of pictures."""
    plan, dz = _plan(layer.settings), _unpooled(layer, len(layer.dy) - first)
    if not first:  # The edges that pooling leaves out stay zero for later groups.
        clear(dz.start, len(dz) * dz.step)
    winners, dy = _pooled(layer, layer.notes), _pooled(layer, layer.dy)
    unpool(dz, winners.some(first, len(dz)), dy.some(first, len(dz)), plan.pool)
    return dz


@kernel
def _turn(w: Matrix, plan: Plan, room: Pointer) -> Matrix:
    """The patch backwards, with filters and channels swapped."""
    taps, filters, stride = plan.size * plan.size, w.columns, stride_of(plan.channels)
    clear(room, taps * filters * stride)
    for tap in range(taps):
        for channel in range(plan.channels):
            source = w[(taps - 1 - tap) * plan.channels + channel]
            target = address(room, tap * filters * stride + channel)
            for j in range(filters):
                target[j * stride] = source[j]
    return Matrix(Grid(room, stride, 1), taps * filters, plan.channels)


@inline
def _plan(s: Pointer) -> Plan:
    return Plan(s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], s[8], s[9], s[10])


@inline
def _inputs(rows: Matrix, plan: Plan) -> Pictures:
    return as_pictures(rows, plan.height, plan.width, plan.channels)


@inline
def _pooled(layer: Layer, rows: Matrix) -> Pictures:
    plan = _plan(layer.settings)
    return as_pictures(rows, plan.height // plan.pool, plan.width // plan.pool, len(layer.b))


@inline
def _unpooled(layer: Layer, most: int) -> Pictures:
    plan, stride = _plan(layer.settings), padded(len(layer.b))
    start, step = address(layer.scratch, plan.z_at), plan.height * plan.width * stride
    count = min(plan.group, most)
    return Pictures(start, step, count, plan.height, plan.width, len(layer.b), stride)
