"""Lines of prose below a table, such as its source and its footnotes."""

import re

from epochal.data.tables.reading.files.row_traits import (
    MOST_COLUMNS_SEEN,
    Row,
    filled,
    holds_values,
    is_value,
    is_word,
)

MOST_NOTES = 30
# A label and a colon, a footnote's mark, a rule, or a database's count of rows.
MARK = re.compile(
    r"[^\W\d][^:]{1,30}(?::(?:\s|$)|\uff1a)"
    r"|[*#†‡※¹²³]+\s*[^\W\d]|[(\[]?\w[)\]]\s|©|```|[-_=]{3}"
    r"|\(\d+ \w.*\)$"
)
SOURCE = re.compile(r"(?:sources?|notes?|quellen?|fuentes?|fonte|bron|källa) ?:", re.IGNORECASE)


def unmarked(rows: list[Row]) -> list[Row]:
    """Without the plainest notes, which would mislead about the shape of a short table."""
    widest = max(map(filled, rows), default=0)
    end = len(rows)
    for position in range(len(rows) - 1, 1, -1):
        if filled(rows[position]) >= widest:
            break
        if MARK.match(rows[position][0]) and filled(rows[position - 1]) > 1:
            end = position
    return rows[:end]


def count_notes(body: list[Row], tail: list[Row], width: int) -> int:
    """How many of the last rows are notes. `body` and `tail` are the first and last rows of data.

    Notes begin with a line that is surely one. Below it, any line that is no full row is one too.
    """
    count = 0
    for position in range(len(tail) - 1, max(0, len(tail) - MOST_NOTES - 1), -1):
        row = tail[position]
        above = body[: body.index(row)] if row in body else body
        whole = [other for other in above if len(other) >= width and filled(other) > 1]
        if _is_note(row, whole or above or tail[:position], width):
            count = len(tail) - position
        elif len(row) == width and (filled(row) > 1 or width == 1):
            break
    return count


def _is_note(row: Row, above: list[Row], width: int) -> bool:
    def column(place: int) -> list[str]:
        return [other[place] for other in above if place < len(other)]

    place, first = next((place, cell) for place, cell in enumerate(row) if cell)
    cells = column(place)
    if not is_word(first) or first in cells:
        return False
    marked = bool(MARK.match(first)) and not any(map(MARK.match, cells))
    if marked and SOURCE.match(first):
        return True
    # A row with numbers in their places is data, whatever it starts with.
    places = range(min(width, len(row), MOST_COLUMNS_SEEN))
    numbers = (i for i in places if is_value(row[i]) and holds_values(column(i)))
    if next(numbers, None) is not None and (len(row) >= width or next(numbers, None) is not None):
        return False
    longer = len(first.split()) - max((len(cell.split()) for cell in cells), default=0)
    if width == 1 or (len(row) >= width and filled(row) > 1):
        # It fills a row, so only its words where numbers belong can tell.
        misfit = any(is_word(row[i]) and holds_values(column(i)) for i in places)
        prose = longer > 0 and len(" ".join(row).split()) > filled(row) + 2
        return (marked and len(row) > width > 1) or (misfit and (marked or prose))
    # With all its separators it could be a long name whose other cells are missing.
    return marked or longer > (0 if holds_values(cells) else 1 if len(row) < width else 4)
