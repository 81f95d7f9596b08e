"""What can be said of a few rows of text, to tell data from what stands around it."""

from collections import Counter

from epochal.data.tables.reading.cells import MISSING_NUMBER
from epochal.data.tables.reading.dates import readings
from epochal.data.tables.reading.numbers import clock, is_number

HEAD_ROWS = 100
MOST_COLUMNS_SEEN = 200

Row = list[str]


def usual_width(rows: list[Row]) -> int:
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def reach(row: Row) -> int:
    """The length of `row` without the empty cells at its end."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def filled(row: Row) -> int:
    return len(row) - row.count("")


def is_value(cell: str) -> bool:
    return is_number(cell) or clock(cell) is not None or bool(readings(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_NUMBER and not is_value(cell)


def holds_values(cells: list[str]) -> bool:
    """Whether a column that starts with these cells is one of numbers or dates."""
    known = [cell for cell in cells if cell.lower() not in MISSING_NUMBER][:10]
    return sum(map(is_value, known)) > 0.7 * len(known)
