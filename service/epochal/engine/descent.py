"""Gradient descent: the training loop of one member.

Threads never share a sum, so their number does not change the result. They split a small batch
by rows for the passes, then by weights for the update. A large batch is cut into chunks whose
gradients are found one to a thread, and added up in order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.engine.compiler import entry, inline, kernel
from epochal.engine.lanes import LANES, Pointer, load, store
from epochal.engine.layout import (
    DELTAS,
    VALUES,
    Architecture,
    Layer,
    Workspace,
    inputs_of,
    layer_at,
    scratch_of,
    units_of,
)
from epochal.engine.machine import Floats, Integers, address, wait_for_all
from epochal.engine.optimizers import SGD, Optimizer, Step, Tensors, plan_step, update
from epochal.engine.passes import Chunk, Labels, backward, fetch, forward, judge, sparse_row
from epochal.engine.products import BLOCK, Matrix, at, corner, multiply, scatter, transposed
from epochal.engine.randomness import mix, shuffle
from epochal.engine.rows import Storage

# What becomes of a chunk's gradient.
KEEP, UPDATE, ADD_TO_WEIGHTS = range(3)


class Plan(NamedTuple):
    optimizer: Optimizer
    batch: int
    chunk: int
    """Rows that go through the network together. Less than `batch` if that is large."""
    dropout: float
    seed: int


class State(NamedTuple):
    """What training changes. The first four are [members, parameters], or empty if unused."""

    parameters: Floats
    velocity: Floats
    variance: Floats
    average: Floats
    gradient: Floats
    """The sum so far, inside a large batch."""
    loss: NDArray[np.float64]
    """The sum so far, inside an epoch."""


class Room(NamedTuple):
    """Temporary memory."""

    work: Workspace
    order: Integers
    gradients: Floats
    """One for each thread."""
    losses: NDArray[np.float64]
    zeros: Floats
    arrivals: Integers


@inline
def _key(seed: int, member: int, epoch: int) -> int:
    return mix(mix(mix(seed, 0), member), epoch)


@entry
def draw_order(order: Integers, seed: int, member: int, epoch: int) -> None:
    shuffle(order, mix(_key(seed, member, epoch), -1))


@entry
def descend(
    net: Architecture,
    plan: Plan,
    state: State,
    room: Room,
    data: Storage,
    labels: Labels,
    epoch: int,
    member: int,
    position: int,
    until: int,
    thread: int,
    threads: int,
) -> int:
    """Train on room.order from `position` to at least `until`. Returns the position reached."""
    optimizer, work, count = plan.optimizer, room.work, len(room.order)
    size, key = state.parameters.shape[1], _key(plan.seed, member, epoch)
    tensors = Tensors(
        address(state.parameters, member * size),
        address(state.velocity, member * size),
        address(state.variance, member * size),
        address(state.average, member * size),
    )
    zeros, gradient = Matrix(address(room.zeros, 0), 0, 0), address(room.gradients, thread * size)
    fate = KEEP if plan.chunk < plan.batch else UPDATE
    stateless = not (optimizer.momentum or optimizer.weight_decay or optimizer.averaging)
    if fate == UPDATE and optimizer.kind == SGD and stateless:
        fate, gradient = ADD_TO_WEIGHTS, tensors.parameters
    batches = -(-count // plan.batch)

    while position < until:
        batch = position // plan.batch
        batch_end = min(count, (batch + 1) * plan.batch)
        step = plan_step(optimizer, epoch * batches + batch)
        scale = (-step.rate if fate == ADD_TO_WEIGHTS else 1.0) / (batch_end - batch * plan.batch)
        rows = min(batch_end - position, threads * plan.chunk)
        share = plan.chunk if fate == KEEP else -(-rows // threads)
        slot = min(rows, thread * share)
        mine = Chunk(address(room.order, position + slot), min(share, rows - slot), slot, thread)

        if position + rows < count:
            fetch(data, room.order[position + rows])
        forward(net, tensors.parameters, data, mine, work, plan.dropout, key, position + slot)
        judge(net, labels, mine, work, scale, address(room.losses, slot))
        backward(net, tensors.parameters, mine, work, zeros)

        if fate == KEEP:
            chunk, part, parts = mine, 0, 1
        else:
            chunk, part, parts = (
                Chunk(address(room.order, position), rows, 0, thread),
                thread,
                threads,
            )
            wait_for_all(room.arrivals, threads)
        if chunk.size:
            _learn(
                net, data, chunk, work, zeros, gradient, part, parts, fate, optimizer, step, tensors
            )
        if fate == KEEP:
            wait_for_all(room.arrivals, threads)
            low, high = _share_of(size, thread, threads)
            for other in range(-(-rows // plan.chunk)):
                source = address(room.gradients, other * size + low)
                _add(address(state.gradient, low), source, high - low)
            if position + rows == batch_end:
                _apply_sum(net, optimizer, step, tensors, address(state.gradient, 0), low, high)
        if thread == 0:
            for r in range(rows):
                state.loss[0] += room.losses[r]
        wait_for_all(room.arrivals, threads)
        position += rows
    return position


@kernel
def _learn(
    net: Architecture,
    data: Storage,
    chunk: Chunk,
    work: Workspace,
    zeros: Matrix,
    gradient: Pointer,
    part: int,
    parts: int,
    fate: int,
    optimizer: Optimizer,
    step: Step,
    tensors: Tensors,
) -> None:
    """Find the chunk's gradient for one part of each layer, and deal with it as `fate` says."""
    below, scratch = inputs_of(work, chunk.slot), scratch_of(work, chunk.thread)
    for index in range(len(net.layers)):
        layer = layer_at(net.layers, index)
        deltas = units_of(work, layer, DELTAS, chunk.slot)
        low, high = _share_of(layer.inputs, part, parts)
        height = BLOCK if below.down else layer.inputs
        for first in range(low, high, height):
            rows = min(height, high - first)
            # A gradient that is used at once goes to the same place each time, in the cache.
            out = Matrix(address(gradient, layer.weights), layer.stride, 1)
            if fate != UPDATE or not below.down:
                out = corner(out, first, 0)
            if below.down:
                base = out if fate == ADD_TO_WEIGHTS else zeros
                inputs = transposed(corner(below, 0, first))
                multiply(out, base, inputs, deltas, rows, chunk.size, layer.columns, scratch)
            else:
                if fate != ADD_TO_WEIGHTS:
                    _clear(out.start, rows * layer.stride)
                whole = corner(out, -first, 0)
                for r in range(chunk.size):
                    row = sparse_row(data, chunk.rows[r])
                    scatter(whole, row, at(deltas, r, 0), layer.columns, low, high)
            if fate == UPDATE:
                start, decay = layer.weights + first * layer.stride, optimizer.weight_decay
                update(optimizer, step, tensors, out.start, start, rows * layer.stride, decay)
        if part == parts - 1:
            biases = address(gradient, layer.biases)
            _sum_rows(biases, deltas, chunk.size, layer, fate == ADD_TO_WEIGHTS)
            if fate == UPDATE:
                update(optimizer, step, tensors, biases, layer.biases, layer.columns, 0.0)
        below = units_of(work, layer, VALUES, chunk.slot)


@kernel
def _apply_sum(
    net: Architecture,
    optimizer: Optimizer,
    step: Step,
    tensors: Tensors,
    gradient: Pointer,
    low: int,
    high: int,
) -> None:
    """Update parameters[low:high] from a large batch's gradient, and clear that for the next."""
    for index in range(len(net.layers)):
        layer = layer_at(net.layers, index)
        for start, stop, decay in (
            (layer.weights, layer.biases, optimizer.weight_decay),
            (layer.biases, layer.biases + layer.stride, 0.0),
        ):
            start, stop = max(start, low), min(stop, high)
            update(optimizer, step, tensors, address(gradient, start), start, stop - start, decay)
    _clear(address(gradient, low), high - low)


@inline
def _share_of(count: int, part: int, parts: int) -> tuple[int, int]:
    share = -(-count // (parts * LANES)) * LANES
    return min(count, part * share), min(count, (part + 1) * share)


@inline
def _sum_rows(out: Pointer, deltas: Matrix, rows: int, layer: Layer, add: bool) -> None:
    if not add:
        _clear(out, layer.columns)
    for r in range(rows):
        _add(out, at(deltas, r, 0), layer.columns)


@inline
def _add(total: Pointer, values: Pointer, count: int) -> None:
    for i in range(0, count, LANES):
        store(address(total, i), load(address(total, i), LANES) + load(address(values, i), LANES))


@inline
def _clear(values: Pointer, count: int) -> None:
    for i in range(count):
        values[i] = 0
