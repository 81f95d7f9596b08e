"""The two ways in which a table's column becomes inputs of the network.

Both are plain data. Each owns `width` neighbouring inputs, of which at most three are not zero.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from epochal.data.protocols import Columns, Floats

DAY = 86_400.0
WEEK = 7 * DAY
YEAR = 365.2425 * DAY
SCORE_BOUND = 3.0
UNSEEN = -1.0
BLANK = 0.5
"""Added to the slot of a missing category, which rare values may share. Encoding rounds it off."""


class Number(Struct, frozen=True, tag="number"):
    """A number, a date in Unix seconds, its place in the day, the week or the year, or a score.

    With a `period`, x is first replaced by (x - origin) mod period, which is never negative.

    | Input | Value | When x is missing |
    |---|---|---|
    | 0 | z / sqrt(1 + (z / SCORE_BOUND)²), where z = (x - centre) / scale, within ±1e6 | 0 |
    | 1 | 0 | `missing` |
    | 2 + i | `gain` at knot i, falling in a straight line to 0 at the knots beside it | 0 |

    Beyond the outer knots, x counts as the outer knot.
    """

    column: str
    centre: float
    scale: float
    knots: list[float]
    """Ascending: none, or two or more."""
    gain: float
    missing: float
    """1 if training rows had missing values. Else 0, as that input's weights were never trained."""
    period: float = 0.0
    origin: float = 0.0
    score: int | None = None
    """x is this one of the scores that the column's scorer gives."""

    def __post_init__(self) -> None:
        rising = len(self.knots) != 1 and all(a < b for a, b in itertools.pairwise(self.knots))
        gains = 0 <= self.gain <= 1 and self.missing in (0, 1)
        if not (rising and gains and self.scale > 0 and self.period >= 0):
            raise ValueError(f"{self.column!r} has no valid scale, gain, period or knots")

    @property
    def width(self) -> int:
        return 2 + len(self.knots)


class Category(Struct, frozen=True, dict=True, tag="category"):
    """One-hot: `values[i]` sets input `slots[i]` to `gain`. Rare values share an input.

    The empty string stands for a missing value. A value that is not listed sets nothing.
    In a column of numbers, such as ids, the values are those that `spelled` gives.
    """

    column: str
    values: list[str]
    """Commonest first."""
    slots: list[int]
    gain: float
    common: int | None = None
    """In a column of very many values, only this many slots are inputs. The rest set nothing."""

    def __post_init__(self) -> None:
        placed = len(self.values) == len(self.slots) and min(self.slots) >= 0
        if not (placed and 0 <= self.gain <= 1 and 0 <= self.width <= self.slot_count):
            raise ValueError(f"{self.column!r} has no valid slots or gain")

    @cached_property
    def slot_count(self) -> int:
        return max(self.slots) + 1

    @property
    def width(self) -> int:
        return self.slot_count if self.common is None else self.common

    @cached_property
    def _slot_of(self) -> dict[str | None, float]:
        slots: dict[str | None, float] = dict(zip(self.values, map(float, self.slots), strict=True))
        slots[None] = slots[""] = slots.get("", np.nan) + BLANK
        return slots

    def look_up(self, cells: Iterable[Any]) -> list[float]:
        """Each cell's slot: UNSEEN for a new value, NaN for a missing one that has no slot."""
        return list(map(self._slot_of.get, spelled(cells), itertools.repeat(UNSEEN)))


Feature = Number | Category


def cells_of(features: Sequence[Feature], columns: Columns, scores: Mapping[str, Floats]) -> Floats:
    """[features, rows]: numbers as they are, categories as their slots."""
    cells = np.empty((len(features), len(columns[features[0].column])))
    for index, feature in enumerate(features):
        column = columns[feature.column]
        if isinstance(feature, Category):
            cells[index] = feature.look_up(column)
        else:
            cells[index] = (
                column if feature.score is None else scores[feature.column][feature.score]
            )
    return cells


def spelled(cells: Iterable[Any]) -> Iterable[str | None]:
    """Cells as categories: 17.0 is "17", and NaN is None. Text stays as it is."""
    if not (isinstance(cells, np.ndarray) and cells.dtype.kind == "f"):
        return cells
    numbers, places = np.unique(cells + 0.0, return_inverse=True)  # -0.0 + 0.0 is 0.0
    texts = [None if np.isnan(number) else f"{number:.17g}" for number in numbers]
    return list(np.array(texts, object)[places])
