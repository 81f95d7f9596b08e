"""A stored table, read again from its original file for a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from epochal.data.protocols import ArraySchema, Columns, TableSchema
from epochal.data.tables.dataset import Table
from epochal.data.tables.encoding.features import DAY
from epochal.data.tables.file import Found, TableFile
from epochal.data.tables.reading.by_schema import Read
from epochal.data.tables.reading.cells import MISSING_NUMBER
from epochal.data.tables.reading.columns.summary import describe
from epochal.data.tables.reading.files.formats import read_grid
from epochal.data.tables.reading.files.grid import Grid
from epochal.data.tables.reading.names import match_names
from epochal.data.tables.reading.series import as_strings
from epochal.errors import Invalid
from epochal.limits import Limits
from epochal.specs.dataset import Column, ReadOptions
from epochal.wording import listed

# The file was within the limits when it was uploaded, and those may have changed since.
_NO_LIMITS = Limits(max_upload_bytes=2**62, max_columns=2**31)


class Original:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._own = {column.name: column for column in table.info.columns}
        self._options = ReadOptions.model_validate(table.info.options or {})
        self._file = TableFile(self._read_grid, self._options)
        self._found: Found | None = None
        self._read = Read({}, [], {})
        """As the latest model has read it."""

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]:
        self._found = found = self._file.find(schema)
        columns, warnings, _ = self._read = self._file.read(found)
        if self._table.original is None and (differing := self._read_differently(found)):
            warnings.append(
                f"This dataset was stored without its file, so its own reading of "
                f"{listed(differing)} holds, though the model's differs. Upload the file again."
            )
        return columns, warnings

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        return self._file.numbers(schema)

    def cells(self) -> pl.DataFrame:
        """All of them, as text."""
        columns = self._read_grid(self._options, ()).columns
        return pl.DataFrame({name: as_strings(cells) for name, cells in columns.items()})

    def shown(self, names: Sequence[str] | None) -> pl.DataFrame:
        if names is not None and not names:
            return pl.DataFrame()
        found = self._found or Found(self._read_grid(self._options, ()), {}, self._options)
        written = found.grid.columns
        names = list(written) if names is None else match_names(names, written, where="the dataset")
        return pl.DataFrame({name: self._shown(name, found) for name in names})

    def as_table(self, schema: TableSchema) -> tuple[Table, list[str]]:
        """The table, with the wanted columns as the model reads and names them."""
        read, warnings = self.columns(schema)
        table, found = self._table, self._found
        assert found
        frame, described = {}, []
        for name in found.grid.columns:
            if column := found.matched.get(name):
                frame[column.name] = values = _series(read[column.name], column)
                notation = self._read.notations.get(column.name, column.notation)
                described.append(describe(column.name, column.type, values, notation))
            elif (own := self._stored(name, found)) and name not in read:
                frame[name] = table.column(name)
                described.append(own)
        for column in found.absent:
            frame[column.name] = values = _series(read[column.name], column)
            described.append(describe(column.name, column.type, values, column.notation))
        facts = {"rows": found.grid.rows, "columns": described, "options": found.options.given}
        facts["header"] = found.grid.header if len(found.grid.header) == len(frame) else []
        info = table.info.model_copy(update=facts)
        return replace(table, info=info, frame=pl.DataFrame(frame)), warnings

    def _stored(self, name: str, found: Found) -> Column | None:
        """The upload's own reading of a column, if that was of the same rows."""
        other_sheet = found.grid.sheet and found.options.sheet != self._options.sheet
        same = found.grid.rows == len(self._table.frame) and not other_sheet
        return self._own.get(name) if same else None

    def _read_grid(self, options: ReadOptions, expected: Sequence[str]) -> Grid:
        table = self._table
        if table.original:
            grid = read_grid(table.original(), options, _NO_LIMITS, expected)
        else:
            cells = {name: _restored(table.column(name), self._own[name]) for name in self._own}
            return Grid({name: _as_cells(column) for name, column in cells.items()})
        if table.taken is not None:
            if grid.rows != table.info.rows:
                raise Invalid("The model finds other rows in the dataset's file than training did.")
            grid.columns = {name: cells[table.taken] for name, cells in grid.columns.items()}
        return grid

    def _read_differently(self, found: Found) -> list[str]:
        def reading(column: Column) -> Any:
            notation = column.notation
            return column.type, notation.decimal, notation.thousands, notation.markers

        matched = found.matched
        return [name for name in matched if reading(matched[name]) != reading(self._own[name])]

    def _shown(self, name: str, found: Found) -> pl.Series:
        """Numbers and dates as read, unless that would lose a cell. All else as written."""
        written = found.grid.columns[name]
        if column := found.matched.get(name):
            values = _series(self._read.columns[column.name], column)
        elif column := self._stored(name, found):
            values = self._table.column(name)
        else:
            return written
        if values.dtype != pl.Float64:
            return written
        unread = written.filter(values.is_null()).drop_nulls().cast(pl.String).str.to_lowercase()
        return _restored(values, column) if unread.is_in(list(MISSING_NUMBER)).all() else written


def _series(values: Any, column: Column) -> pl.Series:
    kind = pl.Float64 if column.type in ("number", "date") else pl.String
    return pl.Series("", values, kind, nan_to_null=True)


def _restored(values: pl.Series, column: Column) -> pl.Series:
    """In the form that users know: 17, not 17.0, and dates as dates."""
    if values.dtype != pl.Float64:
        return values
    if column.type == "date":
        moments = (values * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        return moments.dt.date() if (values % DAY == 0).all() else moments
    if column.notation.clock and values.is_between(0, DAY, closed="left").all():
        return (values * 1e9).round().cast(pl.Int64).cast(pl.Time)
    if ((values == values.round()) & (values.abs() < 2**53)).all():
        values = values.cast(pl.Int64)
    return values.cast(pl.String) + column.notation.unit if column.notation.unit else values


def _as_cells(values: pl.Series) -> pl.Series:
    return values.cast(pl.String) if values.dtype.is_temporal() else values
