"""A file's cells below its header, before they have types."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import polars as pl

from epochal.data.tables.reading.cells import as_text
from epochal.data.tables.reading.files.headers import Layout
from epochal.data.tables.reading.files.row_traits import Row
from epochal.data.tables.reading.files.totals import count_totals
from epochal.data.tables.reading.names import column_names
from epochal.data.tables.reading.numbers import EITHER_MARK
from epochal.errors import Invalid
from epochal.wording import listed, quoted

BATCH_CELLS = 100_000
_either_mark = re.compile(EITHER_MARK).match


@dataclass
class Grid:
    columns: dict[str, pl.Series]
    """Trimmed text, null where empty. Parquet's and JSON's columns of numbers stay numbers."""
    named: bool = True
    """Without a header, the names are column_1, column_2 and so on."""
    separator: str | None = None
    warnings: list[str] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)
    """The first columns, where the header is blank above them, as above a data frame's index."""
    booleans: list[str] = field(default_factory=list)
    """The columns that the file's format holds as such."""
    header: list[str] = field(default_factory=list)
    """The file's own names, where others have replaced them."""
    sheet: str | None = None
    floats: set[str] = field(default_factory=set)
    """The cells such as 1.234 that the file's format holds as numbers, among text."""

    @property
    def rows(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def as_numbers(self, cells: pl.Series) -> pl.Series:
        """To be read as numbers: one more digit keeps `floats` from passing for thousands."""
        if not self.floats or cells.dtype != pl.String:
            return cells
        return (cells + "0").zip_with(cells.is_in(list(self.floats)), cells)

    def drop_empty_end(self, least: int) -> None:
        """Drop the columns that separators at the ends of lines make, down to `least`."""
        for name in list(self.columns)[least:][::-1]:
            if self.named or self.columns[name].count():
                return
            del self.columns[name]


def cell_text(value: Any, floats: set[str]) -> str:
    """A workbook's or JSON's value as text. Adds to what will be the grid's `floats`."""
    text = as_text(value)
    if isinstance(value, float) and _either_mark(text):
        floats.add(text)
    return text


def columns_of(rows: Iterable[Row], width: int) -> list[pl.Series]:
    """Gather rows a batch at a time, since Python's strings take several times the memory."""
    rows = iter(rows)
    columns = [pl.Series(dtype=pl.String) for _ in range(width)]
    while batch := list(islice(rows, max(100, BATCH_CELLS // width))):
        for column, cells in zip(columns, zip(*batch, strict=True), strict=True):
            column.append(pl.Series(cells, dtype=pl.String))
    return columns


def named_grid(columns: Sequence[tuple[str, pl.Series | str]]) -> Grid:
    """For formats that name their columns. An unusable one says what it holds instead."""
    names = column_names(name for name, _ in columns)
    grid, unusable = Grid({}, unnamed=_unnamed(names, [name for name, _ in columns])), []
    for name, (_, cells) in zip(names, columns, strict=True):
        if isinstance(cells, pl.Series) and cells.dtype == pl.Boolean:
            grid.booleans.append(name)
            cells = cells.cast(pl.String)
        elif isinstance(cells, pl.Series) and cells.dtype == pl.String:
            binary = cells.str.contains("\0", literal=True).any()
            cells = "binary data" if binary else trimmed(cells)
        if isinstance(cells, str):
            unusable.append(f"Column {quoted(name)} holds {cells}")
        else:
            grid.columns[name] = cells
    if unusable and not grid.columns:
        raise Invalid(f"{unusable[0]}, and the file has no column of numbers, dates or text.")
    grid.warnings = [f"{problem}, and is left out." for problem in unusable]
    return grid


def make_grid(
    columns: list[pl.Series], layout: Layout, notes: list[Row], separator: str | None = None
) -> Grid:
    """Name trimmed `columns`, and drop what is no data. Each is replaced in turn, to free it."""
    header = [*(layout.header or []), *[""] * len(columns)]
    warnings = _skipped(layout.skipped, "titles or units")
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        warnings.append(f"Numbered the repeats of the column name {listed(repeated)}.")

    filled = pl.repeat(False, len(columns[0]), eager=True)
    for column in columns:
        if not filled.all():
            filled |= column.is_not_null()
    _keep(columns, filled)
    if (echoes := _header_echoes(columns, header)).any():
        warnings.append(f"Skipped {echoes.sum()} repeat(s) of the header among the rows.")
        _keep(columns, ~echoes)
    if count := count_totals(columns):
        totals = zip(*(column.tail(count) for column in columns), strict=True)
        warnings += _skipped(list(totals), "totals at the end")
        columns[:] = [column.head(-count) for column in columns]
    warnings += _skipped(notes, "notes at the end")

    # Without a header places are names, so an empty column keeps its place.
    kept = [i for i, cells in enumerate(columns) if header[i] or cells.count() or not layout.header]
    names = column_names(header[i] for i in kept)
    named = {name: columns[i] for name, i in zip(names, kept, strict=True)}
    columns.clear()
    unnamed = _unnamed(names, [header[i] for i in kept])
    return Grid(named, layout.header is not None, separator, warnings, unnamed)


def _unnamed(names: list[str], header: list[str]) -> list[str]:
    return names[: next((place for place, name in enumerate(header) if name), 0)]


def _skipped(rows: Sequence[Sequence[str | None]], what: str) -> list[str]:
    texts = [" ".join(filter(None, row)) for row in rows]
    return [f"Skipped {len(rows)} row(s) of {what}: {listed(texts)}."] if rows else []


def trimmed(cells: pl.Series) -> pl.Series:
    """Without spaces around each cell, and null where nothing else is there."""
    cells = cells.str.strip_chars()
    return cells.set(empty, None) if (empty := cells == "").any() else cells


def _keep(columns: list[pl.Series], rows: pl.Series) -> None:
    if not rows.all():
        for position, column in enumerate(columns):
            columns[position] = column.filter(rows)


def _header_echoes(columns: list[pl.Series], header: Row) -> pl.Series:
    """The rows that repeat the header, as joined files have."""
    echoes = pl.repeat(sum(map(bool, header)) > 1, len(columns[0]), eager=True)
    for column, name in zip(columns, header, strict=False):
        if name and echoes.any():
            echoes &= column.eq_missing(name)
    return echoes
