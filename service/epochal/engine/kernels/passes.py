"""Some rows on their way through a network, seen as the matrices of its layers."""

from epochal.engine.kernels.arrays import Matrix, Vector
from epochal.engine.kernels.compiler import inline
from epochal.engine.kernels.inputs import Inputs
from epochal.engine.kernels.lanes import Pointer, padded
from epochal.engine.kernels.machine import Integers, address
from epochal.engine.kernels.memory import (
    BIASES,
    DX,
    DY,
    KIND,
    NOTES,
    SETTINGS,
    WEIGHT_ROWS,
    WEIGHTS,
    Workspace,
    X,
    Y,
)
from epochal.engine.kernels.products import BLOCK, Grid
from epochal.engine.kernels.stored import Chunk, expand
from epochal.engine.kernels.structs import struct


@struct
class Block:
    """Some rows of a layer's weights. The last block of a layer has its biases too."""

    rows: slice
    weights: slice
    biases: slice
    """Where these lie among the parameters, or in any array that is laid out like them."""
    reused: slice
    """As long as `weights`, but where the layer's other blocks have warmed the cache."""


@struct
class Layer:
    """One layer's matrices. All but `w` and `b` have a row for each row of data."""

    kind: int
    settings: Pointer
    x: Inputs
    y: Matrix
    """What goes in and what comes out: the same memory, if the layer works in place."""
    dx: Matrix
    dy: Matrix
    """The derivatives of the loss by `x` and by `y`."""
    notes: Matrix
    scratch: Pointer
    w: Matrix
    b: Vector
    weights_at: int
    biases_at: int
    thread: int
    threads: int

    def blocks(self) -> range:
        """The first row of each block of `w` that is this thread's to update."""
        rows = self.w.rows
        share = rows if self.threads == 1 else padded(-(-rows // self.threads))
        low, high = self.thread * share, min(rows, (self.thread + 1) * share)
        # Sparse rows reach all over the weights, so blocks would gain nothing.
        return range(low, high, rows if self.x.sparse else BLOCK)

    def whole(self, index: int) -> range:
        """As `blocks`, for weights that are not split. Threads take such layers in turn."""
        return range(0, self.w.rows * (index % self.threads == self.thread), max(1, self.w.rows))

    def block(self, blocks: range, first: int) -> Block:
        stride, start = self.w.grid.down, self.weights_at
        last = min(first + blocks.step, blocks.stop)
        biases = padded(self.w.columns) if last == self.w.rows else 0
        return Block(
            slice(first, last),
            slice(start + first * stride, start + last * stride),
            slice(self.biases_at, self.biases_at + biases),
            slice(start, start + (last - first) * stride),
        )

    def as_weights(self, values: Vector, block: Block) -> Matrix:
        """`values`, in the shape of this block of the weights."""
        rows = block.rows.stop - block.rows.start
        return Matrix(Grid(values.start, self.w.grid.down, 1), rows, self.w.columns)


@struct
class Pass:
    """A sequence of `Layer`s."""

    table: Pointer
    table_width: int
    depth: int
    parameters: Vector
    memory: Pointer
    scratch: Pointer
    capacity: int
    in_full: bool
    slot: int
    """The first of the workspace's rows that these use."""
    rows: Chunk
    thread: int
    threads: int
    """Who shares the weights."""

    def __len__(self) -> int:
        return self.depth

    def __getitem__(self, index: int) -> Layer:
        place = address(self.table, index * self.table_width)
        weights_at, biases_at = place[WEIGHTS], place[BIASES]
        columns, stride = place[WEIGHTS + 1], place[WEIGHTS + 2]
        weights = Grid(address(self.parameters.start, weights_at), stride, 1)
        return Layer(
            place[KIND],
            address(place, SETTINGS),
            Inputs(self.units(place, X), index == 0 and not self.in_full, self.rows),
            self.units(place, Y),
            self.units(place, DX),
            self.units(place, DY),
            self.units(place, NOTES),
            self.scratch,
            Matrix(weights, place[WEIGHT_ROWS], columns),
            Vector(address(self.parameters.start, biases_at), columns),
            weights_at,
            biases_at,
            self.thread,
            self.threads,
        )

    def units(self, place: Pointer, region: int) -> Matrix:
        start, columns, stride = place[region], place[region + 1], place[region + 2]
        first = address(self.memory, self.capacity * start + self.slot * stride)
        return Matrix(Grid(first, stride, 1), self.rows.size, columns)

    def with_parameters(self, parameters: Vector) -> "Pass":
        return self.changed(parameters, self.slot, self.rows, self.thread, self.threads)

    def changed(
        self, parameters: Vector, slot: int, rows: Chunk, thread: int, threads: int
    ) -> "Pass":
        table, memory = (self.table, self.table_width, self.depth), (self.memory, self.scratch)
        work = self.capacity, self.in_full
        return Pass(*table, parameters, *memory, *work, slot, rows, thread, threads)


@inline
def begin_pass(
    table: Integers, parameters: Vector, rows: Chunk, work: Workspace, slot: int, thread: int
) -> Pass:
    """Put `rows` at the entrance of the network that `table` lays out."""
    places, (depth, width) = address(table, 0), table.shape
    memory = address(work.memory, work.in_full * work.rows * places[X + 2])
    scratch = address(work.scratch, thread * work.scratch.shape[1])
    net = Pass(
        places, width, depth, parameters, memory, scratch, work.rows, work.in_full, slot, rows, 0, 1
    )
    if work.in_full:
        expand(net.units(places, X).grid, rows)
    return net
