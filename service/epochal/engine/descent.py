"""Gradient descent: the training loop of one member.

Threads never share a sum, so their number does not change the result. They split a small batch
by rows for the passes, then by weights for the update. A large batch is cut into chunks whose
gradients are found one to a thread, and added up in order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.engine.compiler import entry, inline
from epochal.engine.gradients import ADD_TO_WEIGHTS, KEEP, UPDATE, add, apply_sum, learn, share_of
from epochal.engine.layout import Architecture, Chunk, Workspace
from epochal.engine.machine import Floats, Integers, address, prefetch, wait_for_all
from epochal.engine.optimizers import SGD, Optimizer, Tensors, plan_step
from epochal.engine.passes import Labels, backward, forward, judge
from epochal.engine.randomness import mix, shuffle
from epochal.engine.rows import Storage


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
    gradient = address(room.gradients, thread * size)
    fate = KEEP if plan.chunk < plan.batch else UPDATE
    stateless = not (optimizer.momentum or optimizer.weight_decay or optimizer.averaging)
    if fate == UPDATE and optimizer.kind == SGD and stateless:
        fate, gradient = ADD_TO_WEIGHTS, tensors.parameters
    batches = -(-count // plan.batch)

    while position < until:
        batch = position // plan.batch
        batch_end = min(count, (batch + 1) * plan.batch)
        step = plan_step(optimizer, tensors, epoch * batches + batch)
        scale = (-step.rate if fate == ADD_TO_WEIGHTS else 1.0) / (batch_end - batch * plan.batch)
        rows = min(batch_end - position, threads * plan.chunk)
        share = plan.chunk if fate == KEEP else -(-rows // threads)
        slot = min(rows, thread * share)
        mine = Chunk(room.order[position + slot :], min(share, rows - slot), slot, thread)

        for r in range(mine.size):
            prefetch(address(labels.targets, mine.rows[r]))
            prefetch(address(labels.weights, mine.rows[r]))
        forward(net, tensors.parameters, data, mine, work, plan.dropout, key, position + slot)
        judge(net, labels, mine, work, scale, address(room.losses, slot))
        backward(net, tensors.parameters, mine, work)

        if fate == KEEP:
            chunk, part, parts = mine, 0, 1
        else:
            chunk, part, parts = Chunk(room.order[position:], rows, 0, thread), thread, threads
            wait_for_all(room.arrivals, threads)
        learn(net, data, chunk, work, step, gradient, fate, part, parts)
        if fate == KEEP:
            wait_for_all(room.arrivals, threads)
            low, high = share_of(size, thread, threads)
            for other in range(-(-rows // plan.chunk)):
                term = address(room.gradients, other * size + low)
                add(address(state.gradient, low), term, high - low)
            if position + rows == batch_end:
                apply_sum(net, step, address(state.gradient, 0), low, high)
        if thread == 0:
            loss = state.loss[0]
            for r in range(rows):
                loss += room.losses[r]
            state.loss[0] = loss
        wait_for_all(room.arrivals, threads)
        position += rows
    return position
