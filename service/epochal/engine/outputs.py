"""Output functions, losses and their derivatives."""

import math
from typing import NamedTuple

import numpy as np

from epochal.engine.activations import exp, sigmoid
from epochal.engine.compiler import inline, kernel
from epochal.engine.lanes import LANES, Pointer, load, store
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
        top = z[0]
        for j in range(1, width):
            top = max(top, z[j])
        for j in range(0, width, LANES):
            lanes = load(at(logits, row, j), LANES)
            if output == SOFTMAX:
                lanes = exp(lanes - top)
            elif output == SIGMOID:
                lanes = sigmoid(lanes)
            store(at(answers, row, j), lanes)
        if output == SOFTMAX:
            total = np.float32(0)
            for j in range(width):
                total += answer[j]
            log_total = math.log(total)
            for j in range(0, width, LANES):
                store(at(answers, row, j), load(at(answers, row, j), LANES) / total)
                store(at(logits, row, j), load(at(logits, row, j), LANES) - top - log_total)


@inline
def loss_and_delta(
    output: int,
    objective: Objective,
    logits: Pointer,
    answer: Pointer,
    target: float,
    width: int,
    scale: float,
    delta: Pointer,
) -> float:
    """One row's loss. `delta` gets `scale` times its derivative by each logit."""
    loss = shared = 0.0
    floor = objective.smoothing / width
    for j in range(width):
        wanted = floor + (1 - objective.smoothing) * (j == target) if objective.classes else target
        error = answer[j] - wanted
        if not objective.cross_entropy:
            loss += 0.5 * error * error
            shared += error * answer[j]
            if output == SIGMOID:
                error *= answer[j] * (1 - answer[j])
        elif output == SOFTMAX:
            loss -= wanted * logits[j]
        else:
            likelier = max(answer[j], 1 - answer[j])
            loss += max(logits[j], 0.0) - wanted * logits[j] - math.log(likelier)
        delta[j] = scale * error
    if output == SOFTMAX and not objective.cross_entropy:
        for j in range(width):
            delta[j] = answer[j] * (delta[j] - scale * shared)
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
