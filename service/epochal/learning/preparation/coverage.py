"""What a model needs for intervals or sets, from its estimates for rows that it did not learn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Encoding, Floats, Indices
from epochal.learning.labelled import Labelled
from epochal.learning.preparation.gathering import clusters_of
from epochal.learning.preparation.periods import periods
from epochal.learning.preparation.problem import Problem
from epochal.learning.preparation.spreads import fit_spread
from epochal.model.conformal import Conformal, Intervals, Ranking, Sets, Spread

_RANKS = 50
"""Kept evenly, and as many again towards either end."""
_SLICES = 5
_MOST_ROWS, _MOST_CELLS, _MOST_UNNAMED = 5_000, 200_000, 200
_BEYOND_CHANCE = 3.0
_POWERS = [0.0, 0.25, 0.5, 0.75, 1.0]


def fit_conformal(
    problem: Problem, encoding: Encoding, rows: Labelled, estimates: NDArray[Any]
) -> Conformal:
    """It holds for that `encoding` alone: another numbers the inputs and categories otherwise."""
    if rows.classes:
        return Sets(_ranking(Sets.scores(estimates)[np.arange(rows.size), rows.targets]))
    trend = problem.trend
    floor = min(rows.targets.min(), problem.parts.train.targets.min()) >= 0
    floor = bool(floor and (not trend or trend.floor or trend.compound))
    powers = [1.0] if trend and trend.compound else _POWERS if floor else [0.0]
    values, errors = rows.read(encoding), rows.targets - estimates
    places = _places(problem, encoding, values.shape[1])
    most = int(np.clip(_MOST_CELLS // (len(places) + 1), _MOST_ROWS // 10, _MOST_ROWS))
    order = np.random.default_rng(0).permutation(rows.size)

    def spread_of(chosen: NDArray[np.bool_]) -> Spread:
        some = order[chosen[order]][:most]
        return fit_spread(estimates[some], values[some], errors[some], places, powers)

    # A spread would flatter the errors that it was fitted to, so each is scaled by another.
    spread, scaled = spread_of(np.ones(rows.size, bool)), np.empty(rows.size)
    usual, clusters = np.log(spread.of(estimates, values)), clusters_of(rows)
    slices = (order if clusters is None else np.unique(clusters, return_inverse=True)[1]) % _SLICES
    for own in (slices == each for each in np.unique(slices)):
        logs = np.log(spread_of(~own).of(estimates[own], values[own]))
        scaled[own] = errors[own] / np.exp(logs + np.mean(usual[own] - logs))
    if (stretches := periods(rows)) is not None:
        scaled = _with_wandering(scaled, stretches) * np.where(order % 2, 1, -1)
    return Intervals(_ranking(scaled), spread, floor)


def _with_wandering(errors: Floats, stretches: Indices) -> Floats:
    """A level that is off for whole periods may next be twice as far off, and either way."""
    if not (unit := np.abs(errors).max()):
        return errors
    levels = (np.bincount(stretches, errors / unit) / np.bincount(stretches))[stretches]
    by_chance = np.var(errors / unit - levels) * (stretches.max() + 1) / len(errors)
    lasting = max(0, 1 - _BEYOND_CHANCE * by_chance / (np.mean(levels**2) or 1))
    return np.asarray(errors + unit * lasting * levels)


def _places(problem: Problem, encoding: Encoding, width: int) -> dict[int | None, bool]:
    """Not the time, which later rows are beyond, nor scores that have seen the rows' targets."""
    places: dict[int | None, bool] = {} if problem.trend else {None: True}
    if not (variables := encoding.variables):
        return places | dict.fromkeys(range(width * (width <= _MOST_UNNAMED)), True)
    return places | {
        place: it.ordered
        for place, it in enumerate(variables)
        if not it.learned and (it.cyclic or it.column != problem.spec.time_column)
    }


def _ranking(scores: Floats) -> Ranking:
    rows = len(scores)
    ends = np.geomspace(1, rows, _RANKS)
    ranks = np.unique(np.rint([ends, np.linspace(1, rows, _RANKS), rows + 1 - ends]).astype(int))
    return Ranking(ranks.tolist(), np.sort(scores)[ranks - 1].tolist())
