"""The forward and backward passes, over up to MAX_ROWS rows."""

from typing import Any, NamedTuple

from epochal.engine.activations import activate, drop
from epochal.engine.compiler import kernel
from epochal.engine.first_layer import expand, gather
from epochal.engine.lanes import LANES, Pointer, load, store
from epochal.engine.layout import (
    DELTAS,
    SLOPES,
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
from epochal.engine.machine import Floats, address
from epochal.engine.outputs import Objective, loss_and_delta, respond
from epochal.engine.products import Matrix, at, multiply, transposed
from epochal.engine.randomness import mix
from epochal.engine.rows import Storage


class Labels(NamedTuple):
    objective: Objective
    targets: Floats
    weights: Floats


@kernel
def forward(
    net: Architecture,
    parameters: Pointer,
    data: Storage,
    chunk: Chunk,
    work: Workspace,
    dropout: float,
    key: int,
    position: int,
) -> None:
    """Fill each layer's VALUES and SLOPES. The last layer's hold its logits and its answers.

    Dropout is drawn from `key` and from the chunk's `position` in the epoch.
    """
    below, scratch = inputs_of(work, chunk.slot), scratch_of(work, chunk.thread)
    if below.down:
        expand(below, data, chunk)
    for index in range(len(net.layers)):
        layer = layer_at(net.layers, index)
        weights = Matrix(address(parameters, layer.weights), layer.stride, 1)
        biases = Matrix(address(parameters, layer.biases), 0, 1)
        values = units_of(work, layer, VALUES, chunk.slot)
        slopes = units_of(work, layer, SLOPES, chunk.slot)
        if below.down:
            multiply(
                values, biases, below, weights, chunk.size, layer.inputs, layer.columns, scratch
            )
        else:
            gather(values, biases.start, data, chunk, weights, layer.columns)
        if index == len(net.layers) - 1:
            respond(net.output, values, slopes, chunk.size, layer.outputs)
        else:
            activate(net.activation, values, slopes, chunk.size, layer.columns)
            if dropout:
                drop(dropout, mix(key, index) + position, values, slopes, chunk.size, layer.columns)
        below = values


@kernel
def judge(
    net: Architecture, labels: Labels, chunk: Chunk, work: Workspace, scale: float, losses: Any
) -> None:
    """Note each row's weighted loss. The last DELTAS become `scale` times its derivative."""
    layer = layer_at(net.layers, len(net.layers) - 1)
    logits = units_of(work, layer, VALUES, chunk.slot)
    answers = units_of(work, layer, SLOPES, chunk.slot)
    deltas = units_of(work, layer, DELTAS, chunk.slot)
    for r in range(chunk.size):
        target, weight = labels.targets[chunk.rows[r]], labels.weights[chunk.rows[r]]
        losses[r] = weight * loss_and_delta(
            net.output,
            labels.objective,
            at(logits, r, 0),
            at(answers, r, 0),
            target,
            layer.outputs,
            scale * weight,
            at(deltas, r, 0),
        )


@kernel
def backward(net: Architecture, parameters: Pointer, chunk: Chunk, work: Workspace) -> None:
    """Carry the last layer's DELTAS down to the first."""
    scratch, zeros = scratch_of(work, chunk.thread), zeros_of(work)
    for index in range(len(net.layers) - 1, 0, -1):
        layer, lower = layer_at(net.layers, index), layer_at(net.layers, index - 1)
        weights = transposed(Matrix(address(parameters, layer.weights), layer.stride, 1))
        above = units_of(work, layer, DELTAS, chunk.slot)
        deltas = units_of(work, lower, DELTAS, chunk.slot)
        slopes = units_of(work, lower, SLOPES, chunk.slot)
        multiply(deltas, zeros, above, weights, chunk.size, layer.outputs, lower.columns, scratch)
        for r in range(chunk.size):
            for j in range(0, lower.columns, LANES):
                delta = at(deltas, r, j)
                store(delta, load(delta, LANES) * load(at(slopes, r, j), LANES))
