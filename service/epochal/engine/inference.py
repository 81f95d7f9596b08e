"""An ensemble's predictions, and how good they are."""

import math

import numpy as np
from numpy.typing import NDArray

from epochal.engine.compiler import entry, inline
from epochal.engine.lanes import Pointer
from epochal.engine.layout import SLOPES, Architecture, Chunk, Workspace, layer_at, units_of
from epochal.engine.machine import Floats, Integers, address
from epochal.engine.outputs import add_prediction
from epochal.engine.passes import Labels, forward, judge
from epochal.engine.products import at
from epochal.engine.rows import Storage

METRICS = ("accuracy", "log_loss", "rmse")
ACCURACY, LOG_LOSS, RMSE = range(len(METRICS))


@entry
def infer(
    net: Architecture,
    parameters: Floats,
    data: Storage,
    rows: Integers,
    work: Workspace,
    predictions: Floats,
    labels: Labels,
    metric: int,
    marks: NDArray[np.float64],
    first: int,
    last: int,
    thread: int,
    threads: int,
) -> None:
    """Fill predictions[first:last], or this thread's share of it, with the members' mean.

    If there are labels, marks[0] gets the members' mean loss on each row, and marks[1] the
    prediction's score. marks[2] is scratch.
    """
    layer, members = layer_at(net.layers, len(net.layers) - 1), len(parameters)
    share, count = -(-(last - first) // threads), len(labels.targets)
    step, stop = work.rows // threads, min(last, first + (thread + 1) * share)
    for start in range(first + thread * share, stop, step):
        chunk = Chunk(rows[start:], min(step, stop - start), thread * step, thread)
        answers = units_of(work, layer, SLOPES, chunk.slot)
        totals = address(predictions, start * layer.outputs)
        for i in range(chunk.size * layer.outputs):
            totals[i] = 0
        for member in range(members):
            weights = address(parameters, member * parameters.shape[1])
            forward(net, weights, data, chunk, work, 0.0, member, start)
            for r in range(chunk.size):
                total = address(totals, r * layer.outputs)
                add_prediction(total, at(answers, r, 0), layer.outputs, members)
            if count:
                judge(net, labels, chunk, work, 0.0, address(marks, 2 * count + start))
                for r in range(start, start + chunk.size):
                    marks[0, r] = (marks[0, r] if member else 0.0) + marks[2, r] / members
        for r in range(start, min(count, start + chunk.size)):
            prediction = address(predictions, r * layer.outputs)
            marks[1, r] = _score(metric, prediction, layer.outputs, labels.targets[rows[r]])


@inline
def _score(metric: int, prediction: Pointer, width: int, target: float) -> float:
    if metric == RMSE:
        return float(np.float64(prediction[0]) - target) ** 2
    if metric == LOG_LOSS:
        return -math.log(max(prediction[int(target)], 1e-15))
    likeliest = 0
    for j in range(1, width):
        if prediction[j] > prediction[likeliest]:
            likeliest = j
    return 1.0 if likeliest == target else 0.0
