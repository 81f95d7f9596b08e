"""Brings each picture to mean 0 and variance 1, then scales and shifts each channel. In place.

A picture has its own statistics, not a batch's. So training and predicting compute the same, at
any batch size. That learns as fast as a batch's statistics do if the filters before it are
standardised too. The scale is 1 + w, which weight decay draws towards 1.
"""

import math

from epochal.engine.kernels.arrays import ColumnSums, Matrix, Numbers, Vector, in_place, sqrt
from epochal.engine.kernels.compiler import inline, kernel
from epochal.engine.kernels.lanes import Pointer, padded, stride_of
from epochal.engine.kernels.machine import clear
from epochal.engine.kernels.memory import Shape
from epochal.engine.kernels.passes import Layer
from epochal.engine.kernels.products import BLOCK, Grid

KIND = 4
VARIANCE_FLOOR = 1e-5


def shape(pixels: int, channels: int) -> Shape:
    return Shape(KIND, None, (1, channels), (pixels + 3) * padded(channels), (pixels,))


@kernel
def forward(layer: Layer) -> None:
    for row in range(len(layer.y)):
        y, (standard, factor, sums, _) = _picture(layer, layer.y, row), _notes(layer, row)
        sums[:] = y.column_sums()
        mean = sums.sum() / (len(y) * len(sums))
        sums[:] = ColumnSums((y - mean) * (y - mean), len(y))
        factor[0] = 1 / math.sqrt(sums.sum() / (len(y) * len(sums)) + VARIANCE_FLOOR)
        _normalise(y, standard, mean, factor[0], layer.w[0], layer.b)


@in_place
def _normalise(
    y: Numbers, standard: Numbers, mean: float, factor: float, w: Numbers, b: Numbers
) -> None:
    standard[:] = (y - mean) * factor
    y[:] = standard * (1 + w) + b


@kernel
def backward(layer: Layer) -> None:
    """This also notes each picture's part of the gradient, as dx takes the place of dy."""
    for row in range(len(layer.y)):
        dx, (standard, factor, dw, db) = _picture(layer, layer.dx, row), _notes(layer, row)
        dw[:], db[:] = ColumnSums(dx * standard, len(dx)), dx.column_sums()
        scale, count = layer.w[0] + 1, len(dx) * len(db)
        dx[:] = (dx * scale - standard * (dw @ scale / count) - db @ scale / count) * factor[0]


@kernel
def gradient(layer: Layer, dw: Matrix, db: Vector, add: bool) -> None:
    if not add:
        clear(dw.grid.start, dw.grid.down)
        clear(db.start, len(db))
    for row in range(len(layer.y)):
        _, _, own_dw, own_db = _notes(layer, row)
        dw += own_dw
        db += own_db


@kernel
def standardise_filters(w: Matrix, room: Pointer) -> Matrix:
    """A copy whose columns have mean 0 and length 1. The row after it is 1 / their old length."""
    out = Matrix(Grid(room, w.grid.down, 1), w.rows, w.columns)
    factors = out[len(out)]
    factors[:] = w.column_sums()
    out[:] = w - factors / len(w)
    factors[:] = ColumnSums(out * out, len(w))
    _to_unit_length(factors)
    out[:] = out * factors
    return out


@in_place
def _to_unit_length(squares: Numbers) -> None:
    squares[:] = 1 / sqrt(squares + VARIANCE_FLOOR)


@kernel
def through_filters(dw: Matrix, standard: Matrix) -> None:
    """Turn the derivative by standardised filters into that by the stored ones."""
    factors, sums, along = standard[len(dw)], standard[len(dw) + 1], standard[len(dw) + 2]
    sums[:], along[:] = dw.column_sums(), ColumnSums(dw * standard, len(dw))
    dw[:] = (dw - standard * along - sums / len(dw)) * factors


def filters_size(rows: int, columns: int) -> int:
    """The room that `standardise_filters` and `through_filters` need."""
    return (rows + 3) * stride_of(columns) + BLOCK


@inline
def _picture(layer: Layer, rows: Matrix, row: int) -> Matrix:
    channels = len(layer.b)
    return Matrix(Grid(rows[row].start, padded(channels), 1), layer.settings[0], channels)


@inline
def _notes(layer: Layer, row: int) -> tuple[Matrix, Vector, Vector, Vector]:
    """The picture before its scale and shift; 1 / its deviation; its parts of dw and db."""
    standard = _picture(layer, layer.notes, row)
    end = len(standard)
    return standard, standard[end], standard[end + 1], standard[end + 2]
