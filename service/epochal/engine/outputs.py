"""Output functions, losses and their derivatives."""

import math
from typing import NamedTuple

import numpy as np

from epochal.engine.activations import exp, sigmoid
from epochal.engine.compiler import inline, kernel
from epochal.engine.lanes import (
    LANES,
    Pointer,
    counting_from,
    if_above,
    largest_of,
    load,
    magnitude,
    store,
    sum_of,
)
from epochal.engine.machine import address
from epochal.engine.products import Matrix, at

OUTPUTS = ("softmax", "sigmoid", "linear")
SOFTMAX, SIGMOID, LINEAR = range(len(OUTPUTS))


class Objective(NamedTuple):
    cross_entropy: bool
    """Otherwise half the squared error."""
    classes: bool
    """Whether a target is a class index rather than a value."""
    smoothing: float


@kernel
def respond(output: int, logits: Matrix, answers: Matrix, rows: int, width: int) -> None:
    """answers = output(logits). For softmax, the logits become log-probabilities."""
    for row in range(rows):
        z, answer = at(logits, row, 0), at(answers, row, 0)
        if output == SOFTMAX:
            _softmax(z, answer, width)
            continue
        for j in range(0, width, LANES):
            lanes = load(address(z, j), LANES)
            store(address(answer, j), sigmoid(lanes) if output == SIGMOID else lanes)


@inline
def _softmax(z: Pointer, answer: Pointer, width: int) -> None:
    top, total = z[0], np.float32(0)
    for j in range(0, width, LANES):
        padding = if_above(counting_from(j), width - 1, math.inf)
        top = max(top, largest_of(load(address(z, j), LANES) - padding))
    for j in range(0, width, LANES):
        powers = if_above(width, counting_from(j), exp(load(address(z, j), LANES) - top))
        store(address(answer, j), powers)
        total += sum_of(powers)
    log_total, share = math.log(total), np.float32(1) / total
    for j in range(0, width, LANES):
        store(address(answer, j), load(address(answer, j), LANES) * share)
        store(address(z, j), load(address(z, j), LANES) - top - log_total)


@inline
def loss_and_delta(
    output: int,
    objective: Objective,
    logits: Pointer,
    answers: Pointer,
    target: float,
    width: int,
    scale: float,
    delta: Pointer,
) -> float:
    """One row's loss. `delta` gets `scale` times its derivative by each logit."""
    loss = 0.0
    for j in range(0, width, LANES):
        column, answer = counting_from(j), load(address(answers, j), LANES)
        if objective.classes:
            peak = if_above(0.5, magnitude(column - target), 1 - objective.smoothing)
            wanted = if_above(width, column, peak + objective.smoothing / width)
        else:
            wanted = if_above(width, column, target)
        error = if_above(width, column, answer - wanted)
        if objective.cross_entropy:
            loss -= sum_of(wanted * load(address(logits, j), LANES))
        else:
            loss += 0.5 * sum_of(error * error)
            if output == SIGMOID:
                error = error * answer * (1.0 - answer)
        store(address(delta, j), error * scale)

    if objective.cross_entropy and output == SIGMOID:
        for j in range(width):  # log(1 + e**logit), without overflow
            loss += max(logits[j], 0.0) - math.log(max(answers[j], 1 - answers[j]))
    elif not objective.cross_entropy and output == SOFTMAX:
        shared = 0.0
        for j in range(width):
            shared += delta[j] * answers[j]
        for j in range(width):
            delta[j] = answers[j] * (delta[j] - shared)
    return loss


@inline
def add_prediction(total: Pointer, answer: Pointer, width: int, members: int) -> None:
    """Add one member's share. Several outputs are classes: they are scaled to sum to 1."""
    if width == 1:
        total[0] += answer[0] / members
        return
    mass = 0.0
    for j in range(width):
        mass += max(answer[j], 1e-30)
    share = 1 / (mass * members)
    for j in range(width):
        total[j] += max(answer[j], 1e-30) * share
