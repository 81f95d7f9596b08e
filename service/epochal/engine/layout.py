"""Where a network's numbers lie in memory.

A member's parameters are one flat array. Each layer is a matrix with a row for each input, then a
row of biases. Rows and columns are padded with zeros, which training leaves at zero.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from epochal.engine.compiler import inline
from epochal.engine.lanes import LANES
from epochal.engine.machine import Floats, Integers, address, aligned_zeros
from epochal.engine.products import BLOCK, MAX_ROWS, Matrix, Scratch

VALUES, SLOPES, DELTAS = range(3)


class Layer(NamedTuple):
    inputs: int
    outputs: int
    columns: int
    """`outputs`, padded."""
    stride: int
    """From one row to the next, in the weights and in the layer's units."""
    weights: int
    biases: int
    """Where these start among the parameters."""
    units: int
    """Where the units start in a workspace of one row."""


class Architecture(NamedTuple):
    layers: Integers
    """A `Layer` in each row."""
    activation: int
    output: int


class Workspace(NamedTuple):
    """Room for `rows` rows on their way through a network."""

    rows: int
    inputs: Floats
    units: Floats
    """For each layer in turn, its VALUES, SLOPES and DELTAS."""
    blocks: Floats
    masks: np.ndarray
    """A `Scratch` for each thread."""


class Chunk(NamedTuple):
    """Rows that go through the network together."""

    rows: Integers
    """Their numbers in the data, then those of the rows that come next."""
    size: int
    slot: int
    """Their first row in the workspace."""
    thread: int


def _padded(width: int) -> int:
    return -(-width // LANES) * LANES


def _stride(width: int) -> int:
    # Rows a large power of two apart would compete for the same few cache sets.
    return _padded(width) + LANES * (_padded(width) % 128 == 0)


@lru_cache(maxsize=256)
def lay_out(widths: tuple[int, ...]) -> tuple[Layer, ...]:
    layers, weights, units = [], 0, 0
    for inputs, outputs in pairwise(widths):
        stride = _stride(outputs)
        biases = weights + _padded(inputs) * stride
        layers.append(Layer(inputs, outputs, _padded(outputs), stride, weights, biases, units))
        weights, units = biases + stride, units + 3 * stride
    return tuple(layers)


def parameter_count(widths: tuple[int, ...]) -> int:
    last = lay_out(widths)[-1]
    return last.biases + last.stride


def chunk_limit(widths: tuple[int, ...]) -> int:
    """The most rows to take at once: fewer than MAX_ROWS if their workspace would pass 64 MB."""
    return max(4, min(MAX_ROWS, 2**24 // (3 * sum(widths))))


def workspace_sizes(
    widths: tuple[int, ...], rows: int, threads: int, dense: bool
) -> tuple[int, int, int]:
    """The number of values in a workspace's blocks, inputs and units."""
    last, stride = lay_out(widths)[-1], _stride(widths[0]) * dense
    # BLOCK zeros end the units: masks are taken from BLOCK values at a time, even in the last row.
    return threads * BLOCK * BLOCK, rows * stride, rows * (last.units + 3 * last.stride) + BLOCK


def make_workspace(widths: tuple[int, ...], rows: int, threads: int, dense: bool) -> Workspace:
    """`dense` asks for room to hold the input rows in full."""
    sizes, stride = workspace_sizes(widths, rows, threads, dense), _stride(widths[0]) * dense
    memory = aligned_zeros(sum(sizes))
    inputs, units = sizes[0], sizes[0] + sizes[1]
    return Workspace(
        rows,
        memory[inputs:units].reshape(rows, stride),
        memory[units:],
        memory[:inputs].reshape(threads, -1),
        np.zeros((threads, MAX_ROWS), np.uint64),
    )


@inline
def layer_at(layers: Integers, index: int) -> Layer:
    row = address(layers, index * layers.shape[1])
    return Layer(row[0], row[1], row[2], row[3], row[4], row[5], row[6])


@inline
def units_of(work: Workspace, layer: Layer, kind: int, slot: int) -> Matrix:
    """A layer's VALUES, SLOPES or DELTAS, from the workspace's row `slot` on."""
    start = work.rows * (layer.units + kind * layer.stride) + slot * layer.stride
    return Matrix(address(work.units, start), layer.stride, 1)


@inline
def inputs_of(work: Workspace, slot: int) -> Matrix:
    stride = work.inputs.shape[1]
    return Matrix(address(work.inputs, slot * stride), stride, 1)


@inline
def zeros_of(work: Workspace) -> Matrix:
    return Matrix(address(work.units, len(work.units) - BLOCK), 0, 0)


@inline
def scratch_of(work: Workspace, thread: int) -> Scratch:
    return Scratch(
        address(work.blocks, thread * BLOCK * BLOCK), address(work.masks, thread * MAX_ROWS)
    )
