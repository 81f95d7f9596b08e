"""Where a table starts among the first rows of a file, and whether it has a header."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from epochal.data.tables.reading.cells import MISSING, MISSING_NUMBER
from epochal.data.tables.reading.dates import readings
from epochal.data.tables.reading.names import loosely
from epochal.data.tables.reading.numbers import clock, is_number, number
from epochal.errors import Invalid
from epochal.specs.dataset import ReadOptions

HEAD_ROWS = 100
MOST_TITLES = 30
MOST_COLUMNS_SEEN = 200

Row = list[str]


@dataclass(frozen=True)
class Layout:
    skipped: list[Row]
    """Titles above the header, and units below it."""
    header: Row | None
    width: int

    @property
    def start(self) -> int:
        """How many rows that are not blank stand above the data."""
        return len(self.skipped) + (self.header is not None)


def find_layout(
    head: list[Row], options: ReadOptions, expected: Sequence[str] | None = None
) -> Layout:
    """Lay out `head`, the first rows that are not blank.

    At prediction, `expected` holds the names that a header may have. No warning can go back then,
    so a row is skipped only above a header.
    """
    if not head:
        raise Invalid("The file has no rows.")
    start, has_header = _named_row(head, expected or ()), True
    if start is None:
        start = 0 if options.header is False else _count_titles(head)
        has_header = options.header if options.header is not None else _has_header(head[start:])
        if expected and (len(head) == 1 or expected[0] == "column_1"):
            has_header = _heads_values(head[start:])
    if not has_header:
        start = start if expected is None else 0
        return Layout(head[:start], None, len(head[start]))
    header, *rows = head[start:]
    # Separators at the end of the header alone make no columns.
    width = max(reach(header), min(len(header), usual_width(rows or [header])))
    units = rows[:1] if expected is None and _starts_with_units(rows) else []
    return Layout(head[:start] + units, header, width)


def usual_width(rows: list[Row]) -> int:
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def reach(row: Row) -> int:
    """The length of `row` without the empty cells at its end."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_value(cell: str) -> bool:
    return is_number(cell) or clock(cell) is not None or bool(readings(cell))


def _is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_NUMBER and not _is_value(cell)


def _all_words(row: Row) -> bool:
    return not any(map(_is_value, row[:MOST_COLUMNS_SEEN])) and any(map(_is_word, row))


def _named_row(head: list[Row], expected: Sequence[str]) -> int | None:
    """The row that holds the most of the `expected` names, if they are more than chance."""
    if not expected:
        return None
    names = set(map(loosely, expected))
    best, most = None, 0
    for position, row in enumerate(head[:MOST_TITLES]):
        found = names.intersection(map(loosely, row))
        if len(found) > most and (len(found) * 2 > _filled(row) or _all_words(row)):
            best, most = position, len(found)
        if most * 2 > len(names):
            break
    return best


def _count_titles(head: list[Row]) -> int:
    width = usual_width(head)
    worded = [
        position
        for position, row in enumerate(head[:MOST_TITLES])
        if reach(row) <= width and _all_words(row)
    ]
    best = max(worded, key=lambda position: _filled(head[position]), default=0)
    filled = _filled(head[best])
    above = [_filled(row) for row in head[:best]]
    if filled > 1 and filled not in above:
        if all(count * 2 <= filled for count in above) and _has_header(head[best:]):
            return best
        if _heads_values(head[best:]):
            return best
    # No row of names stands out, so only lone phrases count as titles.
    for position, row in enumerate(head):
        if not (_filled(row) == 1 and _all_words(row) and (width > 2 or len(row) < width)):
            return position
    return 0


def _below(rows: list[Row], position: int) -> list[str]:
    cells = (row[position] for row in rows[1:] if position < len(row))
    return [cell for cell in cells if cell.lower() not in MISSING_NUMBER]


def _heads_values(rows: list[Row]) -> bool:
    """Whether the first row has words above columns of numbers or dates."""
    words, values = 0, []
    for position, cell in enumerate(rows[0][:MOST_COLUMNS_SEEN]):
        below = _below(rows, position)
        if cell not in below and sum(map(_is_value, below[:10])) > 0.7 * len(below[:10]):
            words += _is_word(cell)
            values += [number(cell, ".")] if _is_value(cell) else []
    # A word among many numbers is a stray, unless they rise as years or wavelengths do.
    rising = all(a is not None and b is not None and a < b for a, b in pairwise(values))
    return words * 4 > len(values) or (words > 0 and rising)


def _starts_with_units(rows: list[Row]) -> bool:
    if len(rows) < 3 or not _all_words(rows[0]) or not _heads_values(rows):
        return False
    words = [(i, cell) for i, cell in enumerate(rows[0][:MOST_COLUMNS_SEEN]) if _is_word(cell)]
    if any(cell in _below(rows, i) for i, cell in words):
        return False
    return sum(any(map(_is_value, _below(rows, i)[:1])) for i, _ in words) >= min(2, len(words))


def _has_header(rows: list[Row]) -> bool:
    first = rows[0][:MOST_COLUMNS_SEEN]
    if _heads_values(rows):
        return True
    if _all_words(first):
        if any(cell in MISSING for cell in first if cell):
            return False
        recurring = sum(cell in _below(rows, position) for position, cell in enumerate(first))
        return not recurring or (rows[0] in rows[1:] and recurring == len(set(first)) > 2)
    # Numbers are names where they count up: years, or the 0, 1, 2 of a data frame.
    numbers = [int(cell) for cell in first if cell.isdecimal() and len(cell) <= 4]
    if len(numbers) < 2 or len(numbers) < sum(map(_is_value, first)):
        return False
    if len(rows) < 2 or any(after != before + 1 for before, after in pairwise(numbers)):
        return False
    if 1900 <= numbers[0] <= 2100:
        return not any(str(numbers[0] + step) in row for row in rows[1:] for step in (-1, 0, 1))
    fractions = any("." in cell for cell in rows[1])
    return numbers[0] == 0 and (len(numbers) > 10 or (len(numbers) > 2 and fractions))
