"""Finding the cells that training had nothing like: to warn of them, and to count them."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numba import njit
from numpy.typing import NDArray

from epochal.data.protocols import Columns, Floats, Indices, Oddities, Variable
from epochal.data.tables.encoding.features import BLANK
from epochal.data.tables.reading.cells import as_text
from epochal.specs.dataset import Column
from epochal.wording import quoted

_SELDOM = 0.01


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
        self._places = np.array(places, np.intp)
        self._limits = np.array(
            [
                its.limits or (-np.inf, np.inf)
                if variables[place].ordered
                else (0, np.nan)  # as `_count` tells a category, whose slots start at 0
                for place, its in zip(places, usual, strict=True)
            ]
        )

    def inspect(
        self, cells: Floats, columns: Columns, warnings: list[str]
    ) -> tuple[list[str], Oddities]:
        """The reading's `warnings`, and at most one more for each column."""
        counts = np.empty((len(self._places), 3), np.intp)
        if not any(totals := _count(cells, self._places, self._limits, counts)):
            return warnings, _NONE
        found = list(warnings)
        for index, (missing, strange, row) in enumerate(counts.tolist()):
            column, usual = self._columns[index], self._usual[index]
            if strange:
                others = f" The column has {strange:,} such cells." * (strange > 1)
                cause = _strangeness(column, usual, columns[column.name][row])
                found.append(f"Row {row + 1}, column {quoted(column.name)}: {cause}{others}")
            elif missing == cells.shape[1] and usual.lacking**missing <= _SELDOM:
                name = f"olumn {quoted(column.name)}"
                if not any(name in warning for warning in warnings):  # It could not be read.
                    found.append(
                        f"C{name} is missing{' in every row' * (missing > 1)}. It matters, and "
                        "training seldom lacked it, so the prediction may be far off."
                    )
        return found, Oddities(*totals)


_NONE = Oddities()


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


@njit(cache=True, nogil=True)
def _count(
    cells: Floats, places: Indices, limits: Floats, counts: NDArray[np.intp]
) -> tuple[int, int, int]:
    """The `Oddities`, and each column's `counts`: missing cells, strange ones, the first such."""
    all_missing = unseen = far = 0
    for index, place in enumerate(places):
        low, high = limits[index, 0], limits[index, 1]
        is_category = np.isnan(high)
        missing = strange = first = 0
        for row in range(cells.shape[1]):
            x = cells[place, row]
            if x < low or x > high:
                first = first if strange else row
                strange += 1
            elif np.isnan(x) or (is_category and x - int(x) == BLANK):
                missing += 1
        counts[index, 0], counts[index, 1], counts[index, 2] = missing, strange, first
        all_missing += missing
        unseen += strange * is_category
        far += strange * (not is_category)
    return all_missing, unseen, far


def warm_up() -> None:
    """Compile the loop, or load it from the cache."""
    _count(np.zeros((1, 1)), np.zeros(1, np.intp), np.zeros((1, 2)), np.zeros((1, 3), np.intp))
