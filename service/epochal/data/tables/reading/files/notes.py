"""Lines of prose below a table, such as its source and its footnotes."""

import re

from epochal.data.tables.reading.files.rows import Row, filled, holds_values, is_value, is_word

MOST_NOTES = 30
# A label and a colon, a footnote's mark, or a database's count of rows.
MARK = re.compile(
    r"[^\W\d][^:]{1,30}(?::(?:\s|$)|\uff1a)"
    r"|[*#†‡※¹²³]+\s*[^\W\d]|[(\[]?\w[)\]]\s|©|```"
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
        if not any(row := tail[position]):
            continue
        first = next(filter(None, row))
        if len(row) == width and filled(row) > 1 and not MARK.match(first):
            break
        # The rows that are surely above this one.
        above = [other for other in body[: body.index(row) if row in body else None] if any(other)]
        above = above or tail[:position]
        if _is_note(row, [other for other in above if len(other) >= width] or above, width):
            count = len(tail) - position
        elif len(row) == width and filled(row) > 1:
            break
    return count


def _is_note(row: Row, above: list[Row], width: int) -> bool:
    def column(place: int) -> list[str]:
        return [other[place] for other in above if place < len(other)]

    place, first = next((place, cell) for place, cell in enumerate(row) if cell)
    if not is_word(first) or first in column(place):
        return False
    if SOURCE.match(first):
        return not any(SOURCE.match(cell) for cell in column(place) if len(above[0]) == 1)
    # A full row with numbers in their places is data, whatever it starts with.
    numbers = sum(is_value(cell) and holds_values(column(i)) for i, cell in enumerate(row[:20]))
    if width == 1 or (numbers and len(row) >= width) or numbers > 1:
        return False
    marked = MARK.match(first) and not any(map(MARK.match, column(place)))
    if len(row) == width and filled(row) > 1:
        return bool(marked) and any(holds_values(column(i)) for i in range(min(width, 20)))
    words = len(" ".join(row).split())
    longest = max((len(cell.split()) for cell in column(place)), default=0)
    if len(row) > width:  # prose, or a row with a separator inside a value
        return bool(marked)
    lone = filled(row) == 1 and holds_values(column(place))
    return bool(marked) or words > longest + (0 if lone else max(1, filled(row)))
