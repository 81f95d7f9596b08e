"""A stored table, read again from its original file for a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from epochal.data.protocols import ArraySchema, Columns, TableSchema
from epochal.data.tables.dataset import Table
from epochal.data.tables.encoding.features import DAY
from epochal.data.tables.file import TableFile
from epochal.data.tables.reading.cells import MISSING_NUMBER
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
        self._read: Columns = {}

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]:
        self._read, warnings = self._file.columns(schema)
        if self._table.original is None and (differing := self._read_differently()):
            warnings.append(
                f"This dataset was stored without its file, so its own reading of "
                f"{listed(differing)} holds, though the model's differs. Upload the file again."
            )
        return self._read, warnings

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        return self._file.numbers(schema)

    def cells(self) -> pl.DataFrame:
        """All of them, as text."""
        columns = self._read_grid(self._options, ()).columns
        return pl.DataFrame({name: as_strings(cells) for name, cells in columns.items()})

    def shown(self, names: Sequence[str] | None) -> pl.DataFrame:
        written = self._file.grid.columns
        names = list(written) if names is None else match_names(names, written, where="the dataset")
        return pl.DataFrame({name: self._shown(name, written[name]) for name in names})

    def as_table(self, schema: TableSchema) -> tuple[Table, list[str]]:
        """The table, with the wanted columns as the model reads and names them."""
        read, warnings = self.columns(schema)
        table, matched, rows = self._table, self._file.matched, self._file.grid.rows
        frame, described = {}, []
        for name in self._file.grid.columns:
            own = self._own.get(name) if rows == table.info.rows else None
            if column := matched.get(name):
                frame[column.name] = _series(read[column.name], column)
                facts: dict[str, Any] = {
                    "name": column.name,
                    "type": column.type,
                    "notation": column.notation,
                }
                facts |= {"missing": frame[column.name].null_count(), "doubt": None}
                described.append((own or column).model_copy(update=facts))
            elif own and name not in read:
                frame[name] = table.column(name)
                described.append(own)
        info = table.info.model_copy(update={"rows": rows, "columns": described})
        return replace(table, info=info, frame=pl.DataFrame(frame)), warnings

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

    def _read_differently(self) -> list[str]:
        def reading(column: Column) -> Any:
            notation = column.notation
            return column.type, notation.decimal, notation.thousands, notation.markers

        matched = self._file.matched
        return [name for name in matched if reading(matched[name]) != reading(self._own[name])]

    def _shown(self, name: str, written: pl.Series) -> pl.Series:
        """Numbers and dates as read, unless that would lose a cell. All else as written."""
        if column := self._file.matched.get(name):
            values = _series(self._read[column.name], column)
        elif (column := self._own.get(name)) and len(written) == len(self._table.frame):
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
