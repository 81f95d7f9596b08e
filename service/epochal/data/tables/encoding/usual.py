"""Fitting what is usual for each column, which later rows are held against."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Columns, Floats
from epochal.data.tables.encoding.features import BLANK, YEAR, cells_of
from epochal.data.tables.encoding.fitted import TableEncoding
from epochal.data.tables.encoding.lookout import Usual
from epochal.data.tables.encoding.relevance import important

_SAMPLE = 5_000
_MOSTLY_THERE = 0.1
_YEARS = range(1900, 2100)
_LONGEST_TAIL = 10
_MANY_VALUES = 50


def fit_usual(
    encoding: TableEncoding, columns: Columns, scores: dict[str, Floats], signal: NDArray[Any]
) -> list[Usual]:
    """One for each of the encoding's inputs. `signal` is [rows, any], as in `relevance`."""
    rows = np.random.default_rng(0).choice(len(signal), min(_SAMPLE, len(signal)), replace=False)
    whole: dict[str, Any] = columns
    some = {item.name: whole[item.name][rows] for item in encoding.inputs}
    cells = cells_of(encoding.features, some, {name: it[:, rows] for name, it in scores.items()})
    ordered = [variable.ordered for variable in encoding.variables]
    matters = important(cells, ordered, signal[rows])
    mattering = {item.column for item, it in zip(encoding.features, matters, strict=True) if it}
    found = []
    for item, place in zip(encoding.inputs, encoding.places, strict=True):
        share = np.mean(np.isnan(cells[place]) if ordered[place] else cells[place] % 1 == BLANK)
        is_needed = item.name in mattering and share <= _MOSTLY_THERE
        is_quantity = ordered[place] and item.name not in scores
        span, limits = _reach(whole[item.name], item.type) if is_quantity else (None, None)
        found.append(Usual(span, limits, round(float(share), 3) if is_needed else 1.0))
    return found


def _reach(cells: Floats, kind: str) -> tuple[Any, Any]:
    """The span and the limits. Both are rounded, so as to give no row's value away."""
    # Each value counts once, or a column that is mostly 0 would seem to have no spread.
    values = np.unique(np.clip(cells[~np.isnan(cells)], -LARGEST, LARGEST))
    if len(values) < 2:
        return None, None
    least, low, middle, high, most = np.quantile(values, [0, 0.1, 0.5, 0.9, 1]).tolist()
    width = max(most - least, 1 / LARGEST)
    if kind == "date" or (least in _YEARS and most in _YEARS):  # Time goes on.
        margin = max(width, 10 * (YEAR if kind == "date" else 1))
        limits = least - margin, most + margin
    else:
        below = _margin(middle - least, middle - low)
        limits = least - below, most + _margin(most - middle, high - middle)
    step = 10.0 ** (math.floor(math.log10(width)) - 1)
    span, (floor, ceiling) = _outwards(least, most, step), _outwards(*limits, step)
    if kind == "number" and len(values) >= _MANY_VALUES and least >= middle / 10 > 0:
        # Such as salaries, which are never near 0 unless they are given in thousands.
        floor = max(floor, 10.0 ** round(math.log10(least) - 1))
        span = max(span[0], floor), span[1]
    return span, (floor, ceiling)


def _margin(to_end: float, to_shoulder: float) -> float:
    """Twice the way from the middle to the end. A long tail goes on further, so it gets more."""
    return 2 * to_end * min(max(to_end / (2 * to_shoulder or 1), 1), _LONGEST_TAIL)


def _outwards(low: float, high: float, step: float) -> tuple[float, float]:
    return min(math.floor(low / step) * step, low), max(math.ceil(high / step) * step, high)
