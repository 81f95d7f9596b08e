"""Where a score on endless new rows would lie, 19 times in 20.

A score's variance is the sum of its draws' squared influences. That alone gives too narrow an
interval just where it matters: few rows, few mistakes or a long tail make a sample look both better
and steadier than it is. So each interval allows for a draw that the sample happened to miss.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from epochal.data.protocols import Floats, Indices
from epochal.learning.evaluation.scores import Score
from epochal.specs.reports import Interval

_TAIL = 0.025
_NOTHING = 1e-12
_LEVEL_REACH = 9.0
"""A level may next be three times as far off."""


class Draws(NamedTuple):
    """Rows, of which those in one cluster count as one draw."""

    of_row: NDArray[np.intp] | None
    sizes: NDArray[Any]
    are_periods: bool = False
    """Stretches of time. Unlike an entity, a whole one is not likely to be got wrong."""

    @classmethod
    def of(cls, rows: int, clusters: NDArray[Any] | None, are_periods: bool = False) -> "Draws":
        if clusters is None:
            return cls(None, np.ones(rows))
        _, of_row, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
        return cls(of_row, sizes, are_periods)

    @property
    def several(self) -> bool:
        """One draw says nothing of how draws differ."""
        return len(self.sizes) > 1

    @property
    def freedom(self) -> float:
        return max(_equal_draws(self.sizes) - 1, 1)

    def worth(self, chosen: Indices | None = None) -> float:
        """How many equal draws these, or their `chosen` rows, are worth beside a missed one."""
        if self.of_row is None or self.are_periods:
            return float(self.sizes.sum() if chosen is None else len(chosen))
        return _equal_draws(self.sizes if chosen is None else np.bincount(self.of_row[chosen]))

    def influences(self, score: Score) -> Floats:
        """A large draw pulls the score towards itself, which hides part of how far off it is."""
        sums = score.influence if self.of_row is None else np.bincount(self.of_row, score.influence)
        influences = np.asarray(sums / np.sqrt(1 - self.sizes / self.sizes.sum()))
        if self.are_periods and (variance := self.variance(influences)):
            # So few may agree by luck, but are never surer than independent rows.
            influences *= max(1, math.sqrt(score.influence @ score.influence / variance))
        return influences

    def variance(self, influences: Floats) -> float:
        """Raised as by Student's t: few draws leave the variance itself in doubt."""
        widening = stdtrit(self.freedom, _TAIL) / ndtri(_TAIL)
        return float(influences @ influences * widening**2)


def _equal_draws(sizes: NDArray[Any]) -> float:
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def of_share(score: Score, draws: Draws, trials: float) -> Interval:
    """For a score from 0 to 1, in which a draw is one of `trials`.

    A beta distribution, with half a missed draw at either extreme. For a plain proportion that is
    close to Jeffreys' interval.
    """
    share, influences = min(score.value, 1.0), draws.influences(score)

    def bound(extreme: float, tail: float) -> float:
        step = (extreme - share) / (trials + 1)
        if abs(step) < _NOTHING:
            return extreme
        centre = share + step / 2
        # Student's widening and the missed draw mend the same doubt, so the larger will do.
        variance = max(draws.variance(influences), float(influences @ influences) + step**2 / 2)
        size = max(centre * (1 - centre) / variance - 1, 1)
        return float(betaincinv(centre * size, (1 - centre) * size, tail))

    return min(bound(0.0, _TAIL), score.value), max(bound(1.0, 1 - _TAIL), score.value)


def of_loss(score: Score, draws: Draws, missed: float = 0, power: int = 1) -> Interval:
    """For a score whose `power` is a mean of losses. One more draw could add `missed` to it.

    Gamma distributions. The upper one has a missed draw as bad as the worst, and leaves room for a
    worse one where losses are squares.
    """
    if not (unit := score.value + missed):
        return 0.0, 0.0
    mean, influences = score.value / unit, power * draws.influences(score) / unit
    variance, worst = draws.variance(influences) + _NOTHING**2, max(influences.max(), missed / unit)
    shape = max(mean**2 / variance, _NOTHING)
    low = mean * gammaincinv(shape, _TAIL) / shape
    shape = max((mean + worst) ** 2 / (variance + (power * worst) ** 2), 1)
    high = (mean + worst) * shape / gammaincinv(shape, _TAIL)
    return unit * float(low) ** (1 / power), unit * float(high) ** (1 / power)


def of_r2(score: Score, draws: Draws) -> Interval:
    """What R² lacks of 1 is the square of a ratio of errors."""
    ratio = math.sqrt(1 - score.value)
    low, high = of_loss(Score(ratio, -score.influence / (2 * ratio or 1)), draws, power=2)
    return 1 - high**2, 1 - low**2


def allowance(score: Score, draws: Draws, interval: Interval) -> float:
    """How much of an interval's reach is for draws that were missed, not for those that vary."""
    varying = -ndtri(_TAIL) * math.sqrt(draws.variance(draws.influences(score)))
    return max(0.0, float((interval[1] - interval[0]) / 2 - varying))


def widened_in_time(
    intervals: dict[str, Interval], scores: dict[str, Score], errors: Floats, draws: Draws
) -> dict[str, Interval]:
    """Where draws are periods, a level that is off stays off: all of them may be one draw of it.

    So that part of the squared error may next be nothing, or several times as large.
    """
    if draws.of_row is None or not (unit := scores["rmse"].value):
        return intervals
    errors = errors / unit
    levels = (np.bincount(draws.of_row, errors) / draws.sizes)[draws.of_row]
    noise = float(np.mean((errors - levels) ** 2))
    lasting = max(0.0, 1 - noise * (1 + len(draws.sizes) / len(errors)))
    ratios = np.sqrt([1 - lasting, 1 + (_LEVEL_REACH - 1) * lasting])
    widened = {}
    for name, interval in intervals.items():
        value = scores[name].value
        ends = [*interval, *(1 - (1 - value) * ratios**2 if name == "r2" else value * ratios)]
        widened[name] = float(min(ends)), float(max(ends))
    return widened


def of_difference(score: Score, draws: Draws, least_reach: float) -> Interval:
    """Student's interval, with fewer degrees of freedom where a few draws decide."""
    influences, reach = draws.influences(score), least_reach
    if unit := np.abs(influences).max():
        squares = (influences / unit) ** 2
        freedom = min(3 * squares.sum() ** 2 / (squares @ squares), draws.freedom)
        reach = max(
            reach,
            float(stdtrit(freedom, 1 - _TAIL) * unit * math.sqrt(squares.sum())),
        )
    return score.value - reach, score.value + reach
