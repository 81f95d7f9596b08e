"""How a model's threshold, probabilities, intervals and sets fare on labelled rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.learning.evaluation import scores
from epochal.learning.evaluation.intervals import Draws, of_share
from epochal.model.conformal import Conformal, Sets
from epochal.specs.reports import Band, Covered, Decision, Interval

LEVELS = (0.8, 0.9, 0.95)
# Finer at the ends, where a rare class or a sure model has most of its rows.
_BAND_EDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
_BAND_ROWS = 20

Flags = NDArray[np.bool_]


def decision(threshold: float, said: Flags, actual: Flags, draws: Draws) -> Decision:
    """`said` and `actual` mark the rows that are answered as positive, and those that are."""
    shares = {"precision": _share(actual, said, draws), "recall": _share(said, actual, draws)}
    both = int(said.sum() + actual.sum())
    return Decision(
        threshold,
        shares["precision"][0],
        shares["recall"][0],
        2 * int(np.sum(said & actual)) / both if both else None,
        {name: interval for name, (_, interval) in shares.items() if interval},
    )


def calibration(chances: NDArray[Any], came_true: Flags, draws: Draws) -> list[Band]:
    """From the lowest chances up. A band with too few rows is joined to its neighbour."""
    places = np.digitize(chances, _BAND_EDGES)
    bands, left = [], np.ones(len(chances), bool)
    for place in np.unique(places):
        among = left & (places <= place)
        rows, rest = int(among.sum()), int(np.sum(places > place))
        if not rest or min(rows, rest) >= _BAND_ROWS:
            interval = _share(came_true, among, draws)[1]
            predicted, actual = chances[among].mean(dtype=float), came_true[among].mean()
            bands.append(Band(float(predicted), float(actual), interval, rows))
            left &= ~among
    return bands


def coverage(
    conformal: Conformal,
    estimates: NDArray[Any],
    values: NDArray[Any],
    actual: NDArray[Any],
    draws: Draws,
) -> list[Covered]:
    """At each of the `LEVELS` that the model can give."""
    found, every = [], np.ones(len(actual), bool)
    spreads = every if isinstance(conformal, Sets) else conformal.spread.of(estimates, values)
    for level in filter(conformal.reaches, LEVELS):
        if isinstance(conformal, Sets):
            members = conformal.members(estimates, level)
            # A label that the model lacks is in no set.
            held = (members & (np.arange(members.shape[1]) == actual[:, None])).any(axis=1)
            extent = {"mean_size": float(members.sum() / len(members))}
        else:
            lower, upper = conformal.bounds(estimates, np.asarray(spreads, float), level)
            held = (lower <= actual) & (actual <= upper)
            extent = {"mean_width": float(np.mean(upper - lower))}
        found.append(Covered(level, float(held.mean()), _share(held, every, draws)[1], **extent))
    return found


def _share(good: Flags, among: Flags, draws: Draws) -> tuple[float | None, Interval | None]:
    if not len(chosen := np.flatnonzero(among)):
        return None, None
    value, influence = scores.mean(good[chosen].astype(np.float64))
    score = scores.Score(value, np.bincount(chosen, influence, len(good)).astype(np.float64))
    return value, of_share(score, draws, draws.worth(chosen)) if draws.several else None
