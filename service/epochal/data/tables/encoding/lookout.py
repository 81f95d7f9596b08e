"""Finding the cells that training had nothing like: to warn of them, and to count them."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct
from numba import njit

from epochal.data.protocols import Columns, Floats, Oddities, Variable
from epochal.data.tables.encoding.features import BLANK
from epochal.data.tables.reading.cells import as_text
from epochal.specs.dataset import Column
from epochal.wording import quoted

_SELDOM = 0.01
_NONE = Oddities()


class Usual(Struct, frozen=True, omit_defaults=True):
    """What a column held in training. Under the defaults, no number and no gap is unusual."""

    span: tuple[float, float] | None = None
    """The least and the greatest value, rounded outwards."""
    limits: tuple[float, float] | None = None
    """Values beyond these are far outside it."""
    lacking: float = 1.0
    """The share of rows without a value, if the column matters and that share is small."""


class Lookout:
    def __init__(
        self,
        columns: Sequence[Column],
        usual: Sequence[Usual],
        places: list[int],
        variables: Sequence[Variable],
    ) -> None:
        self._columns, self._usual = columns, usual
        self._rules = np.array(
            [
                _rule(its, at, not variables[at].ordered)
                for its, at in zip(usual, places, strict=True)
            ]
        )

    def inspect(
        self, cells: Floats, columns: Columns, warnings: list[str]
    ) -> tuple[list[str], Oddities]:
        """The reading's `warnings`, and at most one more for each column."""
        missing, unseen, far, gaps = _scan(cells, self._rules)
        if unseen or far or gaps:
            warnings = [*warnings, *self._warnings(cells, columns, warnings)]
        return warnings, Oddities(missing, unseen, far) if missing or unseen or far else _NONE

    def _warnings(self, cells: Floats, columns: Columns, earlier: list[str]) -> Iterator[str]:
        everywhere = " in every row" * (cells.shape[1] > 1)
        for column, usual, rule in zip(self._columns, self._usual, self._rules, strict=True):
            _, strange, row, is_gap = _count(cells, rule)
            if strange:
                others = f" The column has {strange:,} such cells." * (strange > 1)
                cause = _strangeness(column, usual, columns[column.name][row])
                yield f"Row {row + 1}, column {quoted(column.name)}: {cause}{others}"
            # If its cells could not be read, that has been said.
            elif is_gap and not any(f"column {quoted(column.name)}" in text for text in earlier):
                yield (
                    f"Column {quoted(column.name)} is missing{everywhere}. "
                    "It matters, and training seldom lacked it, so the prediction may be far off."
                )


def _rule(usual: Usual, place: int, is_category: bool) -> tuple[float, ...]:
    """As `_count` takes it. A category's slots start at 0, and have no upper limit."""
    low, high = usual.limits or (0 if is_category else -np.inf, np.inf)
    return float(place), is_category, low, high, usual.lacking


def _strangeness(column: Column, usual: Usual, cell: str | float | None) -> str:
    if not (usual.span and isinstance(cell, float)):
        shown = quoted(as_text(cell) if isinstance(cell, float) else cell)
        return f"training never saw {shown}, so the prediction rests on the other columns."
    value, low, high = (written(number, column.type) for number in (cell, *usual.span))
    advice = "Check its unit." if column.type == "number" else "Check how it is written."
    return (
        f"{value} is far outside the training range, about {low} to {high}, "
        f"so the prediction is a guess. {advice}"
    )


def written(value: float, kind: str, digits: int = 10) -> str:
    """A number or a date, for a message."""
    if kind == "date" and abs(value) < 1e15:
        return str(np.datetime64(int(value), "s").astype("datetime64[D]"))
    return f"{float(f'{value:.{digits}g}'):,.10g}"


@njit(cache=True)
def _count(cells: Floats, rule: Floats) -> tuple[int, int, int, int]:
    """A column's missing cells, its strange ones, the first of those, and 1 for a telling gap."""
    place, is_category, low, high, lacking = rule
    missing = strange = first = 0
    for row, x in enumerate(cells[int(place)]):
        if x < low or x > high:
            first = first if strange else row
            strange += 1
        elif np.isnan(x) or (is_category and x - int(x) == BLANK):
            missing += 1
    return missing, strange, first, int(missing == cells.shape[1] and lacking**missing <= _SELDOM)


@njit(cache=True)  # For one row, giving up the GIL would take longer than this does.
def _scan(cells: Floats, rules: Floats) -> tuple[int, int, int, int]:
    """The `Oddities` of all columns, and their telling gaps."""
    missing = unseen = far = gaps = 0
    for rule in rules:
        its_missing, strange, _, is_gap = _count(cells, rule)
        missing, gaps = missing + its_missing, gaps + is_gap
        unseen, far = (unseen + strange, far) if rule[1] else (unseen, far + strange)
    return missing, unseen, far, gaps


def warm_up() -> None:
    """Compile the loops, or load them from the cache."""
    _scan(np.zeros((1, 1)), np.zeros((1, 5)))
    _count(np.zeros((1, 1)), np.zeros(5))
