"""A file's cells below its header, before they have types."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from epochal.data.tables.reading.cells import quoted
from epochal.data.tables.reading.layout import Layout, Row
from epochal.data.tables.reading.names import column_names, listed
from epochal.data.tables.reading.series import read_quantities
from epochal.errors import TooLarge
from epochal.limits import Limits
from epochal.specs.dataset import Notation

BATCH_CELLS = 100_000
TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|合計|合计|итого):?", re.I)


@dataclass
class Grid:
    columns: dict[str, pl.Series]
    named: bool = True
    separator: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def drop_empty_end(self, least: int) -> None:
        """Drop the columns that separators at the ends of lines make, down to `least`."""
        for name in list(self.columns)[least:][::-1]:
            if self.named or self.columns[name].count():
                return
            del self.columns[name]


def check_size(rows: int, columns: int, limits: Limits) -> None:
    limits.check("max_columns", columns, "Columns")
    what = f"Bytes of {rows:,} rows and {columns:,} columns in memory"
    limits.check("max_upload_bytes", rows * columns * 8, what, TooLarge)


def columns_of(rows: Iterable[Row], width: int) -> list[pl.Series]:
    """Gather rows a batch at a time, since Python's strings take several times the memory."""
    rows = iter(rows)
    columns = [pl.Series(dtype=pl.String) for _ in range(width)]
    while batch := list(islice(rows, max(100, BATCH_CELLS // width))):
        for column, cells in zip(columns, zip(*batch, strict=True), strict=True):
            column.append(pl.Series(cells, dtype=pl.String))
    return columns


def make_grid(columns: list[pl.Series], layout: Layout, separator: str | None = None) -> Grid:
    """Trim and name `columns`, and drop what is not data. Each is replaced in turn, to free it."""
    header = [*(layout.header or []), *[""] * len(columns)]
    warnings = []
    if layout.skipped:
        first = quoted(" ".join(filter(None, layout.skipped[0])))
        warnings.append(f"Skipped {len(layout.skipped)} row(s) of titles or units, from {first}.")
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        warnings.append(f"Numbered the repeats of the column name {listed(repeated)}.")

    filled = pl.repeat(False, len(columns[0]), eager=True)
    for position, column in enumerate(columns):
        columns[position] = column = trimmed(column)
        if not filled.all():
            filled |= column.is_not_null()
    _keep(columns, filled)
    if (echoes := _header_echoes(columns, header)).any():
        warnings.append(f"Skipped {echoes.sum()} repeat(s) of the header among the rows.")
        _keep(columns, ~echoes)
    if _ends_in_totals(columns):
        warnings.append("Skipped the last row, which holds totals.")
        columns[:] = [column.head(-1) for column in columns]

    # Without a header places are names, so an empty column keeps its place.
    kept = [i for i, cells in enumerate(columns) if header[i] or cells.count() or not layout.header]
    names = column_names(header[i] for i in kept)
    named = {name: columns[i] for name, i in zip(names, kept, strict=True)}
    columns.clear()
    return Grid(named, layout.header is not None, separator, warnings)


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


def _ends_in_totals(columns: list[pl.Series]) -> bool:
    """Whether the last row says so, and has the sum of a column to prove it."""
    if len(columns[0]) < 3:
        return False
    if not TOTAL.fullmatch(next(filter(None, (column[-1] for column in columns)))):
        return False
    for column in columns:
        for decimal in (".", ",") if re.search("[1-9]", column[-1] or "") else ():
            notation = Notation(decimal=decimal, thousands=True)
            values = read_quantities(column, "number", notation).values
            if values[-1] and math.isclose(values[-1], values.head(-1).sum(), rel_tol=1e-3):
                return True
    return False
