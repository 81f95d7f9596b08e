"""From a grid of cells to a table: each column's type and notation."""

import re

import polars as pl

from epochal.data.dataset import Table
from epochal.data.reading import series
from epochal.data.reading.cells import MISSING_NUMBER, RESPELLED, plain, quoted
from epochal.data.reading.conventions import date_orders, decimal_marks
from epochal.data.reading.dates import readings
from epochal.data.reading.layout import Grid
from epochal.data.reading.names import column_names, match_names
from epochal.data.reading.numbers import clock, is_number
from epochal.data.reading.summary import describe
from epochal.errors import Invalid
from epochal.specs.dataset import ColumnType, DatasetInfo, Notation, ReadOptions

MOST_STRAYS = 0.2
MOST_MARKERS = 20
MOST_SPELLINGS = 1_000
MOST_WARNINGS = 50
INFINITE = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)


def to_table(grid: Grid, options: ReadOptions) -> Table:
    """Type the grid's columns. The grid is emptied as they go, to bound memory."""
    columns, warnings = grid.columns, grid.warnings
    if not columns or not len(next(iter(columns.values()))):
        raise Invalid("The file has no rows of data. If its one row is data, set header=false.")
    _rename(grid, options)
    chosen = match_names(list(options.types), columns, where="types: the file")
    forced = dict(zip(chosen, options.types.values(), strict=True))
    kinds = {name: forced.get(name) or _guess(name, columns[name], warnings) for name in columns}

    def of_kind(kind: ColumnType) -> dict[str, pl.Series]:
        return {name: cells for name, cells in columns.items() if kinds[name] == kind}

    notations = decimal_marks(of_kind("number"), options.decimal, grid.separator, warnings)
    notations |= date_orders(of_kind("date"), options.date_order, warnings)
    writes_na = any(
        cells.dtype == pl.String and (cells == "NA").any()
        for name, cells in columns.items()
        if name in notations
    )
    typed, described = {}, []
    for name, kind in kinds.items():
        cells = columns.pop(name)
        if kind in ("number", "date"):
            notation = notations[name]
            values = _quantities(name, cells, kind, notation, warnings)
        else:
            cells = as_strings(cells)
            notation = _category_notation(cells, writes_na)
            values = series.read_categories(cells, notation)
            kind = forced.get(name) or _category_or_text(values)
        typed[name] = values.rechunk()
        described.append(describe(name, kind, values, notation))
    if len(warnings) > MOST_WARNINGS:
        warnings[MOST_WARNINGS:] = [f"And {len(warnings) - MOST_WARNINGS} more warnings."]
    frame = pl.DataFrame(typed)
    info = DatasetInfo(kind="table", rows=len(frame), columns=described, warnings=warnings)
    return Table(info, frame)


def as_strings(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def _rename(grid: Grid, options: ReadOptions) -> None:
    if options.columns is None:
        if not grid.named and options.header is None:
            grid.warnings.append(
                "The first row looks like data, so the columns are column_1, column_2 and so on. "
                "Name them with columns=a,b or, if that row is the header, set header=true."
            )
        return
    if len(options.columns) != len(grid.columns):
        message = f"{len(options.columns)} names for the file's {len(grid.columns)} columns."
        raise Invalid(message, "columns")
    if column_names(options.columns) != options.columns:
        raise Invalid("each name must be different, with no run of spaces.", "columns")
    cells = [grid.columns.pop(name) for name in list(grid.columns)]
    grid.columns.update(zip(options.columns, cells, strict=True))


def _guess(name: str, cells: pl.Series, warnings: list[str]) -> ColumnType:
    """Number, date or, for all else, category."""
    if cells.dtype != pl.String:
        exact = cells.dtype.is_float() or cells.cast(pl.Float64).abs().lt(2**53).all()
        return "number" if exact else "category"
    plain_numbers = cells.head(series.SAMPLE).cast(pl.Float64, strict=False)
    if len(cells) > series.SAMPLE or plain_numbers.has_nulls():
        seen = series.sample(cells)
    else:
        return "category" if _has_codes(cells) else "number"
    if not (seen := [text for text in seen if text.lower() not in MISSING_NUMBER]):
        known = cells.filter(~cells.str.to_lowercase().is_in(list(MISSING_NUMBER)))
        if not (seen := series.sample(known)):
            return "category"
    distinct = set(seen)
    numeric = {text for text in distinct if _is_numeric(text)}
    dated = {text for text in distinct - numeric if readings(text)}
    kind: ColumnType = "date" if len(dated) > len(numeric) else "number"
    fitting = dated if kind == "date" else numeric
    strays = [text for text in seen if text not in fitting]
    if len(strays) * 2 >= len(seen) or (kind == "number" and _has_codes(cells)):
        return "category"
    # Among a few numbers that repeat, a word that repeats is one more level: 1, 2, 3+.
    levels = len(fitting) <= min(10, len(seen) / 3) and len(strays) > max(1, len(seen) / 100)
    if len(strays) <= max(1, MOST_STRAYS * len(seen)) and not levels:
        return kind
    warnings.append(
        f"Column {quoted(name)} is mostly {kind}s, but has values such as {quoted(strays[0])}, "
        f"so it is read as categories. To read those values as missing, set its type to {kind}."
    )
    return "category"


def _is_numeric(text: str) -> bool:
    return is_number(text) or clock(text) is not None or bool(INFINITE.fullmatch(text))


def _has_codes(cells: pl.Series) -> bool:
    """Whether a number would lose something: a leading zero, or an id's last digits."""
    suspects = cells.filter(cells.str.contains(r"^(?:0[0-9]+|-?[0-9]{16,})$"))
    rounded = suspects.cast(pl.Float64).abs() >= 2**53
    return bool((suspects.str.starts_with("0") | rounded).any())


def _quantities(
    name: str, cells: pl.Series, kind: ColumnType, notation: Notation, warnings: list[str]
) -> pl.Series:
    """Read a column, and note in `notation` what was learned."""
    if cells.dtype != pl.String and (kind == "date" or cells.cast(pl.Float64).is_infinite().any()):
        cells = as_strings(cells)
    elif cells.dtype != pl.String:
        return cells.cast(pl.Float64).fill_nan(None)
    seen = series.sample(cells)
    notation.clock = kind == "number" and sum(clock(text) is not None for text in seen) * 2 > len(
        [text for text in seen if text.lower() not in MISSING_NUMBER]
    )
    read = series.read_quantities(cells, kind, notation)
    if read.unreadable:
        strays = cells.is_in(list(read.unreadable))
        first, problem = next(iter(read.unreadable.items()))
        where = problem.at(strays.arg_true()[0], name, first)
        if not read.values.count():
            raise where
        warnings.append(f"{where} {strays.sum():,} such value(s) are read as missing.")
        notation.markers = [text for text in read.unreadable if len(text) <= 80][:MOST_MARKERS]
    if kind == "number" and (share := next((text for text in seen if "%" in text), None)):
        warnings.append(
            f"Column {quoted(name)} has percentages such as {quoted(share)}, read as fractions: "
            "50% is 0.5."
        )
    return read.values


def _category_notation(cells: pl.Series, writes_na: bool) -> Notation:
    counts = cells.drop_nulls().rename("text").value_counts()
    texts = counts["text"]
    # In a file whose numbers use NA for missing it is missing here too, unless among EU and US.
    codes = texts.str.contains(r"^(?:[A-Z]{2,3}|APAC|EMEA|LATAM)$") & (texts != "NA")
    markers = ["NA"] if writes_na and (texts == "NA").any() and not codes.any() else []
    respelled = texts.filter(texts.str.contains(f"^(?:{RESPELLED})$"))
    spellings: dict[str, str] = {}
    if 0 < len(respelled) <= MOST_SPELLINGS:
        related = counts.filter(texts.is_in([*respelled, *map(plain, respelled)]))
        for text in related.sort(["count", "text"], descending=[True, False])["text"]:
            key = plain(text)
            if spellings.setdefault(key, text) != text and "." in key:
                spellings[text] = text  # versions 1.1 and 1.10 are not the same
    return Notation(markers=markers, spellings=spellings)


def _category_or_text(values: pl.Series) -> ColumnType:
    """Text is what seldom repeats: ids, names and comments."""
    present = values.drop_nulls()
    distinct = present.n_unique()
    if distinct * 2 <= len(present):
        return "category"
    long = present.str.len_chars().sum() > 40 * len(present)
    return "text" if distinct > 30 or (long and distinct > 5) else "category"
