"""CSV and its kin, from bytes to a grid of text cells."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import charset_normalizer
import numpy as np
import polars as pl

from epochal.data.tables.reading.cells import quoted
from epochal.data.tables.reading.grid import Grid, check_size, columns_of, make_grid
from epochal.data.tables.reading.layout import (
    HEAD_ROWS,
    Layout,
    Row,
    find_layout,
    reach,
    usual_width,
)
from epochal.data.tables.reading.numbers import is_number
from epochal.errors import Invalid
from epochal.limits import MB, Limits
from epochal.specs.dataset import ReadOptions

# In order of preference. A few accents cannot tell code pages apart, so others must be asked for.
ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
SEPARATORS = "\t;|,"  # a tie goes to the one that is less likely to be part of a value
HEAD_BYTES = 2 * MB
NOT_A_TABLE = "Epochal reads CSV, TSV, Parquet, xlsx and npz."

csv.field_size_limit(max(csv.field_size_limit(), 16 * MB))


def read_delimited(
    content: bytes, options: ReadOptions, limits: Limits, expected: Sequence[str] | None = None
) -> Grid:
    content, encoding = _as_utf8(content, options.encoding)
    if (nul := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, nul) + 1
        raise Invalid(
            f"Line {line} has a NUL byte: the file is damaged, or is not text, or needs "
            f"encoding=utf-16-le. {NOT_A_TABLE}"
        )
    if re.match(rb'\s*(\[\s*[{\[]|\{\s*"|<\?xml|<!(?i:doctype)|<html)', content):
        raise Invalid(f"The file is JSON, XML or HTML. {NOT_A_TABLE}")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not content.endswith(b"\n"):  # Polars checks an unfinished line less strictly
        content += b"\n"

    separator = options.separator or _find_separator(content)
    head = _head(content, separator)
    limits.check("max_columns", max((len(row) for _, row in head), default=0), "Columns")
    layout = find_layout([row for _, row in head], options, expected)
    lines_above = head[layout.start - 1][0] if layout.start else 0
    check_size(_count(content, "\n") - lines_above, layout.width, limits)

    columns = _split_quickly(content, separator, lines_above, layout.width)
    if columns is None:
        rows = islice(_records(content, separator), layout.start, None)
        columns = columns_of(_fitted(rows, layout, separator), layout.width)
    del content
    grid = make_grid(columns, layout, separator)
    if encoding == "cp1252" and not options.encoding:
        grid.warnings.append(
            "Read as Windows-1252. If letters look wrong, set the encoding option."
        )
    return grid


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    if encoding:
        try:
            content = content.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise Invalid(f"cannot read the file as {encoding}: {error}", "encoding") from None
    else:
        # Tables are full of symbols, so how little the text looks like prose must not count.
        matches = charset_normalizer.from_bytes(
            content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
        if match is None:
            raise Invalid(
                "The file is not text in UTF-8, UTF-16 or Windows-1252. If it has another "
                f"encoding, name it, as in encoding=cp1251. {NOT_A_TABLE}"
            )
        encoding = match.encoding
        if encoding != "utf_8":
            content = str(match).encode()
    return content.removeprefix(codecs.BOM_UTF8), encoding


def _records(content: bytes, separator: str) -> Iterator[tuple[int, Row]]:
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
                yield reader.line_num, row
            pending.clear()
    except csv.Error:
        raise Invalid(
            f"Line {reader.line_num - len(pending) + 1} opens a quote that is not closed at the "
            "end of a cell, or has a cell over 16 MB."
        ) from None


def _head(content: bytes, separator: str) -> list[tuple[int, Row]]:
    head, size = [], 0
    for line, row in islice(_records(content, separator), HEAD_ROWS):
        head.append((line, [cell.strip() for cell in row]))
        size += sum(map(len, row)) + len(row)
        if size > HEAD_BYTES:
            break
    return head


def _find_separator(content: bytes) -> str:
    """The separator that splits the first rows most evenly."""
    if hint := re.match(rb'"?sep=([\t;|,])"?\n', content):  # Excel's convention
        return hint[1].decode()

    def evenness(separator: str) -> float:
        if content.find(separator.encode(), 0, HEAD_BYTES) < 0:
            return 0
        try:
            rows = [row for _, row in _head(content, separator)]
        except Invalid:
            return 0
        if not rows or (width := usual_width(rows)) == 1:
            return 0
        if separator == " " and sum(map(is_number, rows[-1][:100])) < 2:
            return 0
        # A quote left inside a cell suggests that the split went through a quoted one.
        whole = sum(len(row) == width and '"' not in "".join(row) for row in rows)
        return (sum(len(row) == width for row in rows) + whole / 2) / len(rows)

    scores = {separator: evenness(separator) for separator in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else " " if evenness(" ") > 1.3 else ","


def _split_quickly(content: bytes, separator: str, skip: int, width: int) -> list[pl.Series] | None:
    """Split a regular file with Polars. None if a row is ragged or the quoting is loose."""
    mark = separator.encode()
    start = 0
    for _ in range(skip):
        start = content.find(b"\n", start) + 1 or len(content)
    if separator == " " or _loose(content, mark):
        return None
    schema = {f"column_{position + 1}": pl.String for position in range(width)}
    try:
        cells = pl.read_csv(
            content, has_header=False, separator=separator, skip_lines=skip, schema=schema
        )
    except (pl.exceptions.PolarsError, OSError):  # it takes a first cell such as x^2 for zlib
        return None
    if not cells[:, -1].has_nulls():
        return cells.get_columns()
    # Polars pads short rows. There were none if every separator is accounted for.
    rows = cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
    between = _count(content, separator, start)
    if content.find(b'"', start) >= 0:
        between -= sum(
            int(column.str.count_matches(separator, literal=True).sum()) for column in cells
        )
    if rows < len(cells):
        blank = re.compile(rb'\n((?:%b|"")+)(?=\n|\Z)' % re.escape(mark))
        between -= sum(line.count(mark) for line in blank.findall(content, max(start - 1, 0)))
    return cells.get_columns() if between == rows * (width - 1) else None


def _count(content: bytes, character: str, start: int = 0) -> int:
    """Unlike `bytes.count`, this lets other threads run."""
    codes = np.frombuffer(content, np.uint8)
    blocks = (codes[at : at + MB] for at in range(start, len(codes), MB))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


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
