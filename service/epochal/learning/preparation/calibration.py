"""Making a network's probabilities mean what they say, from its outputs for held-out rows.

Each probability is raised to one power, and a row's are scaled to sum to 1. For one softmax that
is a temperature. It suits sigmoids and ensembles as well, and never changes the likeliest class.
"""

from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.data.protocols import Floats
from epochal.model.decoding import LEAST_OUTPUT, MOST_POWER, Classes, Outputs

_TRUSTED_ROWS = 100
"""The network's own word, once label smoothing is undone, counts as this many held-out rows."""
_MOST_CELLS = 1_000_000
_MOST_STEPS = 30
_CLOSE_ENOUGH = 1e-3


def calibrate(
    classes: Classes, outputs: Outputs, targets: NDArray[Any] | None, smoothing: float
) -> Classes:
    """With the power of least log loss. Without `targets`, it only undoes the `smoothing`."""
    every = -(-outputs.size // _MOST_CELLS)
    chances = np.maximum(outputs[::every].T, LEAST_OUTPUT, dtype=np.float64, order="C")
    logs = np.log(chances)
    logs -= logs.max(axis=0)
    unsmoothed = np.maximum(chances - smoothing / len(chances), LEAST_OUTPUT)
    believed = float(np.mean((unsmoothed * logs).sum(axis=0) / unsmoothed.sum(axis=0)))
    if targets is None:
        return replace(classes, power=_solve(logs, believed))
    found = float(logs[targets[::every], np.arange(logs.shape[1])].mean())
    share = len(targets) / (len(targets) + _TRUSTED_ROWS)
    power = _solve(logs, share * found + (1 - share) * believed)

    def log_loss(power: float) -> float:
        return float(np.log(np.exp(power * logs).sum(axis=0)).mean() - power * found)

    # So it is never worse on these rows than no calibration, or than a parent's.
    return replace(classes, power=min(power, classes.power, key=log_loss))


def _solve(logs: Floats, wanted: float) -> float:
    """The power at which the mean of `logs` [classes, rows] is expected to be `wanted`.

    There the log loss has no slope. These are Newton's steps, kept between bounds that close in.
    """
    low, power, high = 1 / MOST_POWER, 1.0, MOST_POWER
    for _ in range(_MOST_STEPS):
        shares = np.exp(power * logs)
        totals = shares.sum(axis=0)
        shares *= logs
        expected = shares.sum(axis=0) / totals
        slope = float(expected.mean()) - wanted
        curvature = float(np.mean((shares * logs).sum(axis=0) / totals - expected**2))
        step = -slope / max(curvature, LEAST_OUTPUT)
        if abs(step) < _CLOSE_ENOUGH * power or high - low < _CLOSE_ENOUGH * power:
            break
        low, high = (power, high) if step > 0 else (low, power)
        power = power + step if low < power + step < high else (low * high) ** 0.5
    return round(power, 4)
