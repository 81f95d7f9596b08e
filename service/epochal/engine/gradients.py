"""From a chunk's deltas to the gradient, and from the gradient to the update."""

from epochal.engine.compiler import inline, kernel
from epochal.engine.first_layer import scatter
from epochal.engine.lanes import LANES, Pointer, load, store
from epochal.engine.layout import (
    DELTAS,
    VALUES,
    Architecture,
    Chunk,
    Workspace,
    inputs_of,
    layer_at,
    scratch_of,
    units_of,
    zeros_of,
)
from epochal.engine.machine import address
from epochal.engine.optimizers import Step, update
from epochal.engine.products import BLOCK, Matrix, at, corner, multiply, transposed
from epochal.engine.rows import Storage

# What becomes of a chunk's gradient:
KEEP = 0
"""It is one term of a large batch's gradient."""
UPDATE = 1
"""Each block of it is used at once, while it is in the cache."""
ADD_TO_WEIGHTS = 2
"""Plain descent: with the rate in the deltas, the weights stand in for the gradient's memory."""


@kernel
def learn(
    net: Architecture,
    data: Storage,
    chunk: Chunk,
    work: Workspace,
    step: Step,
    gradient: Pointer,
    fate: int,
    part: int,
    parts: int,
) -> None:
    """Find the chunk's gradient for one part of each layer, and deal with it as `fate` says."""
    below, scratch = inputs_of(work, chunk.slot), scratch_of(work, chunk.thread)
    for index in range(len(net.layers)):
        layer = layer_at(net.layers, index)
        deltas = units_of(work, layer, DELTAS, chunk.slot)
        whole = Matrix(address(gradient, layer.weights), layer.stride, 1)
        low, high = share_of(layer.inputs, part, parts)
        height = BLOCK if below.down else layer.inputs
        for first in range(low, high, height):
            rows, out = min(height, high - first), corner(whole, first, 0)
            if below.down:
                out = whole if fate == UPDATE else out
                base = out if fate == ADD_TO_WEIGHTS else zeros_of(work)
                inputs = transposed(corner(below, 0, first))
                multiply(out, base, inputs, deltas, rows, chunk.size, layer.columns, scratch)
            else:
                if fate != ADD_TO_WEIGHTS:
                    _clear(out.start, rows * layer.stride)
                scatter(whole, data, chunk, deltas, layer.columns, low, high, layer.inputs)
            if fate == UPDATE:
                start = layer.weights + first * layer.stride
                update(step, out.start, start, rows * layer.stride, step.optimizer.weight_decay)
        if part == parts - 1:
            biases = address(gradient, layer.biases)
            base = Matrix(biases, 0, 1) if fate == ADD_TO_WEIGHTS else zeros_of(work)
            for j in range(0, layer.columns, LANES):
                total = load(at(base, 0, j), LANES)
                for r in range(chunk.size):
                    total = total + load(at(deltas, r, j), LANES)
                store(address(biases, j), total)
            if fate == UPDATE:
                update(step, biases, layer.biases, layer.columns, 0.0)
        below = units_of(work, layer, VALUES, chunk.slot)


@kernel
def apply_sum(net: Architecture, step: Step, gradient: Pointer, low: int, high: int) -> None:
    """Update parameters[low:high] from a large batch's gradient, and clear that for the next."""
    for index in range(len(net.layers)):
        layer = layer_at(net.layers, index)
        for start, stop, decay in (
            (layer.weights, layer.biases, step.optimizer.weight_decay),
            (layer.biases, layer.biases + layer.stride, 0.0),
        ):
            start, stop = max(start, low), min(stop, high)
            update(step, address(gradient, start), start, stop - start, decay)
    _clear(address(gradient, low), high - low)


@inline
def share_of(count: int, part: int, parts: int) -> tuple[int, int]:
    """The bounds of one of `parts` nearly equal runs of whole vectors."""
    share = -(-count // (parts * LANES)) * LANES
    return min(count, part * share), min(count, (part + 1) * share)


@inline
def add(total: Pointer, values: Pointer, count: int) -> None:
    for i in range(0, count, LANES):
        store(address(total, i), load(address(total, i), LANES) + load(address(values, i), LANES))


@inline
def _clear(values: Pointer, count: int) -> None:
    for i in range(count):
        values[i] = 0
