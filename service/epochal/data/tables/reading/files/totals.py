"""Last rows that sum up the rows above: totals, averages and the like, in any language."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from epochal.data.tables.reading.cells import MISSING_NUMBER
from epochal.data.tables.reading.files.row_traits import HEAD_ROWS, holds_values, is_word
from epochal.data.tables.reading.numbers import is_number, number
from epochal.data.tables.reading.series import decimal_evidence, read_quantities
from epochal.specs.dataset import DecimalMark, Notation

MOST_TOTALS = 8
MOST_COLUMNS = 30
# Where the numbers are too few to prove anything, such a label does.
LABEL = re.compile(
    r"(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|gesamt|合計|合计|итого|all|mean|average):?",
    re.IGNORECASE,
)


@dataclass
class _Column:
    cells: pl.Series
    first: list[str]
    last: list[str]

    def above(self, end: int) -> list[str]:
        """Cells of the first `end` rows, from both ends, since the rows may be sorted."""
        return self.first[:end] + (self.last[: end - len(self.cells)] if end > HEAD_ROWS else [])

    @cached_property
    def quantities(self) -> bool:
        return holds_values(self.first)

    @cached_property
    def readings(self) -> list[tuple[DecimalMark, NDArray[np.float64]]]:
        """Its numbers, by each decimal mark that it could have."""
        marks: list[DecimalMark] = [".", ","]
        shown, doubtful = decimal_evidence(self.cells)
        marks = [mark for mark in marks if mark in shown or (doubtful and not shown)] or ["."]
        notations = [Notation(decimal=mark, thousands=True) for mark in marks]
        return [
            (notation.decimal, read_quantities(self.cells, "number", notation).values.to_numpy())
            for notation in notations
        ]


@dataclass
class _Evidence:
    """What one row shows of the rows above it."""

    named: bool = False
    """It has a word that their column lacks."""
    odd: bool = False
    """That word stands among numbers or categories, or it has a gap where they have none."""
    worded: bool = False
    """The word is a usual label of totals."""
    addends: int = 0
    """The most numbers that one of its telling sums adds."""
    sums: int = 0
    figures: int = 0
    """Its numbers that are a sum, or another statistic."""
    rare: int = 0
    """Those of them that are no common value of their column."""
    misses: int = 0
    odds: float = 1
    """Roughly, against its averages being right by chance."""

    @property
    def possible(self) -> bool:
        return self.figures > self.misses or (self.figures > 0 and (self.odd or self.worded))

    @property
    def likely(self) -> bool:
        return self.named and not self.misses and (self.odd or self.odds > 200 or self.rare > 1)

    @property
    def certain(self) -> bool:
        """The less a row looks like the others, the less its numbers need to show."""
        if self.worded and (self.sums or (self.odds > 10 and not self.misses)):
            return True
        if self.odd:
            summed = self.addends > (3 if self.misses else 2 if self.sums == 1 else 1)
        elif self.sums > 1:
            summed = self.addends > 2 and self.sums > self.misses * (1 if self.named else 3)
        else:
            summed = self.addends > 4 and self.named and not self.misses
        odds = self.odds * (20 if self.odd else 1) if self.named else 0
        return summed or (odds > 4000 and not self.misses)


def count_totals(series: list[pl.Series]) -> int:
    """How many of the last rows hold statistics of the others."""
    rows = len(series[0])
    most = min(MOST_TOTALS, rows - 2)
    if most < 1:
        return 0
    columns = [
        _Column(cells, _texts(cells.head(min(HEAD_ROWS, rows - 1))), _texts(cells.tail(most + 2)))
        for cells in series[:MOST_COLUMNS]
    ]
    totals = 0
    for count in range(1, most + 1):
        cells = [column.last[-count] for column in columns]
        if _is_ordinary(cells, columns, rows - count):
            break
        found = [_weigh(columns, -back, rows - count) for back in range(count, 0, -1)]
        fitting = found[0].possible and all(row.possible or row.odd for row in found)
        # Sums hardly change for one more row, so that row must speak for itself.
        if fitting and any(row.certain for row in found) and (not totals or found[0].likely):
            totals = count
    return totals


def _texts(cells: pl.Series) -> list[str]:
    return [cell or "" for cell in cells.to_list()]


def _is_ordinary(cells: list[str], columns: list[_Column], end: int) -> bool:
    """Whether a row surely is data. This is quick, and settles most files."""
    if any(map(LABEL.fullmatch, cells)):
        return False
    plain, larger = True, 0
    for cell, column in zip(cells, columns, strict=True):
        above = column.above(end)
        if not is_number(cell):
            known = cell.lower() not in MISSING_NUMBER
            if known and len(set(above)) > 1 and (cell in above or not is_word(cell)):
                return True  # a category that the others have too, or a date
            plain = plain and cell in above
        elif _size(cell) > max(map(_size, above[:3])):
            larger += 1
        elif _size(cell):
            larger -= 1
    return plain and larger < 1


def _size(cell: str) -> float:
    return abs(number(cell, ".") or number(cell, ",") or 0)


def _weigh(columns: list[_Column], row: int, end: int) -> _Evidence:
    """Compare `row`, counted from the end, with the first `end` rows."""
    cells = [column.last[row] for column in columns]
    found = _Evidence()
    last_number = max((place for place, cell in enumerate(cells) if is_number(cell)), default=0)
    for place, (cell, column) in enumerate(zip(cells, columns, strict=True)):
        above = column.above(end)
        found.worded |= cell not in above and bool(LABEL.fullmatch(cell))
        if place > last_number:  # a label stands before its numbers
            continue
        if cell.lower() in MISSING_NUMBER:
            found.odd |= not any(other.lower() in MISSING_NUMBER for other in above)
        elif is_word(cell) and cell not in above:
            found.named = True
            found.odd |= column.quantities or len(above) >= max(6, 2 * len(set(above)))
    for cell, column in zip(cells, columns, strict=True):
        if found.misses > found.figures + 2:
            break
        if is_number(cell) and column.quantities and set(column.above(end)) != {cell}:
            _compare(cell, column, end, found)
    return found


def _compare(cell: str, column: _Column, end: int, found: _Evidence) -> None:
    for value, rounding, above in _meanings(cell, column, end):
        total, largest, spread = above.sum(), np.abs(above).max(), above.std()
        rare = len(above) > 3 and int(np.count_nonzero(above == value)) < 3
        # A total may be rounded further than it shows, or add numbers that were rounded later.
        loose = abs(total) > 3 * largest or found.odd or found.worded
        if value and abs(value - total) <= rounding + loose * 0.005 * abs(total):
            found.sums += 1
            if abs(total) > largest or spread > 500 * rounding:
                found.addends = max(found.addends, int(np.count_nonzero(above)))
        elif min(abs(value - above.mean()), abs(value - np.median(above))) <= rounding:
            found.odds *= max(1, min(spread, abs(value)) / rounding) if rare else 1
        else:
            others = (above.min(), above.max(), len(above), spread, above.std(ddof=1))
            if min(abs(value - other) for other in others) > rounding:
                continue
        found.figures += 1
        found.rare += rare
        return
    found.misses += 1


def _meanings(
    cell: str, column: _Column, end: int
) -> Iterator[tuple[float, float, NDArray[np.float64]]]:
    """The cell's value, half of its last digit's worth, and the numbers above it."""
    for mark, values in column.readings:
        above = values[:end][np.abs(values[:end]) < 1e150]  # not missing, and safe to square
        value = number(cell, mark)
        if value is not None and len(above) > 1:
            decimals = re.search(rf"[{mark}]([0-9]+)", cell)
            places = min(len(decimals[1]) if decimals else 0, 12) + 2 * ("%" in cell)
            yield value, max(0.51 * 10.0**-places, math.ulp(value) * 1000), above
