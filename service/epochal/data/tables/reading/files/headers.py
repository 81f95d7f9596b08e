"""Where a table starts among the first rows of a file, and whether it has a header."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from epochal.data.tables.reading.cells import MISSING, MISSING_NUMBER
from epochal.data.tables.reading.files.notes import unmarked
from epochal.data.tables.reading.files.row_traits import (
    MOST_COLUMNS_SEEN,
    Row,
    filled,
    is_value,
    is_word,
    reach,
    usual_width,
)
from epochal.data.tables.reading.names import column_names, loosely
from epochal.data.tables.reading.numbers import number
from epochal.errors import Invalid
from epochal.specs.dataset import ReadOptions

MOST_TITLES = 30


@dataclass(frozen=True)
class Layout:
    start: int
    """How many rows that are not blank stand above the data."""
    skipped: list[Row]
    """Titles above the header, and units below it."""
    header: Row | None
    width: int


def find_layout(head: list[Row], options: ReadOptions, expected: Sequence[str]) -> Layout:
    """Lay out `head`, the first rows that are not blank. A header may have the `expected` names."""
    if not head:
        raise Invalid("The file has no rows.")
    head = unmarked(head)
    start, has_header = _named_row(head, expected), True
    if start is None or options.header is False:
        start = 0 if options.header is False else _count_titles(head)
        has_header = _has_header(head[start:])
        if expected and (len(head) == 1 or expected[0] == "column_1"):
            has_header = _heads_values(head[start:])
    titles, (header, *rows) = head[:start], head[start:]
    if not (has_header if options.header is None else options.header):
        return Layout(start, titles, None, len(header))
    # Separators at the end of the header alone make no columns.
    width = max(reach(header), min(len(header), usual_width(rows or [header])))
    units = [rows.pop(0)] if _starts_with_units(rows) else []
    start += 1 + len(units)
    single = header
    # A model that knows the names of one row alone keeps them.
    if not expected or not set(column_names(header)).issuperset(expected):
        if titles and _repeats(header) and (joined := _joined(titles[-1], header)):
            titles, header = titles[:-1], joined
        elif units and _heads_groups(header, units[0]) and (joined := _joined(header, units[0])):
            units, header = [], joined
    if header != single and len(rows) > 1 and _names_the_index(rows[0], header, rows[1]):
        start, header = start + 1, rows[0][: reach(rows[0])] + header[reach(rows[0]) :]
    return Layout(start, titles + units, header, width)


def _repeats(names: Row) -> bool:
    return len(set(names) - {""}) < filled(names)


def _heads_groups(header: Row, below: Row) -> bool:
    """Whether names in the header stand over several columns each, as merged cells do."""
    pairs = list(zip(header, below, strict=False))[1:]
    return _repeats(header) or any(name and not group for group, name in pairs)


def _names_the_index(row: Row, header: Row, next_row: Row) -> bool:
    """Under two rows of names, pandas gives the names of its index a row of their own."""
    unnamed = not any(header[: reach(row)])
    return unnamed and _all_words(row) and filled(next_row) > reach(row)


def _joined(groups: Row, names: Row) -> Row | None:
    """Two rows of names as one, such as `price min`, if that tells the columns apart."""
    if len(groups) != len(names) or filled(groups) < 2:
        return None
    spread = list(groups)
    for place in range(1, len(spread)):
        spread[place] = spread[place] or spread[place - 1]
    joined = [
        f"{group} {name}".strip() if name and name != group else own
        for group, own, name in zip(spread, groups, names, strict=True)
    ]
    return None if _repeats(joined) else joined


def _all_words(row: Row) -> bool:
    return not any(map(is_value, row[:MOST_COLUMNS_SEEN])) and any(map(is_word, row))


def _named_row(head: list[Row], expected: Sequence[str]) -> int | None:
    """The row that holds the most of the `expected` names, if they are more than chance."""
    if not expected:
        return None
    names = set(map(loosely, expected))
    best, most = None, 0
    for position, row in enumerate(head[:MOST_TITLES]):
        found = names.intersection(map(loosely, row))
        if len(found) > most and (len(found) * 2 > filled(row) or _all_words(row)):
            best, most = position, len(found)
        if most * 2 > len(names):
            break
    return best


def _count_titles(head: list[Row]) -> int:
    width = usual_width(head)
    worded = [
        position
        for position, row in enumerate(head[:MOST_TITLES])
        if reach(row) <= width and (_all_words(row) or heads_years(head[position:]))
    ]
    best = max(worded, key=lambda position: filled(head[position]), default=0)
    names = filled(head[best])
    above = [filled(row) for row in head[:best]]
    if names > 1 and names not in above:
        if all(count * 2 <= names for count in above) and _has_header(head[best:]):
            return best
        if _heads_values(head[best:]) or heads_years(head[best:]):
            return best
        if any(a == b != "" for a, b in zip(head[best - 1], head[best], strict=False)) and above:
            return best  # a cell that is merged over two rows of names
    # No row of names stands out, so only lone phrases count as titles.
    for position, row in enumerate(head):
        if not (filled(row) == 1 and _all_words(row) and (width > 2 or len(row) < width)):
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
        if cell not in below and sum(map(is_value, below[:10])) > 0.7 * len(below[:10]):
            words += is_word(cell)
            values += [number(cell, ".")] if is_value(cell) else []
    # A word among many numbers is a stray, unless they rise as years or wavelengths do.
    rising = all(a is not None and b is not None and a < b for a, b in pairwise(values))
    return words * 4 > len(values) or (words > 0 and rising)


def _starts_with_units(rows: list[Row]) -> bool:
    if len(rows) < 3 or not _all_words(rows[0]) or not _heads_values(rows):
        return False
    words = [(i, cell) for i, cell in enumerate(rows[0][:MOST_COLUMNS_SEEN]) if is_word(cell)]
    if any(cell in _below(rows, i) for i, cell in words):
        return False
    # One word alone may be a stray, unless it is bracketed or its column has the only numbers.
    places = range(min(len(rows[0]), MOST_COLUMNS_SEEN))
    valued = {i for i in places if any(map(is_value, _below(rows, i)[:1]))}
    if len(words) == 1:
        return words[0][1][0] in "([" or (valued == {words[0][0]} and len(places) > 1)
    return sum(i in valued for i, _ in words) > 1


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
    numbers = _counting(first)
    if len(rows) < 2 or numbers[:1] != [0]:
        return heads_years(rows)
    return len(numbers) > 10 or (len(numbers) > 2 and any("." in cell for cell in rows[1]))


def heads_years(rows: list[Row]) -> bool:
    years = _counting(rows[0][:MOST_COLUMNS_SEEN])
    if len(rows) < 2 or not years or not 1900 <= years[0] <= 2100:
        return False
    return not any(str(years[0] + step) in row for row in rows[1:] for step in (-1, 0, 1))


def _counting(row: Row) -> list[int]:
    """The row's values, if they are whole numbers in steps of 1, or years in steps of 5 or 10."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) <= 4]
    steps = {abs(after - before) for before, after in pairwise(numbers)}
    even = steps == {1} or (len(numbers) > 2 and numbers[0] > 0 and steps in ({5}, {10}))
    even = even and len(set(numbers)) == len(numbers)
    return numbers if even and len(numbers) >= sum(map(is_value, row)) else []
