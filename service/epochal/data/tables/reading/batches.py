"""Many rows at prediction: a CSV body, or another uploaded table."""

import io
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from epochal.data.protocols import Columns
from epochal.data.tables.dataset import Table
from epochal.data.tables.reading import series
from epochal.data.tables.reading.cells import Unreadable
from epochal.data.tables.reading.columns.table import as_strings
from epochal.data.tables.reading.dates import iso
from epochal.data.tables.reading.files.formats import read_grid
from epochal.data.tables.reading.files.grid import Grid
from epochal.data.tables.reading.names import match_names, names_by_position
from epochal.data.tables.reading.records import read_values
from epochal.errors import Invalid
from epochal.limits import Limits
from epochal.specs.dataset import Column, Notation, ReadOptions

# Up to here, the cost of each call to Polars outweighs its speed.
FEW_ROWS = 50


def columns_from_csv(
    body: bytes,
    wanted: Sequence[Column],
    all_names: Sequence[str],
    limits: Limits,
    target: str | None = None,
) -> Columns:
    names = [column.name for column in wanted]
    grid = _grid(body, limits, all_names or names)
    grid.drop_empty_end(len(all_names))
    given = grid.columns
    if not grid.named:
        order = names_by_position(len(given), names, all_names, target, "With no header, the CSV")
        given = dict(zip(order, given.values(), strict=True))
    found = [given[name] for name in match_names(names, given, all_names, "The CSV")]
    notations = _notations(found, wanted)
    if grid.rows <= FEW_ROWS:
        return {
            column.name: read_values(cells.to_list(), column.model_copy(update={"notation": own}))
            for cells, column, own in zip(found, wanted, notations, strict=True)
        }
    return {
        column.name: _read(cells, column, notation)
        for cells, column, notation in zip(found, wanted, notations, strict=True)
    }


def columns_from_table(table: Table, wanted: Sequence[Column]) -> Columns:
    own = {column.name: column for column in table.info.columns}
    found = match_names([column.name for column in wanted], own, where="The dataset")
    columns: Columns = {}
    for column, name in zip(wanted, found, strict=True):
        cells = table.frame[name]
        if own[name].type == column.type and cells.dtype == pl.Float64:
            columns[column.name] = cells.to_numpy()
            continue
        if own[name].type == "date":
            days = cells.drop_nulls().unique()
            cells = cells.replace_strict(days, list(map(iso, days)), return_dtype=pl.String)
        columns[column.name] = _read(as_strings(cells), column, column.notation)
    return columns


def array_from_csv(body: bytes, width: int, limits: Limits) -> NDArray[np.float64]:
    grid = _grid(body, limits)
    grid.drop_empty_end(width)
    columns, rows = grid.columns, grid.rows
    if len(columns) != width:
        raise Invalid(f"The CSV has {len(columns)} columns, and the model takes {width} numbers.")
    cells = pl.concat(columns.values())  # one long column is quicker than hundreds of short ones
    marks, _ = series.decimal_evidence(cells)
    notation = Notation(decimal="," if marks == {","} else ".")
    read = series.read_quantities(cells, "number", notation)
    if read.values.has_nulls():
        at = read.values.is_null().arg_true()[0]
        problem = read.unreadable.get(cells[at], Unreadable("is missing, and a number is needed"))
        raise problem.at(at % rows, list(columns)[at // rows], cells[at] or "")
    return np.ascontiguousarray(read.values.to_numpy().reshape(width, rows).T)


def _grid(body: bytes, limits: Limits, expected: Sequence[str] = ()) -> Grid:
    return read_grid(io.BytesIO(body), ReadOptions(), limits, expected, in_request=True)


def _notations(found: list[pl.Series], wanted: Sequence[Column]) -> list[Notation]:
    """The training table's notations, unless this file shows that it has others."""
    pairs = list(zip(found, wanted, strict=True))
    shown = [
        (mark, column.notation.decimal)
        for cells, column in pairs
        if column.type == "number"
        for mark in series.decimal_evidence(cells)[0]
    ]
    marks = {mark for mark, _ in shown}
    changed = len(marks) == 1 and any(mark != trained for mark, trained in shown)
    notations = []
    for cells, column in pairs:
        update: dict[str, object] = {}
        if column.type == "number" and (changed or marks == {column.notation.decimal}):
            update = {"decimal": next(iter(marks)), "thousands": True}
        elif column.type == "date" and not column.notation.date_order:
            fits, _ = series.order_evidence(cells)
            update = {"date_order": next(iter(fits))} if len(fits) == 1 else {}
        notations.append(column.notation.model_copy(update=update))
    return notations


def _read(cells: pl.Series, column: Column, notation: Notation) -> NDArray[np.float64] | pl.Series:
    if column.type in ("category", "text"):
        return series.read_categories(cells, notation)
    read = series.read_quantities(cells, column.type, notation)
    for text, problem in read.unreadable.items():
        raise problem.at((cells == text).arg_true()[0], column.name, text)
    return read.values.to_numpy()
