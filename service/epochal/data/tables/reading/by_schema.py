"""Cells, read by the types and notation that a model learned from. Every route ends here.

A cell that cannot be read is refused, unless the column had such a fault in training too. Then it
is missing, as it was there, with a warning.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from epochal.data.protocols import Cell, Columns, Floats, Indices
from epochal.data.tables.reading.cells import (
    Unreadable,
    as_missing,
    as_text,
    read_category,
    read_quantity,
)
from epochal.data.tables.reading.dates import unix_unit
from epochal.data.tables.reading.numbers import EITHER_MARK, marks_in
from epochal.specs.dataset import Column, ColumnType, DecimalMark, Notation, ReadOptions
from epochal.wording import quoted

if TYPE_CHECKING:
    import polars as pl

Cells: TypeAlias = "list[Any] | Floats | pl.Series"
"""Python's values; finite numbers or NaN that need no reading; or a column of a `Grid`."""

FEW_ROWS = 50
"""Up to here, the cost of each call to Polars outweighs its speed."""
NO_OPTIONS = ReadOptions()
_NUMERIC = {int, float, type(None)}
# Polars runs these too. They find cells whose meaning the other cells may settle.
_EITHER_ORDER = r"(?m)(?:^|\s)[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2}"
_LONG_NUMBER = r"(?m)^-?[0-9]{9,13}$"
_NO_FRACTION = re.compile(r"(?<=:[0-9]{2})\.0+\b")  # As a frame's times are spelled.


class LeftOut(list[Any]):
    """The cells of an optional column that some rows don't have. Theirs are None."""


class Quotable(dict[str, Any]):
    """`Columns` that still know how their cells were written."""

    def __init__(self, written: dict[str, Cells]) -> None:
        self.written = written


def quote(columns: Columns, row: int, name: str) -> Cell:
    """A cell as it was written, but a plain number as a number, and a missing value as None."""
    read = columns[name][row]
    written: Any = columns.written[name][row] if isinstance(columns, Quotable) else read
    if not isinstance(read, float):
        return None if read is None else str(written)
    if np.isnan(read):
        return None
    with suppress(ValueError):
        if float(written) == read:
            return int(read) if read.is_integer() and abs(read) < 2**53 else float(read)
    return _NO_FRACTION.sub("", str(written))


class Read(NamedTuple):
    columns: Columns
    warnings: list[str]
    notations: dict[str, Notation]
    """What the numbers and dates turned out to be written in, with their faults."""


def read_columns(
    found: Sequence[Cells],
    wanted: Sequence[Column],
    others: Iterable[Cells] = (),
    options: ReadOptions = NO_OPTIONS,
    separator: str | None = None,
) -> Read:
    """The `wanted` columns, and a warning for each that needs one. Given `options` hold.

    The rows' `others` are looked at only to confirm a decimal mark.
    """
    written: dict[str, Cells] = {}
    columns, warnings, notations = read = Read(Quotable(written), [], {})
    warnings += [
        f"The model uses the text of column {quoted(column.name)}, which was left out. "
        "It is read as missing, so send it for a better prediction."
        for cells, column in zip(found, wanted, strict=True)
        if isinstance(cells, LeftOut)
    ]
    found = [_as_texts(cells, column) for cells, column in zip(found, wanted, strict=True)]
    mark = options.decimal or _shown_mark(found, wanted, others, warnings)
    for cells, column in zip(found, wanted, strict=True):
        written[column.name] = cells
        if isinstance(cells, np.ndarray):
            columns[column.name] = cells
        elif column.type in ("category", "text"):
            columns[column.name] = _categories(cells, column.notation)
        else:
            notation = _notation(cells, column, options, mark)
            columns[column.name], unreadable = _quantities(cells, column.type, notation)
            if unreadable:
                forgiven = options.types.get(column.name) == column.type
                warnings.append(_set_aside(cells, column, unreadable, forgiven))
                faults = {*notation.faults, *(problem.fault for problem in unreadable.values())}
                notation = notation.model_copy(update={"faults": sorted(faults)})
            if not mark and column.type == "number" and notation.decimal == ",":
                warnings += _doubt_about_points(cells, column, separator)
            notations[column.name] = notation
    return read


def _as_texts(cells: Cells, column: Column) -> Cells:
    """Numbers where all are plain ones. Else text, but floats stay: their point is in no doubt."""
    is_number = column.type == "number"
    if isinstance(cells, np.ndarray):
        return cells
    if not isinstance(cells, list):
        from epochal.data.tables.reading.series import as_strings

        if is_number and cells.dtype.is_numeric():
            if not np.isinf(numbers := cells.cast(float).to_numpy()).any():
                return numbers
        elif len(cells) > FEW_ROWS:
            return as_strings(cells)
        cells = cells.to_list()
    if is_number and _NUMERIC.issuperset(map(type, cells)):
        with suppress(OverflowError):  # The slow way names the row.
            if np.inf not in cells and -np.inf not in cells:
                return np.array(cells, np.float64)
    texts: list[Any] = []
    try:
        for value in cells:
            if type(value) is str:
                texts.append(value.strip())
            elif is_number and isinstance(value, float | np.floating | Decimal):
                number = float(str(value))  # Through text, so that a 32-bit 0.1 is JSON's 0.1.
                texts.append(number if np.isfinite(number) else str(number))
            else:
                texts.append(as_text(value))
    except Unreadable as problem:
        raise problem.at(len(texts), column.name, value) from None
    return texts


def _categories(cells: "list[str] | pl.Series", notation: Notation) -> Any:
    if isinstance(cells, list):
        meanings = {text: read_category(text, notation) for text in set(cells)}
        return [meanings[text] for text in cells]
    from epochal.data.tables.reading.series import read_categories

    return read_categories(cells, notation)


def _quantities(
    cells: "list[Any] | pl.Series", kind: ColumnType, notation: Notation
) -> tuple[Floats, dict[str, Unreadable]]:
    if not isinstance(cells, list):
        from epochal.data.tables.reading.series import read_quantities

        read = read_quantities(cells, kind, notation)
        return read.values.to_numpy(), read.unreadable
    meanings, unreadable = dict.fromkeys(cells, np.nan), {}
    for cell in meanings:
        try:
            meanings[cell] = cell if type(cell) is float else read_quantity(cell, kind, notation)
        except Unreadable as problem:
            unreadable[cell] = problem.with_traceback(None)
    return np.array([meanings[cell] for cell in cells]), unreadable


def _set_aside(
    cells: "list[Any] | pl.Series",
    column: Column,
    unreadable: dict[str, Unreadable],
    forgiven: bool,
) -> str:
    """The warning that these cells are missing, unless one of them has to be refused."""
    tolerated = column.notation.tolerated
    refused = {text for text, problem in unreadable.items() if problem.fault not in tolerated}
    rows = _rows_with(cells, refused if refused and not forgiven else unreadable)
    first = cells[int(rows[0])]
    error = unreadable[first].at(rows[0], column.name, first, len(rows))
    if refused and not forgiven:
        raise error
    return as_missing(error, len(rows))


def _rows_with(cells: "list[Any] | pl.Series", texts: Collection[str]) -> Indices:
    if isinstance(cells, list):
        return np.flatnonzero([cell in texts for cell in cells])
    return cells.is_in(list(texts)).arg_true().to_numpy()


def _notation(cells: Cells, column: Column, options: ReadOptions, mark: Any) -> Notation:
    """Training's, but for what the user has given and what the cells themselves show."""
    changes: dict[str, Any] = {}
    if column.type == "number":
        if mark:
            changes = {"decimal": mark, "thousands": True}
    elif options.date_order:
        changes["date_order"] = options.date_order
    elif not column.notation.date_order and _matching(cells, _EITHER_ORDER, 1):
        from epochal.data.tables.reading.series import order_evidence

        if len(orders := order_evidence(_series(cells))[0]) == 1:
            changes["date_order"] = next(iter(orders))
    if column.type == "date" and (unix := unix_shown(cells)) != column.notation.unix:
        changes["unix"] = unix
    return column.notation.model_copy(update=changes) if changes else column.notation


def unix_shown(cells: Cells) -> Literal["s", "ms"] | None:
    return unix_unit(_matching(cells, _LONG_NUMBER, 1000))


def _shown_mark(
    found: Sequence[Cells], wanted: Sequence[Column], others: Iterable[Cells], warnings: list[str]
) -> Any:
    """The one decimal mark that the numbers show, if a cell such as 1.234 depends on it."""
    written = [
        (cells, column)
        for cells, column in zip(found, wanted, strict=True)
        if column.type == "number" and not isinstance(cells, np.ndarray)
    ]
    if not (doubtful := [column for cells, column in written if _matching(cells, EITHER_MARK, 1)]):
        return None
    shown = {
        (mark, column.notation.decimal)
        for cells, column in written
        if not column.notation.mixed
        for mark in _marks(cells)
    }
    if not shown:  # Columns that the model doesn't know may hold anything, so they only confirm.
        own = {column.notation.decimal for column in doubtful}
        texts = (cells for cells in others if not isinstance(cells, np.ndarray))
        beside = {mark for cells in texts for mark in _marks(cells)}
        return own.pop() if len(own) == 1 and beside == own else None
    if len(marks := {mark for mark, _ in shown}) != 1:
        return None
    mark = marks.pop()
    changed = [column.name for column in doubtful if column.notation.decimal != mark]
    if changed and shown == {(mark, mark)}:  # Training's columns differed in their marks too.
        return None
    warnings += [
        f"Column {quoted(name)} is read with the decimal mark {mark!r}, which these rows' other "
        "numbers show, though the training file had the other one."
        for name in changed
    ]
    return mark


def _marks(cells: Any) -> set[DecimalMark]:
    if isinstance(cells, list) and len(cells) == 1:
        return marks_in([cell for cell in cells if type(cell) is str])[0]
    from epochal.data.tables.reading.series import decimal_evidence

    return decimal_evidence(_series(cells))[0]


def _doubt_about_points(cells: Any, column: Column, separator: str | None) -> list[str]:
    """For a column of decimal commas, where nothing in the rows says what 1.234 is."""
    if not (texts := [text for text in _matching(cells, EITHER_MARK) if "." in text]):
        return []
    remedy = "If that is wrong, write it with a decimal comma or with no mark."
    if not column.notation.thousands:
        rows = _rows_with(cells, set(texts))
        doubt = Unreadable("is read with a decimal point, though training had decimal commas")
        return [f"{doubt.at(rows[0], column.name, texts[0], len(rows))} {remedy}"]
    where = f"In column {quoted(column.name)}, the point in {quoted(texts[0])}"
    note = f"{where} groups thousands as in training, though this file is separated by commas."
    return [f"{note} {remedy}"] if separator == "," else []


def _matching(cells: Any, pattern: str, most: int | None = None) -> list[str]:
    """The cells that hold the pattern, or the first of them."""
    if isinstance(cells, list):
        search = re.compile(pattern).search
        return [cell for cell in cells if type(cell) is str and search(cell)][:most]
    return list(cells.filter(cells.str.contains(pattern))[:most])


def _series(cells: Any) -> "pl.Series":
    import polars as pl

    if isinstance(cells, list):
        return pl.Series(
            [(cell or None) if type(cell) is str else None for cell in cells], dtype=pl.String
        )
    return cells if cells.dtype == pl.String else pl.Series(dtype=pl.String)
