"""A table's file as a source of rows: a request's body, or a stored dataset's original."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from epochal.data.protocols import ArraySchema, Columns, TableSchema
from epochal.data.tables.reading.by_schema import NO_OPTIONS, LeftOut, Read, read_columns
from epochal.data.tables.reading.cells import Unreadable
from epochal.data.tables.reading.files.grid import Grid
from epochal.data.tables.reading.files.text import GUESSED_ENCODING
from epochal.data.tables.reading.names import loosely, match_names, match_present, names_by_position
from epochal.data.tables.reading.series import as_strings, decimal_evidence, read_quantities
from epochal.errors import Invalid
from epochal.specs.dataset import Column, Notation, ReadOptions
from epochal.wording import listed

GridReader = Callable[[ReadOptions, Sequence[str]], Grid]
"""Reads the file with these options. The names are those that its header may have."""


class Found(NamedTuple):
    """A file as one model lays it out."""

    grid: Grid
    matched: dict[str, Column]
    """The model's columns, by their names in the grid."""
    options: ReadOptions
    """Those that it had to be opened with."""
    absent: Sequence[Column] = ()
    """Optional columns of the model that it lacks."""


class TableFile:
    def __init__(self, read_grid: GridReader, options: ReadOptions = NO_OPTIONS) -> None:
        self._read_grid, self._options = read_grid, options

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]:
        return self.read(self.find(schema))[:2]

    def read(self, found: Found) -> Read:
        grid, matched, options, absent = found
        typed = options.types
        types = dict(zip(match_names(list(typed), grid.columns), typed.values(), strict=True))
        types = {column.name: types[name] for name, column in matched.items() if name in types}
        cells: list[Any] = [
            grid.as_numbers(grid.columns[name]) if column.type == "number" else grid.columns[name]
            for name, column in matched.items()
        ]
        options = options.model_copy(update={"types": types})
        separator = grid.separator if len(grid.columns) > 1 else None
        cells += [LeftOut([None] * grid.rows) for _ in absent]
        read = read_columns(
            cells, [*matched.values(), *absent], grid.columns.values(), options, separator
        )
        return read._replace(warnings=[*grid.warnings, *read.warnings])

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        grid = self._read_grid(self._options, ())
        grid.drop_empty_end(width := math.prod(schema.shape))
        if (count := len(grid.columns)) != width:
            takes = f"arrays of {width} numbers"
            raise Invalid(f"The table has {count} columns, and the model takes {takes}.")
        if all(column.dtype.is_numeric() for column in grid.columns.values()):
            return np.column_stack([*grid.columns.values()]), grid.warnings
        # One long column is quicker than hundreds of short ones.
        cells = pl.concat(as_strings(column).alias("") for column in grid.columns.values())
        cells = grid.as_numbers(cells)
        mark = self._options.decimal or ("," if decimal_evidence(cells)[0] == {","} else ".")
        read = read_quantities(cells, "number", Notation(decimal=mark, binary=True))
        if read.values.has_nulls():
            at = read.values.is_null().arg_true()[0]
            problem = read.unreadable.get(
                cells[at], Unreadable("is missing, and a number is needed")
            )
            raise problem.at(at % grid.rows, list(grid.columns)[at // grid.rows], cells[at] or "")
        return np.ascontiguousarray(read.values.to_numpy().reshape(width, -1).T), grid.warnings

    def find(self, schema: TableSchema) -> Found:
        """The file is read as it shows itself to be, and failing that as the training file was."""
        own = self._options
        trained = ReadOptions.model_validate({**schema.options, **own.given})
        if len(schema.wanted) == len(schema.optional) == 1 and not own.separator:
            # In a lone column of text, a semicolon is no separator.
            lone = self._retry(schema, own.model_copy(update={"separator": ","}))
            if lone and lone.grid.named and not (lone.grid.warnings or lone.grid.sheet):
                return lone
        try:
            found = self._lay_out(schema, own)
        except Invalid:
            if retried := self._retry(schema, trained):
                return retried
            raise
        if GUESSED_ENCODING in found.grid.warnings and trained.encoding:
            return (
                self._retry(schema, own.model_copy(update={"encoding": trained.encoding})) or found
            )
        if found.grid.sheet and loosely(trained.sheet or found.grid.sheet) != loosely(
            found.grid.sheet
        ):
            return self._retry(schema, own.model_copy(update={"sheet": trained.sheet})) or found
        return found

    def _retry(self, schema: TableSchema, options: ReadOptions) -> Found | None:
        try:
            return None if options.given == self._options.given else self._lay_out(schema, options)
        except Invalid:
            return None

    def _lay_out(self, schema: TableSchema, options: ReadOptions) -> Found:
        wanted, all_names = [column.name for column in schema.wanted], schema.names
        grid = self._read_grid(options, [*all_names, *schema.header])
        grid.drop_empty_end(len(all_names))
        own = list(grid.columns)
        names: Sequence[str] = own
        if not grid.named:
            where = "With no header, the table"
            names = names_by_position(len(own), schema, where)
        elif own == list(schema.header) or (schema.header and not set(own).issuperset(wanted)):
            renamed = dict(zip(schema.header, all_names, strict=True))
            names = [renamed.get(name, name) for name in own]
            if moved := [
                name for name in wanted if renamed.get(name, name) != name and name in own
            ]:
                grid.warnings.append(
                    f"The header is the training file's, so {listed(moved)} are renamed as they "
                    "were there. To mean the model's own names, put the columns in another order."
                )
        places = dict(zip(names, own, strict=True))
        found = match_present(wanted, schema.optional, places, all_names)
        matched = {places[found[it.name]]: it for it in schema.wanted if it.name in found}
        return Found(grid, matched, options, [it for it in schema.wanted if it.name not in found])
