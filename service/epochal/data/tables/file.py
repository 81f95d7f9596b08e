"""A table's file as a source of rows: a request's body, or a stored dataset's original."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from epochal.data.protocols import ArraySchema, Columns, TableSchema
from epochal.data.tables.reading.by_schema import NO_OPTIONS, read_columns
from epochal.data.tables.reading.cells import Unreadable
from epochal.data.tables.reading.files.grid import Grid
from epochal.data.tables.reading.files.text import GUESSED_ENCODING
from epochal.data.tables.reading.names import match_names, names_by_position
from epochal.data.tables.reading.series import as_strings, decimal_evidence, read_quantities
from epochal.errors import Invalid
from epochal.specs.dataset import Column, Notation, ReadOptions

GridReader = Callable[[ReadOptions, Sequence[str]], Grid]
"""Reads the file with these options. The names are those that its header may have."""


class TableFile:
    def __init__(self, read_grid: GridReader, options: ReadOptions = NO_OPTIONS) -> None:
        self._read_grid, self._options = read_grid, options
        self.grid = Grid({})
        """As the latest model has read it."""
        self.matched: dict[str, Column] = {}
        """That model's columns, by their names in the grid."""

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]:
        self.grid, names = self._find(schema)
        self.matched = dict(zip(names, schema.wanted, strict=True))
        typed = self._options.types
        types = dict(zip(match_names(list(typed), self.grid.columns), typed.values(), strict=True))
        types = {column.name: types[name] for name, column in self.matched.items() if name in types}
        options = self._options.model_copy(update={"types": types})
        cells = [self.grid.columns[name] for name in names]
        columns, warnings = read_columns(cells, schema.wanted, options)
        return columns, [*self.grid.warnings, *warnings]

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        self.grid = grid = self._read_grid(self._options, ())
        grid.drop_empty_end(width := math.prod(schema.shape))
        if (count := len(grid.columns)) != width:
            raise Invalid(f"The table has {count} columns, and the model takes {width} numbers.")
        if all(column.dtype.is_numeric() for column in grid.columns.values()):
            return np.column_stack([*grid.columns.values()]), grid.warnings
        # One long column is quicker than hundreds of short ones.
        cells = pl.concat(as_strings(column).alias("") for column in grid.columns.values())
        mark = self._options.decimal or ("," if decimal_evidence(cells)[0] == {","} else ".")
        read = read_quantities(cells, "number", Notation(decimal=mark, binary=True))
        if read.values.has_nulls():
            at = read.values.is_null().arg_true()[0]
            problem = read.unreadable.get(
                cells[at], Unreadable("is missing, and a number is needed")
            )
            raise problem.at(at % grid.rows, list(grid.columns)[at // grid.rows], cells[at] or "")
        return np.ascontiguousarray(read.values.to_numpy().reshape(width, -1).T), grid.warnings

    def _find(self, schema: TableSchema) -> tuple[Grid, list[str]]:
        """The grid, and its name for each wanted column.

        The file is read as it shows itself to be, and failing that as the training file was.
        """
        own = self._options
        trained = ReadOptions.model_validate({**schema.options, **own.given})
        try:
            found = self._lay_out(schema, own)
        except Invalid:
            if retried := self._retry(schema, trained):
                return retried
            raise
        if GUESSED_ENCODING in found[0].warnings and trained.encoding:
            return (
                self._retry(schema, own.model_copy(update={"encoding": trained.encoding})) or found
            )
        return found

    def _retry(self, schema: TableSchema, options: ReadOptions) -> tuple[Grid, list[str]] | None:
        try:
            return None if options.given == self._options.given else self._lay_out(schema, options)
        except Invalid:
            return None

    def _lay_out(self, schema: TableSchema, options: ReadOptions) -> tuple[Grid, list[str]]:
        wanted, all_names = [column.name for column in schema.wanted], schema.names
        grid = self._read_grid(options, [*all_names, *schema.header])
        grid.drop_empty_end(len(all_names))
        own = list(grid.columns)
        names: Sequence[str] = own
        if not grid.named:
            where = "With no header, the table"
            names = names_by_position(len(own), wanted, all_names, schema.target, where)
        elif schema.header and not set(own).issuperset(wanted):
            renamed = dict(zip(schema.header, all_names, strict=True))
            names = [renamed.get(name, name) for name in own]
        places = dict(zip(names, own, strict=True))
        return grid, [places[name] for name in match_names(wanted, places, all_names)]
