"""A layer's inputs, which for the first layer may be sparse rows, as they are stored."""

from epochal.engine.kernels.arrays import Matrix, Product, Sum
from epochal.engine.kernels.products import Grid, corner
from epochal.engine.kernels.stored import Chunk, gather, scatter
from epochal.engine.kernels.structs import struct


@struct
class Inputs:
    """Takes part in `x @ w` and `x.T[rows] @ dy`. If `sparse`, `full` is only a shape."""

    full: Matrix
    sparse: bool
    chunk: Chunk

    @property
    def T(self) -> "Transposed":
        return Transposed(self, slice(0, self.full.columns))

    def __matmul__(self, other: Matrix) -> Product:
        return Product(self, other)

    def times(self, other: Matrix, out: Matrix, base: Grid) -> None:
        if self.sparse:
            gather(out.grid, base, self.chunk, other.grid, out.columns)
        else:
            self.full.times(other, out, base)


@struct
class Transposed:
    inputs: Inputs
    rows: slice

    def __getitem__(self, rows: slice) -> "Transposed":
        first = self.rows.start
        return Transposed(self.inputs, slice(first + rows.start, first + rows.stop))

    def __matmul__(self, other: Matrix) -> "TransposedProduct":
        return TransposedProduct(self.inputs, self.rows, other)


@struct
class TransposedProduct(Sum):
    inputs: Inputs
    rows: slice
    right: Matrix

    def write(self, out: Matrix, base: Grid) -> None:
        """`base` is either `out` or zeros."""
        x, low, high = self.inputs, self.rows.start, self.rows.stop
        if not x.sparse:
            x.full.T[self.rows].times(self.right, out, base)
            return
        if not base.across:
            for i in range(out.rows * out.grid.down):
                out.grid.start[i] = 0
        whole = corner(out.grid, -low, 0)
        scatter(whole, x.chunk, self.right.grid, out.columns, low, high, x.full.columns)
