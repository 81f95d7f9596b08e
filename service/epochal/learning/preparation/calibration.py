"""Making a network's probabilities mean what they say, from its outputs for held-out rows.

The floor that label smoothing puts under them is taken away, and each is raised to one power.
For one softmax that is a temperature. It suits sigmoids and ensembles too, and keeps their order.
Classes that were thinned out for training then get their true shares back.
"""

from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.data.protocols import Floats
from epochal.model.decoding import LEAST_OUTPUT, MOST_POWER, Classes, Outputs

_TRUSTED_ROWS = 100
"""The network's own word, once label smoothing is undone, counts as this many held-out rows."""
_FLOOR = 10
"""Times what smoothing gives each class. Without it, a power that clears that floor overshoots."""
_MOST_CELLS = 1_000_000
_MOST_STEPS = 30
_CLOSE_ENOUGH = 1e-3


def calibrate(
    classes: Classes,
    outputs: Outputs,
    targets: NDArray[Any] | None,
    smoothing: float,
    thinning: list[float] | None = None,
) -> Classes:
    """Without `targets`, this only undoes the `smoothing`."""
    every = -(-outputs.size // _MOST_CELLS)
    # By class, then row: sums over a few classes are many times faster that way.
    chances = np.maximum(outputs[::every].T, LEAST_OUTPUT, dtype=np.float64, order="C")
    even = smoothing / len(chances)
    fresh = replace(classes, floor=_FLOOR * even, thinning=thinning)
    logs = _logs(fresh, chances)
    # Expecting the true class's logarithm rightly gives the least log loss. But that hangs on the
    # small probabilities, which smoothing has blurred: then accuracy is what is expected rightly.
    marks = (logs == 0).astype(np.float64) if smoothing else logs
    unsmoothed = fresh.restored(np.maximum(chances - even, LEAST_OUTPUT).T).T
    believed = float(np.mean((unsmoothed * marks).sum(axis=0) / unsmoothed.sum(axis=0)))
    if targets is None:
        return replace(fresh, power=_solve(fresh, logs, marks, believed))
    actual = targets[::every], np.arange(logs.shape[1])
    share = len(targets) / (len(targets) + _TRUSTED_ROWS)
    wanted = share * float(marks[actual].mean()) + (1 - share) * believed

    def log_loss(candidate: Classes) -> float:
        shares = _shares(candidate, candidate.power * _logs(candidate, chances))
        return -float(np.log(np.maximum(shares[actual], np.finfo(np.float64).tiny)).mean())

    # So it is never worse on these rows than no calibration, or than a parent's.
    return min(replace(fresh, power=_solve(fresh, logs, marks, wanted)), classes, key=log_loss)


def _logs(classes: Classes, chances: Floats) -> Floats:
    logs = np.log(classes.unfloored(chances))
    return np.asarray(logs - logs.max(axis=0))


def _shares(classes: Classes, logits: Floats) -> Floats:
    shares = classes.restored(np.exp(logits).T).T
    return np.asarray(shares / shares.sum(axis=0))


def _solve(classes: Classes, logs: Floats, marks: Floats, wanted: float) -> float:
    """The power at which the true class's mark is expected to be `wanted`, on average.

    These are Newton's steps, kept between bounds that close in.
    """
    low, power, high = 1 / MOST_POWER, 1.0, MOST_POWER
    for _ in range(_MOST_STEPS):
        shares = _shares(classes, power * logs)
        expected = (shares * marks).sum(axis=0)
        slope = float(np.mean((shares * logs * (marks - expected)).sum(axis=0)))
        step = (wanted - float(expected.mean())) / max(slope, LEAST_OUTPUT)
        if min(abs(step), high - low) < _CLOSE_ENOUGH * power:
            break
        low, high = (power, high) if step > 0 else (low, power)
        power = power + step if low < power + step < high else (low * high) ** 0.5
    return round(power, 4)
