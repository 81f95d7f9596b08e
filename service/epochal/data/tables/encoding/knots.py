"""Placing a number column's knots.

Knots let a network learn a jagged relation, such as demand by the hour, but on a smooth one they
only let it learn noise. So a column gets the fewest knots that can follow the target's mean.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epochal.data.protocols import Floats

MOST_KNOTS = 256
_ROWS_PER_KNOT = 10
_ALWAYS_EXACT = 12
_LADDER = (5, 9, 17, 33, 65)
_MISFIT = 3.0
"""How many times more than chance the means may stray from the line through the knots."""


def place_knots(ordered: Floats, signal: Floats) -> Floats:
    """`ordered` holds the column's sorted values, and `signal` [values, any] their targets."""
    distinct, repeats = np.unique(ordered, return_counts=True)
    most = min(MOST_KNOTS, len(ordered) // _ROWS_PER_KNOT)
    if len(distinct) <= 2 or most <= 2:
        return distinct[:0]
    if len(distinct) <= min(most, _ALWAYS_EXACT):
        return distinct
    finest = distinct if len(distinct) <= most else quantiles(distinct, repeats, min(most, 129))
    starts = np.searchsorted(ordered, finest)
    counts = np.diff(starts, append=len(ordered))
    places = np.add.reduceat(ordered, starts) / counts
    means = np.add.reduceat(signal, starts) / counts[:, None]
    noise = np.sum((signal - means.repeat(counts, axis=0)) ** 2) / (len(ordered) - len(finest))
    for count in _LADDER:
        knots = quantiles(distinct, repeats, count)
        spare = len(finest) - len(knots)
        if spare <= 0:
            break
        if _misfit(knots, places, means, counts) <= _MISFIT * noise * spare:
            return knots if len(knots) > 2 else knots[:0]
    return finest


def quantiles(distinct: Floats, repeats: NDArray[np.intp], count: int) -> Floats:
    """A value that most rows share, such as no rain, leaves knots for the others."""
    others = repeats.sum() - repeats.max()
    ranks = np.minimum(repeats, max(1, others // (count - 2))).cumsum()
    return np.unique(distinct[np.searchsorted(ranks, np.linspace(0, ranks[-1], count))])


def tents(points: ArrayLike, knots: Floats | list[float]) -> Floats:
    """[points, knots]: each is 1 at its knot, and 0 from the knots beside it on."""
    return np.column_stack(
        [np.interp(np.asarray(points), knots, one) for one in np.eye(len(knots))]
    )


def _misfit(knots: Floats, places: Floats, means: Floats, counts: NDArray[np.intp]) -> float:
    """The squared distance from `means` to the best line that bends only at `knots`."""
    weights = np.sqrt(counts)[:, None]
    basis = tents(places, knots) * weights
    fitted = basis @ np.linalg.lstsq(basis, means * weights)[0]
    return float(np.sum((fitted - means * weights) ** 2))
