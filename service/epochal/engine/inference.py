"""An ensemble's predictions, and how good they are."""

import math

import numpy as np
from numpy.typing import NDArray

from epochal.engine.backprop import forward, loss
from epochal.engine.kernels.arrays import Vector, as_matrix
from epochal.engine.kernels.compiler import entry, inline
from epochal.engine.kernels.machine import Floats, Integers
from epochal.engine.kernels.memory import Workspace
from epochal.engine.kernels.passes import begin_pass
from epochal.engine.kernels.stored import Storage, chunk_of
from epochal.engine.layers.activation import Dropout
from epochal.engine.layers.outputs import answers
from epochal.engine.state import Labels

METRICS = ("accuracy", "log_loss", "rmse")
ACCURACY, LOG_LOSS, RMSE = range(len(METRICS))


@entry
def infer(
    layers: Integers,
    parameters: Floats,
    data: Storage,
    order: Integers,
    predictions: Floats,
    labels: Labels,
    marks: NDArray[np.float64],
    work: Workspace,
    first: int,
    last: int,
) -> None:
    """Fill predictions[first:last] with the members' mean.

    If there are labels, marks[0] gets the members' mean loss on each row. marks[1] is scratch.
    """
    members, means, labelled = as_matrix(parameters), as_matrix(predictions), len(labels.targets)
    for start in range(first, last, work.rows):
        rows = chunk_of(data, order, start, min(work.rows, last - start))
        entrance = begin_pass(layers, members[0], rows, work, 0, 0)
        for member in range(len(members)):
            net = entrance.with_parameters(members[member])
            forward(net, Dropout(0.0, member, start))
            p = answers(net[len(net) - 1])
            for row in range(len(p)):
                _add_share(means[start + row], p[row], member, len(members))
            if labelled:
                targets, weights = rows.pick(labels.targets), rows.pick(labels.weights)
                loss(net, labels.objective, targets, weights, 0.0, as_matrix(marks)[1][start:])
                for r in range(start, start + len(p)):
                    marks[0, r] = (marks[0, r] if member else 0.0) + marks[1, r] / len(members)


@entry
def mean_score(metric: int, predictions: Floats, targets: Floats) -> float:
    """For RMSE, its square."""
    rows, total = as_matrix(predictions), 0.0
    for r in range(len(targets)):
        total += _score(metric, rows[r], targets[r])
    return total / len(targets)


@inline
def _add_share(mean: Vector, p: Vector, member: int, members: int) -> None:
    """Several outputs are classes: they are scaled to sum to 1."""
    if len(p) == 1:
        mean[0] = (mean[0] if member else 0.0) + p[0] / members
        return
    mass = 0.0
    for j in range(len(p)):
        mass += max(p[j], 1e-30)
    share = 1 / (mass * members)
    for j in range(len(p)):
        mean[j] = (mean[j] if member else 0.0) + max(p[j], 1e-30) * share


@inline
def _score(metric: int, prediction: Vector, target: float) -> float:
    if metric == RMSE:
        return float(np.float64(prediction[0]) - target) ** 2
    if metric == LOG_LOSS:
        return -math.log(max(prediction[int(target)], 1e-15))
    likeliest = 0
    for j in range(1, len(prediction)):
        if prediction[j] > prediction[likeliest]:
            likeliest = j
    return 1.0 if likeliest == target else 0.0
