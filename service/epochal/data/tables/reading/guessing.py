"""Whether a column holds numbers, dates or words, told from a sample of its cells."""

import re

import polars as pl

from epochal.data.tables.reading import series
from epochal.data.tables.reading.cells import MISSING_NUMBER, quoted
from epochal.data.tables.reading.dates import readings
from epochal.data.tables.reading.numbers import clock, is_number
from epochal.specs.dataset import ColumnType

MOST_STRAYS = 0.2
WITH_UNIT = re.compile(r"(.*[0-9])\s?((?:[^\W\d_]|°)[^0-9]{0,11})")
INFINITE = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)


def guess_types(
    columns: dict[str, pl.Series], forced: dict[str, ColumnType], warnings: list[str]
) -> tuple[dict[str, ColumnType], dict[str, str]]:
    """Each column's type, and the units of those whose numbers carry one."""
    kinds, units = {}, {}
    for name, cells in columns.items():
        seen = known_sample(cells)
        if forced.get(name, "number") == "number" and (unit := _unit(seen, name in forced)):
            units[name] = unit
            cells = series.without_unit(cells, unit)
            seen = known_sample(cells)
        kinds[name] = forced.get(name) or _guess(name, cells, seen, warnings)
        if kinds[name] == "number":
            columns[name] = cells
    return kinds, units


def known_sample(cells: pl.Series) -> list[str]:
    """A sample of the text cells that are not missing."""
    if cells.dtype != pl.String:
        return []
    if seen := [text for text in series.sample(cells) if text.lower() not in MISSING_NUMBER]:
        return seen
    return series.sample(cells.filter(~cells.str.to_lowercase().is_in(list(MISSING_NUMBER))))


def _unit(seen: list[str], forced: bool) -> str | None:
    """The word after most numbers. A few values, such as 36 and 60 months, stay categories."""
    match = WITH_UNIT.fullmatch(seen[0][-80:]) if seen else None
    if not match or not is_number(match[1]) or is_number(seen[0]):
        return None
    dressed = [text for text in seen if text.endswith(match[2])]
    usual = len(dressed) >= (1 - MOST_STRAYS) * len(seen) and len(set(dressed)) > 10
    return match[2] if usual or forced else None


def _guess(name: str, cells: pl.Series, seen: list[str], warnings: list[str]) -> ColumnType:
    """Number, date or, for all else, category."""
    if cells.dtype != pl.String:
        exact = cells.dtype.is_float() or cells.cast(pl.Float64).abs().lt(2**53).all()
        return "number" if exact else "category"
    if not seen:
        return "category"
    if not pl.Series(seen).cast(pl.Float64, strict=False).has_nulls():
        return _number_unless_codes(name, cells, warnings)
    distinct = set(seen)
    numeric = {text for text in distinct if _is_numeric(text)}
    dated = {text for text in distinct - numeric if readings(text)}
    kind: ColumnType = "date" if len(dated) > len(numeric) else "number"
    fitting = dated if kind == "date" else numeric
    strays = [text for text in seen if text not in fitting]
    if len(strays) * 2 >= len(seen):
        return "category"
    # Among a few numbers that repeat, a word that repeats is one more level: 1, 2, 3+.
    levels = len(fitting) <= min(10, len(seen) / 3) and len(strays) > max(1, len(seen) / 100)
    if len(strays) <= max(1, MOST_STRAYS * len(seen)) and not levels:
        return kind if kind == "date" else _number_unless_codes(name, cells, warnings)
    warnings.append(
        f"Column {quoted(name)} is mostly {kind}s, but has values such as {quoted(strays[0])}, "
        f"so it is read as categories. To read those values as missing, set its type to {kind}."
    )
    return "category"


def _is_numeric(text: str) -> bool:
    return is_number(text) or clock(text) is not None or bool(INFINITE.fullmatch(text))


def _number_unless_codes(name: str, cells: pl.Series, warnings: list[str]) -> ColumnType:
    """Digits stay text if a number would lose a leading zero, or an id's last digits."""
    suspect = cells.str.contains(r"^(?:0[0-9]+|-?[0-9]{16,})$")
    if not suspect.any():
        return "number"
    codes = cells.filter(suspect)
    codes = codes.filter(codes.str.starts_with("0") | (codes.cast(pl.Float64).abs() >= 2**53))
    if codes.is_empty():
        return "number"
    warnings.append(
        f"Column {quoted(name)} stays text, since a number would lose digits of "
        f"{quoted(codes[0])}. If it holds amounts, set its type to number."
    )
    return "category"
