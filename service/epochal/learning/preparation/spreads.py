"""Which rows a regression errs on most, learned from its errors on held-out rows.

Each round finds the value that the errors' size follows most clearly, and multiplies a step of it
in. It ends when no value stands out from chance, so even noise gives even widths.
"""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import chdtri

from epochal.data.protocols import LARGEST, Floats, Indices
from epochal.model.conformal import Factor, Spread

_FEWEST_ROWS = 40
_ROWS_A_BIN, _MOST_BINS, _MOST_CATEGORIES = 80, 12, 30
_MOST_ROUNDS, _MOST_RIVALS = 10, 16
_CHANCE = 0.05
"""That some value is taken in a round, where none matters."""
_WILD = 0.99
"""Errors beyond this quantile count as it, lest one row decide."""
_UNIT = 0.05
"""Of the mean estimate."""
_APART = 0.5
"""Of the median error. The served networks are others, and may swap estimates that are closer."""


class _Binned(NamedTuple):
    factor: Factor
    """With no effect yet."""
    cells: Floats
    bins: Indices
    """For each row: the place of its knot, or the one past the last."""


def fit_spread(
    estimates: Floats,
    values: NDArray[Any],
    errors: Floats,
    places: Mapping[int | None, bool],
    powers: list[float],
) -> Spread:
    """`places` are the values to try, each with whether it is ordered. The first power is usual."""
    unit = _UNIT * float(np.maximum(estimates, 0).mean()) if len(estimates) else 0
    rivals = [Spread(power, min(unit, LARGEST)) for power in powers] if unit > 0 else [Spread()]
    if len(errors) < _FEWEST_ROWS or not errors.any():
        return rivals[0]
    sizes = np.abs(errors) / np.abs(errors).max()

    def misfit(spread: Spread) -> float:
        """By a Laplace distribution. Another power than the usual one must earn its place."""
        own = spread.of(estimates, values)
        loss = np.log(own).sum() + len(own) * np.log(_tamed(sizes / own).mean())
        return float(loss) + 2 * (spread is not rivals[0])

    spread = min(rivals, key=misfit)
    sizes /= spread.of(estimates, values)
    apart = _APART * float(np.median(np.abs(errors)))
    binned = (
        _binned(place, ordered, estimates, apart)
        if place is None
        else _binned(place, ordered, values[:, place])
        for place, ordered in places.items()
    )
    return replace(spread, factors=_factors([each for each in binned if each], sizes))


def _tamed(sizes: Floats) -> Floats:
    rank = int(_WILD * (len(sizes) - 1))
    return np.asarray(np.minimum(sizes, np.partition(sizes, rank)[rank] or sizes.max()))


def _binned(
    place: int | None, ordered: bool, cells: NDArray[Any], apart: float = 0
) -> _Binned | None:
    cells = np.clip(cells.astype(np.float64), -LARGEST, LARGEST)
    known = np.sort(cells[~np.isnan(cells)])
    if not len(known):
        return None
    knots, counts = np.unique(known, return_counts=True)
    count = int(np.clip(len(known) // _ROWS_A_BIN, 3, _MOST_BINS))
    if not ordered:
        knots = np.sort(knots[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]])
    elif len(knots) > count:
        knots = np.unique(known[(2 * np.arange(count) + 1) * len(known) // (2 * count)])
    knots = np.unique([*accumulate(knots, lambda last, it: it if it - last > apart else last)])
    nearest = np.searchsorted((knots[:-1] + knots[1:]) / 2, cells)
    has_knot = ~np.isnan(cells) if ordered else knots[nearest] == cells
    factor = Factor(place, ordered, knots.tolist(), [0.0] * len(knots), 0.0)
    return _Binned(factor, cells, np.where(has_knot, nearest, len(knots)))


def _factors(rivals: list[_Binned], sizes: Floats) -> list[Factor]:
    found: dict[int | None, Factor] = {}
    chance = _CHANCE / max(len(rivals), 1)
    for _ in range(_MOST_ROUNDS if rivals else 0):
        ratios = _tamed(sizes)
        ratios /= ratios.mean()
        steps = sorted((_step(each, ratios, chance) for each in rivals), key=lambda it: -it[0])
        rivals = [each for _, _, each in steps[:_MOST_RIVALS]]
        evidence, logs, (factor, cells, _) = steps[0]
        if evidence <= 0:
            break
        sizes = sizes / np.exp(_raised(factor, logs).of(cells))
        found[factor.place] = _raised(found.get(factor.place, factor), logs)
    return [*found.values()]


def _step(binned: _Binned, ratios: Floats, chance: float) -> tuple[float, Floats, _Binned]:
    """How far the bins differ beyond chance, and their logarithms, shrunk by what chance gives."""
    size = len(binned.factor.knots) + 1
    rows, sums = (np.bincount(binned.bins, weights, size) for weights in (None, ratios))
    freedom = np.count_nonzero(rows) - 1
    between = float(np.sum((sums - rows) ** 2 / np.maximum(rows, 1))) / (ratios.var() + 1e-12)
    if not freedom or between <= freedom:
        return -np.inf, np.zeros(size), binned
    prior = 1 + len(ratios) / (between - freedom)
    return between - chdtri(freedom, chance), np.log((sums + prior) / (rows + prior)), binned


def _raised(factor: Factor, logs: Floats) -> Factor:
    *own, other = np.round(logs + np.array([*factor.logs, factor.other]), 4).tolist()
    return replace(factor, logs=own, other=other)
