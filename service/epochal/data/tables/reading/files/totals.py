"""Last rows that sum up the rows above, in any language. A lost row is worse than a kept total.

The rule is `_Row.is_total`.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from epochal.data.protocols import Floats
from epochal.data.tables.reading.cells import MISSING_NUMBER
from epochal.data.tables.reading.files.row_traits import HEAD_ROWS, holds_values, is_word
from epochal.data.tables.reading.numbers import clock, number, unit_of
from epochal.data.tables.reading.series import decimal_evidence, read_quantities
from epochal.specs.dataset import DecimalMark, Notation

MOST_TOTALS = 8
MOST_COMPARED = 30
ENOUGH_ROWS = 5
LABEL = re.compile(
    r"(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|gesamt|合計|合计|итого|all|mean|average):?",
    re.IGNORECASE,
)

Match = Literal["sum", "mean", "chance", "other", "none"]
"""What a number is to those above it. `chance` is a sum or mean with too few rows or digits to
prove anything, and `other` a statistic such as the least."""


@dataclass
class _Column:
    cells: pl.Series

    @cached_property
    def last(self) -> list[str]:
        return [cell or "" for cell in self.cells.tail(MOST_TOTALS + 2).to_list()]

    @cached_property
    def first(self) -> list[str]:
        return [cell or "" for cell in self.cells.head(HEAD_ROWS).to_list()]

    def above(self, end: int) -> list[str]:
        """Cells of the first `end` rows, from both ends, since the rows may be sorted."""
        return self.first[:end] + (self.last[: end - len(self.cells)] if end > HEAD_ROWS else [])

    @cached_property
    def readings(self) -> dict[DecimalMark, Floats]:
        """Its numbers, by each decimal mark that it could have."""
        unit = unit_of(next(filter(None, self.first), ""))
        shown, doubtful = decimal_evidence(self.cells.str.strip_suffix(unit).str.strip_chars_end())
        marks: list[DecimalMark] = sorted(shown) or ([".", ","] if doubtful else ["."])
        notations = [Notation(decimal=m, thousands=True, unit=unit, clock=True) for m in marks]
        return {
            notation.decimal: read_quantities(self.cells, "number", notation).values.to_numpy()
            for notation in notations
        }


class _Row:
    """The row `back` from the end, beside the first `end` rows."""

    def __init__(self, columns: list[_Column], back: int, end: int) -> None:
        self._end = end
        self._amounts: list[tuple[str, _Column]] = []
        self.usual_label = any(LABEL.fullmatch(column.last[-back]) for column in columns)
        self.label = self.gap = False
        self.odd = False
        """The label stands among categories or numbers, or the gap where there is no other."""
        self.data = False
        """It has a date, or a category that rows above have."""
        for column in columns:
            cell, above = column.last[-back], column.above(end)
            if set(above) == {cell}:
                continue
            if cell.lower() in MISSING_NUMBER:
                self.gap = True
                self.odd |= not any(other.lower() in MISSING_NUMBER for other in above)
            elif _amount(cell, ".") is not None or _amount(cell, ",") is not None:
                self._amounts.append((cell, column))
            elif cell in above or not is_word(cell):
                self.data = True
                if not self.usual_label:
                    return
            else:
                self.label = True
                self.usual_label |= holds_values(above)  # no row of data has a word there
                self.odd |= len(above) >= 2 * len(set(above))
        self.data &= not (self.usual_label and self.label)

    @property
    def ordinary(self) -> bool:
        """This settles most files without reading a whole column."""
        if self.data or self.label or self.gap:
            return self.data
        amounts = self._amounts[:MOST_COMPARED]
        larger = sum(_size(cell) > max(map(_size, c.above(self._end)[:3])) for cell, c in amounts)
        return larger < 2 or larger * 2 <= len(amounts)

    @cached_property
    def matches(self) -> list[Match]:
        found: list[Match] = []
        for cell, column in self._amounts[:MOST_COMPARED]:
            if 2 * found.count("none") > len(found) + 2:
                break
            found.append(_match(cell, column, self._end))
        return found

    @property
    def is_total(self) -> bool:
        count = self.matches.count
        sums, means, chances, misses = count("sum"), count("mean"), count("chance"), count("none")
        if self.usual_label and self.label and sums + means + chances > misses:
            return True
        if not (self.label or self.gap):
            return sums > max(1, 3 * misses)
        if sums:
            return sums + (self.odd or self.usual_label) > misses
        return self.label and not misses and means + self.odd > 1 and means > 0

    @property
    def is_statistic(self) -> bool:
        """Such as a minimum, which is skipped only above a total."""
        return self.label and len(self.matches) > 1 and "none" not in self.matches


def count_totals(series: list[pl.Series]) -> int:
    """How many of the last rows are a total, statistics above it, or tax and the like below it."""
    rows, columns, totals = len(series[0]), [_Column(cells) for cells in series], 0
    for count in range(1, min(MOST_TOTALS, rows - 2) + 1):
        if (first := _Row(columns, count, rows - count)).ordinary:
            break
        if not (first.is_total or first.is_statistic):
            continue
        block = [first, *(_Row(columns, back, rows - count) for back in range(1, count))]
        if any(row.is_total for row in block) and all(
            row.is_total or row.is_statistic or row.odd for row in block
        ):
            totals = count
    return totals


def _amount(cell: str, mark: DecimalMark) -> float | None:
    if (value := number(cell, mark)) is None and (value := clock(cell)) is None:
        return number(cell.removesuffix(unit_of(cell)).rstrip(), mark)
    return value


def _size(cell: str) -> float:
    return abs(_amount(cell, ".") or _amount(cell, ",") or 0)


def _match(cell: str, column: _Column, end: int) -> Match:
    for mark, values in column.readings.items():
        above = values[:end][np.abs(values[:end]) < 1e150]  # not missing, and safe to square
        if (value := _amount(cell, mark)) is None or len(above) < 2:
            continue
        decimals = re.search(rf"[{mark}]([0-9]+)", cell)
        places = min(len(decimals[1]) if decimals else 0, 12) + 2 * ("%" in cell)
        rounding = max(0.51 * 10.0**-places, math.ulp(value) * 1000)
        total, largest = above.sum(), np.abs(above).max()
        # A total may be rounded further than it shows, or add numbers that were rounded later.
        slack = 0.005 * abs(total) * (abs(total) > 3 * largest)
        if value and abs(value - total) <= rounding + slack:
            addends, digits = np.count_nonzero(above), len(re.sub(r"\D", "", cell).strip("0"))
            many = addends >= ENOUGH_ROWS and abs(total) > largest
            return "sum" if many or (addends > 1 and digits > 3) else "chance"
        if abs(value - above.mean()) <= rounding:
            precise = len(above) >= ENOUGH_ROWS and above.std() > 200 * rounding
            return "mean" if precise else "chance"
        others = above.min(), above.max(), np.median(above), len(above), above.std(ddof=1)
        if np.count_nonzero(above == value) < 3 and min(abs(value - x) for x in others) <= rounding:
            return "other"
    return "none"
