"""Matrices and vectors of float32 for compiled code, in NumPy's notation.

They are views of memory that someone else owns, with rows padded to a multiple of LANES. Nothing
here allocates or checks a bound: an expression is worked out when `out[:] =` or `out +=` says where
it goes, at the size of `out`.
"""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.engine.kernels.compiler import inline
from epochal.engine.kernels.formulas import Values, elementwise, in_place, piece
from epochal.engine.kernels.lanes import (
    LANES,
    Lanes,
    Pointer,
    as_exponent,
    at_least,
    counting_from,
    largest_of,
    load,
    padded,
    piece_at,
    sqrt,
    square,
    store,
    sum_of,
    uniform,
    where,
)
from epochal.engine.kernels.machine import Floats, address, zeros
from epochal.engine.kernels.products import Grid, at, corner, multiply
from epochal.engine.kernels.randomness import mix
from epochal.engine.kernels.structs import operation, struct

__all__ = [
    "Array",
    "ColumnSums",
    "Matrix",
    "Noise",
    "Numbers",
    "OneHot",
    "Product",
    "Sum",
    "Vector",
    "as_matrix",
    "as_vector",
    "elementwise",
    "exp",
    "in_place",
    "sqrt",
    "square",
    "where",
]


Numbers = Any
"""What an `elementwise` or `in_place` function works on. It reads like a whole array."""


class Array(Values):
    """Values in memory. Both kinds have a `grid`, `rows` and `columns`."""


@struct
class Vector(Array):
    """Beside a matrix, it stands for each row. A slice of it must hold whole runs of LANES."""

    start: Pointer
    columns: int

    @property
    def rows(self) -> int:
        return 1

    @property
    def grid(self) -> Grid:
        return Grid(self.start, 0, 1)

    def piece(self, row: int, column: int) -> Lanes:
        return piece_at(address(self.start, column))

    def __len__(self) -> int:
        return self.columns

    def max(self) -> Any:
        top = np.float32(-math.inf)
        for j in range(0, self.columns, LANES):
            top = max(top, largest_of(_unpadded(self, self, 0, j, -math.inf)))
        return top

    def sum(self) -> Any:
        total = np.float32(0)
        for j in range(0, self.columns, LANES):
            total += sum_of(_unpadded(self, self, 0, j, 0.0))
        return total

    def __matmul__(self, other: Values) -> float:
        total = 0.0
        for j in range(0, self.columns, LANES):
            total += sum_of(_unpadded(self, self * other, 0, j, 0.0))
        return total


@struct
class Matrix(Array):
    grid: Grid
    rows: int
    columns: int

    @property
    def T(self) -> "Matrix":
        """The transpose, for use in a product."""
        grid = self.grid
        return Matrix(Grid(grid.start, grid.across, grid.down), self.columns, self.rows)

    def piece(self, row: int, column: int) -> Lanes:
        return piece_at(address(self.grid.start, row * self.grid.down + column))

    def __len__(self) -> int:
        return self.rows

    def __matmul__(self, other: "Matrix") -> "Product":
        return Product(self, other)

    def column_sums(self) -> "ColumnSums":
        return ColumnSums(self, self.rows)

    def times(self, other: "Matrix", out: "Matrix", base: Grid) -> None:
        multiply(out.grid, base, self.grid, other.grid, out.rows, self.columns, padded(out.columns))


@inline
def as_vector(array: Floats) -> Vector:
    return Vector(address(array, 0), len(array))


@inline
def as_matrix(array: NDArray[Any]) -> Matrix:
    """Unless it is of float32 with padded rows, use only single values of it."""
    rows, columns = array.shape
    return Matrix(Grid(address(array, 0), columns, 1), rows, columns)


@operation(operator.getitem)
def _row(matrix: Matrix, row: int) -> Vector:
    return Vector(at(matrix.grid, row, 0), matrix.columns)


@operation(operator.getitem)
def _rows(matrix: Matrix, rows: slice) -> Matrix:
    count = min(rows.stop, matrix.rows) - rows.start
    return Matrix(corner(matrix.grid, rows.start, 0), count, matrix.columns)


@operation(operator.getitem)
def _part(vector: Vector, part: slice) -> Vector:
    return Vector(address(vector.start, part.start), min(part.stop, vector.columns) - part.start)


@operation(operator.getitem)
def _value(vector: Vector, index: int) -> Any:
    return vector.start[index]


@operation(operator.setitem)
def _set_value(vector: Vector, index: int, value: float) -> None:
    vector.start[index] = value


# Element by element


@inline
def _unpadded(like: Array, values: Any, row: int, column: int, padding: float) -> Lanes:
    return where(counting_from(column) < like.columns, piece(values, row, column), padding)


@operation(operator.setitem)
def _assign(array: Array, part: slice, values: Values | float) -> None:
    """The padding becomes zero."""
    out = array[part]
    for row in range(out.rows):
        for column in range(0, out.columns, LANES):
            out.piece(row, column)[:] = _unpadded(out, values, row, column, 0.0)


def _define_in_place(symbol: Any) -> None:
    @in_place
    def change(array: Lanes, values: Lanes) -> None:
        symbol(array, values)

    @operation(symbol)
    def changed(array: Array, values: Values | float) -> Array:
        change(array, values)
        return array


_define_in_place(operator.iadd)
_define_in_place(operator.isub)
_define_in_place(operator.imul)


@struct
class OneHot(Values):
    """1 in one column, and 0 in the rest."""

    column: float

    def piece(self, row: int, column: int) -> Lanes:
        return abs(counting_from(column) - self.column) < 0.5


@struct
class Noise(Values):
    """Uniform random values in [0, 1). Row r draws from key + r."""

    key: int

    def piece(self, row: int, column: int) -> Lanes:
        return uniform(mix(self.key, row) + column)


@elementwise
def exp(x: Lanes) -> Lanes:
    """e**x as 2**n * e**rest. x is held within +-40, so that no denormals follow from it."""
    x = at_least(-at_least(-x, -40.0), -40.0)
    rounder = 1.5 * 2**23 + 127  # Adding this leaves n, with a float's bias, in the lowest bits.
    biased = x * 1.4426950408889634 + rounder
    n = biased - rounder
    r = n * 2.12194440e-4 + (x - n * 0.693359375)  # The rest, with log(2) in two parts.
    series = (((((r * (1 / 720) + 1 / 120) * r + 1 / 24) * r + 1 / 6) * r + 0.5) * r + 1) * r + 1
    return series * as_exponent(biased)


# Sums of many terms


class Sum(Any):  # type: ignore[misc]
    """`write(out, base)` starts from `base` and adds the terms to it, one at a time, in order."""


@struct
class Product(Sum):
    left: Any
    right: Matrix

    def write(self, out: Matrix, base: Grid) -> None:
        self.left.times(self.right, out, base)


@struct
class ColumnSums(Sum):
    values: Values
    rows: int

    def write(self, out: Vector, base: Grid) -> None:
        for j in range(0, out.columns, LANES):
            total = load(at(base, 0, j), LANES)
            for row in range(self.rows):
                total = total + piece(self.values, row, j)
            store(address(out.start, j), total)


@struct
class Affine:
    product: Product
    biases: Vector


@operation(operator.add)
def _add_biases(product: Product, biases: Vector) -> Affine:
    return Affine(product, biases)


@operation(operator.setitem)
def _assign_affine(out: Matrix, rows: slice, affine: Affine) -> None:
    affine.product.write(out[rows], affine.biases.grid)


@operation(operator.setitem)
def _assign_sum(out: Array, part: slice, terms: Sum) -> None:
    terms.write(out[part], Grid(zeros(), 0, 0))


@operation(operator.iadd)
def _add_sum(out: Array, terms: Sum) -> Array:
    terms.write(out, out.grid)
    return out
