"""From a grid of cells to a table: each column's type and notation."""

import re

import polars as pl

from epochal.data.tables.dataset import Table
from epochal.data.tables.reading import series
from epochal.data.tables.reading.by_schema import unix_shown
from epochal.data.tables.reading.cells import SPREADSHEET_DAYS, as_missing
from epochal.data.tables.reading.columns.categories import category_notation, category_or_text
from epochal.data.tables.reading.columns.conventions import date_orders, decimal_marks
from epochal.data.tables.reading.columns.guessing import (
    Guess,
    guess_column,
    known_sample,
    labels_rows,
)
from epochal.data.tables.reading.columns.summary import describe
from epochal.data.tables.reading.dates import year_of
from epochal.data.tables.reading.files.grid import Grid
from epochal.data.tables.reading.names import match_names
from epochal.data.tables.reading.numbers import clock, is_number
from epochal.specs.dataset import ColumnType, DatasetInfo, Notation, ReadOptions
from epochal.wording import quoted

MOST_WARNINGS = 50
INDEX_NAME = re.compile(r"Unnamed: 0(?:\.\d)*|__index_level_\d__|row[._]?names|\.\.\.1")
DATE_NAME = re.compile(r"(?i:(?<![a-z])(?:date|datum|day))|Date")


def to_table(grid: Grid, options: ReadOptions) -> Table:
    """Type the grid's columns. The grid is emptied as they go, to bound memory."""
    columns, warnings = grid.columns, grid.warnings
    grid.drop_empty_end(len(options.columns or ()))
    if not grid.named and options.header is None:
        warnings.append(
            "The first row looks like data, so the columns are column_1, column_2 and so on. "
            "Name them with columns=a,b or, if that row is the header, set header=true."
        )
    chosen = match_names(list(options.types), columns, where="types: the file")
    forced = dict(zip(chosen, options.types.values(), strict=True))
    guesses = {}
    for name in columns:
        index = name in grid.unnamed or INDEX_NAME.fullmatch(name)
        if index and name not in forced and labels_rows(columns[name]):
            guesses[name] = Guess("text")
            warnings.append(
                f"Column {quoted(name)} only labels the rows, as a data frame's index does, so "
                "training leaves it out. If it holds data, set its type."
            )
        else:
            guesses[name], columns[name] = guess_column(
                name, columns[name], forced.get(name), warnings
            )
        if guesses[name].type == "number":
            columns[name] = grid.as_numbers(columns[name])

    def of_kind(kind: ColumnType) -> dict[str, pl.Series]:
        return {name: cells for name, cells in columns.items() if guesses[name].type == kind}

    doubts: dict[str, str] = {}
    notations = decimal_marks(of_kind("number"), options.decimal, grid.separator, warnings, doubts)
    notations |= date_orders(of_kind("date"), options.date_order, warnings, doubts)
    warnings[:0] = [f"{doubt} Until then, no job can train on it." for doubt in doubts.values()]
    writes_na = any(
        cells.dtype == pl.String and (cells == "NA").any()
        for name, cells in columns.items()
        if name in notations
    )
    typed, described = {}, []
    for name, guess in guesses.items():
        cells, kind = columns.pop(name), guess.type
        if name in doubts:
            typed[name] = cells = series.as_strings(cells)
            unread = describe(name, "text", cells, Notation())
            described.append(unread.model_copy(update={"type": kind, "doubt": doubts[name]}))
            continue
        if kind in ("number", "date"):
            notation = notations[name]
            notation.unit, notation.sign = guess.unit, guess.sign
            values = _quantities(name, cells, kind, notation, warnings)
        else:
            cells = series.as_strings(cells)
            notation = category_notation(name, cells, writes_na, name in forced, warnings)
            notation.boolean = name in grid.booleans
            values = series.read_categories(cells, notation)
        column = describe(name, kind, values, notation)
        notation.binary = column.integer and (column.summary["min"], column.summary["max"]) == (
            0,
            1,
        )
        if kind == "category" and name not in forced:
            characters = values.str.len_chars().cast(pl.Int64).sum()
            column.type = category_or_text(values.count(), column.distinct, int(characters))
        if guess.type == "text" and name not in forced:  # an index, whatever its words
            column.words = 0
        typed[name] = values.rechunk()
        described.append(column)
    if len(warnings) > MOST_WARNINGS:
        warnings[MOST_WARNINGS:] = [f"And {len(warnings) - MOST_WARNINGS} more warnings."]
    frame = pl.DataFrame(typed)
    info = DatasetInfo(
        kind="table",
        rows=len(frame),
        columns=described,
        options=options.given,
        header=grid.header,
        warnings=warnings,
    )
    return Table(info, frame)


def _quantities(
    name: str, cells: pl.Series, kind: ColumnType, notation: Notation, warnings: list[str]
) -> pl.Series:
    """Read a column, and note in `notation` what was learned."""
    if cells.dtype != pl.String and (kind == "date" or cells.cast(pl.Float64).is_infinite().any()):
        cells = series.as_strings(cells)
    elif cells.dtype != pl.String:
        return cells.cast(pl.Float64).fill_nan(None)
    seen = known_sample(cells)
    times = sum(clock(text) is not None for text in seen if ":" in text)
    notation.clock = kind == "number" and times * 2 > len(seen)
    if kind == "date":
        notation.unix = unix_shown(cells)
        some = pl.Series(seen[:: len(seen) // 20 + 1], dtype=pl.String)
        if len(dates := series.read_quantities(some, kind, notation).values.drop_nulls()):
            notation.year = int(year_of(dates.sort()[len(dates) // 2]))
    read = series.read_quantities(cells, kind, notation)
    if read.unreadable:
        strays = cells.is_in(list(read.unreadable))
        first, problem = next(iter(read.unreadable.items()))
        where = problem.at(strays.arg_true()[0], name, first, count := int(strays.sum()))
        if not read.values.count():
            raise where
        warnings.append(as_missing(where, count))
        notation.faults = sorted({problem.fault for problem in read.unreadable.values()})
    shares = (text for text in seen if "%" in text and is_number(text))
    if kind == "number" and (share := next(shares, None)):
        warnings.append(
            f"Column {quoted(name)} has percentages such as {quoted(share)}, read as fractions: "
            "50% is 0.5."
        )
    if kind == "number" and DATE_NAME.search(name) and all(map(SPREADSHEET_DAYS.fullmatch, seen)):
        warnings.append(
            f"Column {quoted(name)} may hold a spreadsheet's day numbers. "
            "If so, set its type to date."
        )
    return read.values
