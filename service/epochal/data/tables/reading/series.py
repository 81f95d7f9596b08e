"""Whole columns of cells. Polars takes the plain values; `cells` reads each other one once."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from epochal.data.tables.reading.cells import (
    MISSING,
    RESPELLED,
    Unreadable,
    as_text,
    read_category,
    read_quantity,
)
from epochal.data.tables.reading.dates import moment, readings
from epochal.data.tables.reading.numbers import EITHER_MARK, clock, marks_in
from epochal.specs.dataset import ColumnType, DateOrder, DecimalMark, Notation

SAMPLE = 400
FEW = 10
SIGNS = "$€£%"
ISO_TIME = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9]$"
DAY_AND_TIME = r"^([0-9./-]{6,10})[T ]([0-9:.]{4,18}(?: [AP]M)?)(?:Z|\+00:00)?$"


@dataclass(frozen=True)
class Quantities:
    values: pl.Series
    """Float64, null where a cell is missing or unreadable."""
    unreadable: dict[str, Unreadable]
    """In the order in which they first appear."""


def read_quantities(cells: pl.Series, kind: ColumnType, notation: Notation) -> Quantities:
    values = (_plain_times if kind == "date" else _plain_numbers)(cells, notation)
    if notation.markers:
        values = values.set(cells.is_in(notation.markers), None)
    unreadable = {}

    def read(text: str) -> float | None:
        try:
            return read_quantity(text, kind, notation)
        except Unreadable as problem:
            unreadable[text] = problem.with_traceback(None)
            return None

    if values.null_count() > cells.null_count():
        rest = (values.is_null() & cells.is_not_null()).arg_true()
        values = values.scatter(rest, _each_once(cells.gather(rest), read)).fill_nan(None)
    return Quantities(values, unreadable)


def _plain_numbers(cells: pl.Series, notation: Notation) -> pl.Series:
    if notation.unit:
        cells = without_unit(cells, notation.unit)
    decimal, group = (".", ",") if notation.decimal == "." else (",", ".")
    start = "".join(filter(None, cells.head(FEW).to_list()))
    if notation.thousands or any(sign in start for sign in SIGNS):
        signs = SIGNS
        if notation.unit or notation.sign:  # Any other sign is refused, cell by cell.
            signs = notation.sign if notation.sign in SIGNS else ""
        cells = _undressed(cells, decimal, group if notation.thousands else " ", signs)
    if decimal == ",":
        pointless = cells.set(cells.str.contains(".", literal=True), None)
        cells = pointless.str.replace(",", ".", literal=True)
    values = cells.cast(pl.Float64, strict=False)
    finite = math.isfinite(values.sum())
    return values if finite else values.set(~values.is_finite(), None)


def _undressed(cells: pl.Series, decimal: str, group: str, signs: str) -> pl.Series:
    """The commonest ways to write money and percentages, as plain numbers."""
    digits = f"(?:[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+|[0-9]+)(?:[{decimal}][0-9]+)?"
    before = f"[{money}]?" if (money := signs.replace("%", "")) else ""
    after = f"(?: ?[{signs}])?" if signs else ""
    usual = cells.str.contains(f"^-?{before}{digits}{after}$")
    bare = cells.str.replace_many({"%": "e-2"} | dict.fromkeys(f"$€£ {group}", ""))
    return bare.zip_with(usual, cells)


def without_unit(cells: pl.Series, unit: str) -> pl.Series:
    return cells.str.strip_suffix(unit).str.strip_chars_end()


def _plain_times(cells: pl.Series, notation: Notation) -> pl.Series:
    """Timestamps are mostly distinct, but their days and their times of day repeat."""
    if cells.head(FEW).str.contains(ISO_TIME).all() and cells.str.contains(ISO_TIME).all():
        written = cells.str.replace("T", " ", literal=True)
        times = written.str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False, cache=False)
        return times.dt.epoch("s").cast(pl.Float64)
    days, times = cells.str.extract_groups(DAY_AND_TIME).struct.unnest()
    seconds = _each_once(times, clock)
    midnights = _each_once(days, lambda day: moment(day, notation.date_order))
    return midnights + seconds.set(seconds > 86_400, None)


def _each_once(texts: pl.Series, read: Callable[[str], float | None]) -> pl.Series:
    distinct = texts.drop_nulls().unique(maintain_order=True)
    meanings = pl.Series([read(text) for text in distinct], dtype=pl.Float64)
    return texts.replace_strict(distinct, meanings, default=None, return_dtype=pl.Float64)


def read_categories(cells: pl.Series, notation: Notation) -> pl.Series:
    odd = cells
    if not notation.spellings:  # there may be millions
        markers = odd.is_in([*MISSING, *notation.markers])
        odd = odd.filter(markers | odd.str.contains(f"^(?:{RESPELLED})$"))
    odd = odd.unique().drop_nulls()
    changes = {text: read for text in odd if (read := read_category(text, notation)) != text}
    return cells.replace(changes) if changes else cells


def as_strings(cells: pl.Series) -> pl.Series:
    """`as_text` for a column. Polars spells only the least and the largest floats otherwise."""
    text = cells.cast(pl.String)
    if not cells.dtype.is_float():
        return text
    odd = cells.filter(~cells.abs().is_between(1e-4, 1e15)).unique()
    respelled = dict(zip(odd.cast(pl.String), map(as_text, odd), strict=True))
    return text.replace(respelled).str.strip_suffix(".0")


def sample(cells: pl.Series) -> list[str]:
    """Cells from all through the column, but no empty ones."""
    if cells.null_count() * 10 > len(cells):
        cells = cells.drop_nulls()
    if len(cells) > SAMPLE:
        cells = cells.gather(np.linspace(0, len(cells) - 1, SAMPLE, dtype=int))
    return list(filter(None, cells.to_list()))


def decimal_evidence(cells: pl.Series) -> tuple[set[DecimalMark], str | None]:
    """The decimal marks that some cells must have, and a cell that could have either."""
    marks, doubtful = marks_in(cells.head(FEW).to_list())
    if marks or len(cells) <= FEW:
        return marks, doubtful
    marked = cells.filter(cells.str.contains_any([".", ","]))
    if marked.is_empty():
        return marks, doubtful
    either = marked.str.contains(EITHER_MARK)
    return marks_in([*marked.filter(~either).head(SAMPLE), *marked.filter(either).head(FEW)])


def order_evidence(cells: pl.Series) -> tuple[dict[DateOrder, str], str | None]:
    """The date orders that fit best, and a cell that needs one. Neither, if no cell does.

    Where some cells must be day first and others month first, both orders come back, each with
    such a cell.
    """
    days = cells.str.extract(r"(?:^|\s)([0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2,4})(?:$|[\sT,])")
    fits: dict[DateOrder, str] | None = None
    certain: dict[DateOrder, str] = {}
    doubtful = None
    for text in days.drop_nulls().unique(maintain_order=True):
        if moment(text, None) is not None or not (meanings := readings(text)):
            continue
        fits = {order: text for order in meanings if fits is None or order in fits}
        if len(meanings) == 1:
            certain.setdefault(next(iter(meanings)), text)
        elif len(set(meanings.values())) > 1:
            doubtful = doubtful or text
    return fits or certain, doubtful
