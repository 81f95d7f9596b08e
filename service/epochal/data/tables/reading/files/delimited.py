"""CSV and its kin, from bytes to a grid of text cells."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl

from epochal.data.tables.reading.files.grid import Grid, columns_of, make_grid, trimmed
from epochal.data.tables.reading.files.headers import Layout, find_layout, heads_years
from epochal.data.tables.reading.files.notes import MOST_NOTES, count_notes, unmarked
from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.row_traits import (
    HEAD_ROWS,
    Row,
    is_value,
    reach,
    usual_width,
)
from epochal.data.tables.reading.files.text import count
from epochal.data.tables.reading.numbers import is_number
from epochal.errors import Invalid
from epochal.limits import MB
from epochal.specs.dataset import ReadOptions
from epochal.wording import quoted

SEPARATORS = "\t;|,"  # a tie goes to the one that is less likely to be part of a value
HEAD_BYTES = 2 * MB
PIECE_BYTES = 40 * MB
ROW = re.compile(rb'(?![\s,;|])(?:[^"\r\n]++|"[^"]*+")++')

csv.field_size_limit(max(csv.field_size_limit(), 16 * MB))


def read_delimited(
    text: io.BytesIO, options: ReadOptions, room: Room, expected: Sequence[str]
) -> Grid:
    with text:
        content = text.getvalue()
    if room.in_request:  # a line is no row if it is blank, or inside quotes
        room.check_rows(_count_rows(content, room.most_rows))
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n")
        content = content.replace(b"\r", b"\n")
    if not content.endswith(b"\n"):  # Polars checks an unfinished line less strictly
        content += b"\n"

    separator = options.separator or _find_separator(content)
    ends, head = _head(content, separator)
    room.check_cells(0, max(map(len, head), default=0))
    layout = find_layout(head, options, expected)
    lines_above = ends[layout.start - 1] if layout.start else 0
    room.check_cells(count(content, "\n") - lines_above, layout.width)

    start = _after_lines(content, 0, lines_above)
    end, notes = _notes(content, separator, start, head[layout.start :], layout.width)
    pieces = _pieces(content, start, end)
    del content
    columns, empty = _split(pieces, separator, layout, lines_above)
    grid = make_grid(columns, layout, notes, separator)
    if empty:
        grid.warnings.append(
            f"Skipped {empty} row(s) of separators alone. To keep such a row, write ? in it."
        )
    return grid


def _pieces(content: bytes, start: int, end: int) -> deque[bytes]:
    """Runs of whole rows, each to be freed once it is split. Quotes may hide where rows end."""
    size = len(content) if b'"' in content else PIECE_BYTES
    pieces: deque[bytes] = deque()
    while start < end:
        stop = min(end, _after_lines(content, start + size, 1))
        pieces.append(content[start:stop])
        start = stop
    return pieces


def _split(
    pieces: deque[bytes], separator: str, layout: Layout, line: int
) -> tuple[list[pl.Series], int]:
    """The columns, and how many rows of separators alone stand above other rows."""
    columns, empty = columns_of([], layout.width), 0
    while pieces:
        piece = pieces.popleft()
        parts = _split_quickly(piece, separator, layout.width)
        padded = parts is None or _padded(piece, separator)
        if separator != " " and (parts is None or all(part.has_nulls() for part in parts)):
            rows_end = len(piece if pieces else piece.rstrip(b"\n " + separator.encode()))
            separators = re.compile(rb"(?m)^(?:%b *)++\n" % re.escape(separator.encode()))
            empty += len(separators.findall(piece, 0, rows_end))
        if parts is None:
            rows = _fitted(_records(piece, separator, line), layout, separator)
            parts = columns_of(rows, layout.width)
        line += count(piece, "\n")
        del piece
        for column in reversed(columns):
            column.append(trimmed(parts.pop()) if padded else parts.pop())
    return columns, empty


def _count_rows(content: bytes, most: int) -> int:
    lines = max(count(content, "\n"), count(content, "\r"))
    return lines if lines <= most else sum(1 for _ in islice(ROW.finditer(content), most + 1))


def _after_lines(content: bytes, start: int, lines: int) -> int:
    for _ in range(lines):
        start = content.find(b"\n", start) + 1 or len(content)
    return start


def _records(content: bytes, separator: str, lines_above: int = 0) -> Iterator[tuple[int, Row]]:
    """Each row that is not blank, with the number of its last line."""
    pending: list[str] = []

    def lines() -> Iterator[str]:
        # The empty last line makes a quote that is left open span lines.
        for line in chain(io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="\n"), ["\n"]):
            pending.append(line.strip() + "\n" if separator == " " else line)
            yield pending[-1]

    split = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader = split(lines())
    try:
        for row in reader:
            if len(pending) > 1:  # loose quoting is forgiven, unless it could swallow rows
                next(split(pending, strict=True))
            if "".join(row).strip():
                yield lines_above + reader.line_num, row
            pending.clear()
    except csv.Error:
        raise Invalid(
            f"Line {lines_above + reader.line_num - len(pending) + 1} opens a quote that is not "
            "closed at the end of a cell, or has a cell over 16 MB."
        ) from None


def _head(content: bytes, separator: str) -> tuple[list[int], list[Row]]:
    """The first rows, and the number of each one's last line."""
    ends, head, size = [], [], 0
    for line, row in islice(_records(content, separator), HEAD_ROWS):
        ends.append(line)
        head.append([cell.strip() for cell in row])
        size += sum(map(len, row)) + len(row)
        if size > HEAD_BYTES:
            break
    if len(head) > 1:
        in_quotes = content.startswith(b'"', _after_lines(content, 0, ends[0]))
        if _omits_row_names(unmarked(head), separator, in_quotes):
            head[0].insert(0, "")
    return ends, head


def _omits_row_names(head: list[Row], separator: str, in_quotes: bool) -> bool:
    """Whether the header is one cell short because each row starts with a name, as R writes."""
    header, *rows = head
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    names = [row[0] for row in rows]
    if len(set(names)) < max(2, len(names)) or any(map(is_number, header)):
        return False
    if not all(header) or heads_years(rows):  # a title, above the real header
        return False
    if in_quotes and len(header) > 1:
        # A title can look the same, but then the row of names below it has no numbers.
        return any(map(is_value, rows[0])) or not any(map(is_value, rows[-1]))
    if separator == ",":  # the extra cell may come from a comma inside a value
        return False
    counted = names == [str(row) for row in range(1, len(rows) + 1)]
    measured = len(header) > 1 and not is_value(names[0]) and all(map(is_value, rows[0][1:]))
    return counted or measured


def _notes(
    content: bytes, separator: str, start: int, body: list[Row], width: int
) -> tuple[int, list[Row]]:
    """Where the rows that begin at `start` end, and the notes below them."""
    cut = max(start, len(content) - HEAD_BYTES)
    lines = content[cut:].rstrip(b"\n " + separator.encode()).rsplit(b"\n", 2 * MOST_NOTES)
    if cut > start or len(lines) > 2 * MOST_NOTES:
        cut += len(lines.pop(0)) + 1
    while lines and content.count(b'"', cut) % 2:  # the cut may be inside a quoted cell
        cut += len(lines.pop(0)) + 1
    try:
        tail = list(_records(content[cut : _after_lines(content, cut, len(lines))], separator))
    except Invalid:
        return len(content), []
    rows = [[cell.strip() for cell in row] for _, row in tail]
    if not (notes := count_notes(body, rows, width)):
        return len(content), []
    return _after_lines(content, cut, tail[-notes - 1][0]), rows[-notes:]


def _find_separator(content: bytes) -> str:
    """The separator that splits the first rows most evenly."""
    if hint := re.match(rb'"?sep=([\t;|,])"?\n', content):  # Excel's convention
        return hint[1].decode()

    def evenness(separator: str) -> float:
        if content.find(separator.encode(), 0, HEAD_BYTES) < 0:
            return 0
        try:
            rows = unmarked(_head(content, separator)[1])
        except Invalid:
            return 0
        if not rows or (width := usual_width(rows)) == 1:
            return 0
        numbers = max(sum(map(is_number, row[:100])) for row in (rows[-1], rows[len(rows) // 2]))
        if separator == " " and numbers < 2 and not re.match(rb'"[^"\n]*"[ \n]"', content):
            return 0
        # A quote left inside a cell suggests that the split went through a quoted one.
        whole = sum(len(row) == width and '"' not in "".join(row) for row in rows)
        return (sum(len(row) == width for row in rows) + whole / 2) / len(rows)

    scores = {separator: evenness(separator) for separator in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else " " if evenness(" ") > 1.3 else ","


def _split_quickly(content: bytes, separator: str, width: int) -> list[pl.Series] | None:
    """Split a regular file with Polars. None if a row is ragged or the quoting is loose."""
    mark = separator.encode()
    if separator == " " or _loose(content, mark):
        return None
    schema = {f"column_{position + 1}": pl.String for position in range(width)}
    try:
        cells = pl.read_csv(content, has_header=False, separator=separator, schema=schema)
    except (pl.exceptions.PolarsError, OSError):  # it takes a first cell such as x^2 for zlib
        return None
    if not cells[:, -1].has_nulls():
        return cells.get_columns()
    # Polars pads short rows. There were none if every separator is accounted for.
    rows = cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
    between = count(content, separator)
    if b'"' in content:
        between -= sum(
            int(column.str.count_matches(separator, literal=True).sum()) for column in cells
        )
    if rows < len(cells):
        blank = re.compile(rb'(?m)^(?:%b|"")+$' % re.escape(mark))
        between -= sum(line.count(mark) for line in blank.findall(content))
    return cells.get_columns() if between == rows * (width - 1) else None


def _padded(content: bytes, separator: str) -> bool:
    """Whether a cell could start or end with a space. Trimming them all takes far longer."""
    codes = np.frombuffer(content, np.int8)  # letters beyond ASCII are negative
    for at in range(0, len(codes), MB // 10):
        block = codes[at : at + MB // 10 + 1]
        edge = (block == ord(separator)) | (block == ord("\n"))
        space = (block <= ord(" ")) & ~edge
        if (space[1:] & edge[:-1]).any() or (space[:-1] & edge[1:]).any() or (space[0] and not at):
            return True
    return b'"' in content


def _loose(content: bytes, mark: bytes) -> bool:
    """Whether spaces come before an opening quote, which Polars would keep as text."""
    possible = b'"' in content and b' "' in content  # far quicker than the search
    return possible and bool(re.search(rb'(?:^|[\n%b]) +"' % re.escape(mark), content))


def _fitted(records: Iterable[tuple[int, Row]], layout: Layout, separator: str) -> Iterator[Row]:
    width = layout.width
    for line, row in records:
        if len(row) < width or (len(row) > width and reach(row) > width):
            remedy = (
                f"Put quotes around cells that hold {separator!r}"
                if len(row) > width
                else "Add its empty cells, or remove the line"
            )
            raise Invalid(
                f"Line {line} has {len(row)} cell(s) where the "
                f"{'header' if layout.header else 'first row'} has {width}: "
                f"{quoted(separator.join(row))}. {remedy}."
            )
        yield row[:width]
