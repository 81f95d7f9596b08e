"""Intervals and sets of labels that hold the truth for a chosen share of rows.

Both rest on the order of a model's errors on rows that it did not learn: a new row's error is as
likely to fall in any one of the gaps between them as in another.
"""

import math
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from epochal.data.protocols import LARGEST, Floats
from epochal.errors import Invalid
from epochal.model.decoding import Prediction
from epochal.wording import counted_rows

_MOST_LOG = 20.0


class Ranking(Struct, frozen=True):
    """The held-out rows' scores in rising order, at some `ranks`: from 1 to the number of rows."""

    ranks: list[int]
    scores: list[float]

    def __post_init__(self) -> None:
        ranks, scores = self.ranks, self.scores
        whole = len(ranks) == len(scores) and ranks[:1] == [1] and ranks[-1] < 2**53
        if not (whole and ranks == sorted(set(ranks)) and scores == sorted(scores)):
            raise ValueError("the held-out errors are out of order")

    @property
    def rows(self) -> int:
        return self.ranks[-1]

    def gaps(self, level: float) -> int:
        """How many of the gaps it takes to hold that share of new rows."""
        return max(1, math.ceil(level * (self.rows + 1) - 1e-9))

    def at(self, rank: int) -> float:
        return float(np.interp(rank, self.ranks, self.scores))


class _Conformal(Struct, frozen=True):
    errors: Ranking

    @property
    def _open_gaps(self) -> int:
        """Those beyond the first or last error, which have no end."""
        raise NotImplementedError

    def reaches(self, level: float) -> bool:
        return self.errors.gaps(level) <= self.errors.rows + 1 - self._open_gaps

    def check(self, level: float) -> None:
        if not self.reaches(level):
            rows = self.errors.rows
            most = math.floor(1e6 * (1 - self._open_gaps / (rows + 1))) / 1e6
            needed = math.ceil(self._open_gaps / (1 - level) - 1 - 1e-6)
            raise Invalid(
                f"{level} takes {needed:,} held-out rows, and this model had {counted_rows(rows)}, "
                f"which give at most {most:g}. Ask for less, or train on more rows.",
                "coverage",
            )


class Sets(_Conformal, frozen=True, tag="sets"):
    """A set holds the likeliest label, and each other one that is likely enough.

    An empty set would be sure to be wrong, and would fall to just the rows that are hardest.
    """

    @property
    def _open_gaps(self) -> int:
        return 1

    @staticmethod
    def scores(probabilities: NDArray[Any]) -> Floats:
        """[rows, classes]. The lower it is, the sooner the label enters the set."""
        scores = np.negative(probabilities, dtype=np.float64)
        scores[np.arange(len(scores)), probabilities.argmax(axis=1)] = -1
        return np.asarray(scores)

    def members(self, probabilities: NDArray[Any], level: float) -> NDArray[np.bool_]:
        return self.scores(probabilities) <= self.errors.at(self.errors.gaps(level))

    def add_to(self, plain: Prediction, estimates: Any, values: Any, level: float) -> Prediction:
        assert plain.classes
        rows, members = np.nonzero(self.members(estimates, level))
        order = np.lexsort((-estimates[rows, members], rows))
        labels = [plain.classes[index] for index in members[order].tolist()]
        ends = np.bincount(rows).cumsum().tolist()
        return plain._replace(sets=[labels[a:b] for a, b in zip([0, *ends], ends, strict=False)])


class Factor(Struct, frozen=True):
    """How errors grow with one of a row's values: their logarithm rises by `logs` at `knots`."""

    place: int | None
    """In a row of `Inputs.values`. None stands for the estimate."""
    ordered: bool
    """It runs straight from knot to knot. Otherwise knots are categories."""
    knots: list[float]
    logs: list[float]
    other: float
    """For a missing value, or any other category."""

    def __post_init__(self) -> None:
        if not (len(self.knots) == len(self.logs) > 0 and self.knots == sorted(self.knots)):
            raise ValueError("the knots of the intervals are out of order")

    def of(self, cells: NDArray[Any]) -> Floats:
        known = ~np.isnan(cells) if self.ordered else np.isin(cells, self.knots)
        return np.where(known, np.interp(cells, self.knots, self.logs), self.other)


class Spread(Struct, frozen=True):
    """The size of a row's error beside others': a `power` of its estimate, times `factors`."""

    power: float = 0.0
    unit: float = 1.0
    """Estimates under this count as about this."""
    factors: list[Factor] = []

    def __post_init__(self) -> None:
        if not (0 <= self.power <= 1 and 0 < self.unit <= LARGEST):
            raise ValueError("the spread of the intervals is out of range")

    def of(self, estimates: Floats, values: NDArray[Any]) -> Floats:
        logs = np.zeros(len(estimates))
        for factor in self.factors:
            logs += factor.of(estimates if factor.place is None else values[:, factor.place])
        level = (1 + np.maximum(estimates, 0) / self.unit) ** self.power
        return np.asarray(level * np.exp(np.clip(logs, -_MOST_LOG, _MOST_LOG)))


class Intervals(_Conformal, frozen=True, tag="intervals"):
    """The `errors` are the target less the estimate, over the row's `spread`."""

    spread: Spread
    floor: bool
    """No target is below zero."""

    @property
    def _open_gaps(self) -> int:
        return 2

    def fits(self, places: int) -> bool:
        return all(0 <= (factor.place or 0) < places for factor in self.spread.factors)

    def bounds(self, estimates: Floats, spreads: Floats, level: float) -> tuple[Floats, Floats]:
        """As many rows fall below as above, unless that would leave the estimate itself out."""
        errors = self.errors
        gaps, zero = errors.gaps(level), float(np.interp(0, errors.scores, errors.ranks))
        first = min(max((errors.rows + 1 - gaps) // 2, math.ceil(zero) - gaps), math.floor(zero))
        lower = estimates + spreads * min(errors.at(first), 0)
        upper = estimates + spreads * max(errors.at(first + gaps), 0)
        return (np.maximum(lower, 0), np.maximum(upper, 0)) if self.floor else (lower, upper)

    def add_to(self, plain: Prediction, estimates: Any, values: Any, level: float) -> Prediction:
        lower, upper = self.bounds(estimates, self.spread.of(estimates, values), level)
        return plain._replace(lower=lower.tolist(), upper=upper.tolist())


Conformal = Sets | Intervals
