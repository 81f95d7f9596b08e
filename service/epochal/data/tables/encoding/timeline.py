"""The features of the column of time, in which later rows all lie beyond the training rows.

Within a few years, a season and a wandering level can stand in for each other, and a network given
both shares the credit out. Later rows pay for that. So each gets only the room that it has earned.
"""

from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Floats
from epochal.data.tables.encoding.features import DAY, WEEK, YEAR, Number
from epochal.data.tables.encoding.knots import place_knots
from epochal.data.tables.encoding.shifts import find_shifts

NO_SCORE = 1e300
"""A scale at which a number's standard score is always 0."""
_STEPS = {DAY: 24, WEEK: 7, YEAR: 52}
_SAMPLE = 50_000
_CALM = 5
"""A level that this many knots can follow does not wander."""
_BEND = 3.0
"""How many times more than chance a level may stray from a line, and still be straight."""
_MONTHS = 12
_STRETCHES = 60
_UNHEARD_OF = 3.0
"""In standard deviations."""
_STANDARD_ERRORS = 2.0


def along_time(features: list[Number], cells: Floats, signal: NDArray[Any]) -> list[Number]:
    """`features` are the column's own, then its cycles. `signal` is [rows, any].

    The first is left with knots alone: later rows get the latest level, not a guess at a slope.
    """
    level, *cycles = features
    order = np.argsort(cells, kind="stable")[: np.count_nonzero(~np.isnan(cells))]
    order = order[np.linspace(0, len(order) - 1, min(len(order), _SAMPLE)).round().astype(np.intp)]
    times, signal = np.clip(cells[order], -LARGEST, LARGEST), signal[order].astype(np.float64)
    if times[0] == times[-1]:
        return features
    knots, rest = _level(times, signal, cycles)
    yearly = bool(cycles) and cycles[-1].period == YEAR
    if yearly and len(knots) and not _repeats_yearly(times, rest):
        cycles.pop()
        knots, _ = _level(times, signal, cycles)
    if len(knots) and _swings_back(np.add(*_take_apart(times, signal, cycles))):
        knots = knots[:0]  # They would take the last swing for the level.
    knots = np.union1d(knots, times[[0, -1]])
    return [replace(level, scale=NO_SCORE, knots=knots.tolist()), *cycles]


def _level(times: Floats, signal: Floats, cycles: list[Number]) -> tuple[Floats, Floats]:
    """Its knots, with one on each side of a sudden shift; and the signal without those shifts."""
    knots = _level_knots(times, signal, cycles)
    if len(knots) > _CALM:
        return knots, signal
    ends = np.union1d(knots, times[[0, -1]])
    smooth = [np.interp(times, ends, one) for one in np.eye(len(ends))]
    seasons = [_places(times, cycle)[:, None] == range(_STEPS[cycle.period]) for cycle in cycles]
    starts, rest = find_shifts(times, signal, np.column_stack([*smooth, *seasons]))
    if not len(starts):
        return knots, signal
    return np.union1d(_level_knots(times, rest, cycles), times[[starts - 1, starts]]), rest


def _places(times: Floats, cycle: Number) -> Floats:
    return (times - cycle.origin) % cycle.period * _STEPS[cycle.period] // cycle.period


def _take_apart(times: Floats, signal: Floats, cycles: list[Number]) -> tuple[Floats, Floats]:
    """What the cycles and a line leave; and the line. They are fitted in turn, lest they mix."""
    age = (times - times.mean())[:, None] / np.ptp(times)
    rest, line = signal, np.zeros_like(signal)
    for _ in range(3):
        step = age * (age * rest).sum(axis=0) / (age**2).sum()
        rest, line = rest - step, line + step
        for cycle in cycles:
            _, means, of_row = _means(_places(times, cycle), rest)
            rest = rest - means[of_row]
    return rest, line


def _swings_back(level: Floats) -> bool:
    """Whether the past's mean has foretold the next fifth far better than its latest stretch.

    Not so if the very last stretch is off as none before was, which may be a shift.
    """
    _, means, _ = _means(np.arange(len(level)) * _STRETCHES // len(level), level)
    if len(means) < _STRETCHES:
        return False
    ahead, by_mean, by_latest = _STRETCHES // 5, 0.0, 0.0
    for end in range(ahead, _STRETCHES - ahead + 1):
        coming = means[end : end + ahead].mean(axis=0)
        by_mean += np.sum((coming - means[:end].mean(axis=0)) ** 2)
        by_latest += np.sum((coming - means[end - 1]) ** 2)
    offs = np.sum((means - np.median(means, axis=0)) ** 2, axis=1)
    return bool(by_mean < by_latest / 2 and offs[-1] < _UNHEARD_OF**2 * offs[:-ahead].mean())


def _level_knots(times: Floats, signal: Floats, cycles: list[Number]) -> Floats:
    rest, line = _take_apart(times, signal, cycles)
    knots = place_knots(times, rest + line)
    # Even a few knots can mimic a season, so a straight level gets none.
    _, means, of_row = _means(np.arange(len(times)) * _CALM // len(times), rest - rest.mean(axis=0))
    bends = np.sum(means[of_row] ** 2) > _BEND * _CALM * rest.var(axis=0).sum()
    return knots if bends or len(knots) > _CALM or not cycles else knots[:0]


def _repeats_yearly(times: Floats, signal: Floats) -> bool:
    """Whether the steps from month to month are like those of a year before."""
    months, means, _ = _means((times - times[0]) * _MONTHS // YEAR, signal)
    steps = np.diff(means, axis=0)
    steps -= steps.mean(axis=0)
    _, now, before = np.intersect1d(months[1:], months[1:] + _MONTHS, return_indices=True)
    ours, theirs = steps[now].ravel(), steps[before].ravel()
    sizes = np.linalg.norm(ours) * np.linalg.norm(theirs)
    return bool(ours @ theirs * np.sqrt(len(now)) > _STANDARD_ERRORS * sizes)


def _means(keys: NDArray[Any], signal: Floats) -> tuple[Floats, Floats, NDArray[np.intp]]:
    distinct, of_row, counts = np.unique(keys, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(of_row, column) for column in signal.T])
    return distinct, sums / counts[:, None], of_row
