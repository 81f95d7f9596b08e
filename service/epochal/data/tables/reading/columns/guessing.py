"""Whether a column holds numbers, dates or words, told from a sample of its cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from epochal.data.tables.reading import series
from epochal.data.tables.reading.cells import MISSING_NUMBER, quoted
from epochal.data.tables.reading.dates import readings
from epochal.data.tables.reading.numbers import CURRENCY, clock, is_number
from epochal.specs.dataset import ColumnType

MOST_STRAYS = 0.2
MOST_MARKERS = 20
SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "Rs.": "₹"}
SAME_CURRENCY |= dict.fromkeys(["Fr.", "fr.", "SFr.", "Sfr."], "CHF")
SAME_CURRENCY |= dict.fromkeys(["kr.", "Kr.", "Kr"], "kr") | {"PLN": "zł", "CZK": "Kč"}
WITH_UNIT = re.compile(r"(.*[0-9])\s?((?:[^\W\d_]|°)[^0-9]{0,11})")
INFINITE = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)


@dataclass(frozen=True)
class Guess:
    type: ColumnType
    unit: str = ""
    foreign: Sequence[str] = ()
    """The few amounts that are in another currency than the rest."""


def guess_column(
    name: str, cells: pl.Series, forced: ColumnType | None, warnings: list[str]
) -> tuple[Guess, pl.Series]:
    """Also gives the cells, without the unit if they are numbers that carry one."""
    seen = known_sample(cells)
    unit = _unit(seen, bool(forced)) if forced in (None, "number") else None
    bare = series.without_unit(cells, unit) if unit else cells
    kind = forced or _guess(name, bare, known_sample(bare) if unit else seen, warnings)
    if kind != "number":
        return Guess(kind), cells
    foreign = [] if forced else _foreign_amounts(name, cells, seen, warnings)
    if foreign is None:
        return Guess("category"), cells
    return Guess(kind, unit or "", foreign), bare


def labels_rows(cells: pl.Series) -> bool:
    """Whether a data frame's index only tells rows apart, and is no data such as dates or years."""
    if cells.has_nulls():
        return False
    numbers = cells.cast(pl.String).cast(pl.Int64, strict=False)
    if numbers.has_nulls():
        seen = known_sample(cells)
        words = not any(_is_numeric(text) or readings(text) for text in seen[:10])
        return bool(seen) and words and cells.n_unique() == len(cells)
    if numbers.is_between(1800, 2100).all() or not numbers.is_between(0, 10**8).all():
        return False
    # Joined frames, and the inner level of an index, count up again and again.
    counting = (numbers.diff() == 1).sum() > 0.6 * len(numbers)
    return counting or numbers.n_unique() > 0.9 * len(numbers)


def _foreign_amounts(
    name: str, cells: pl.Series, seen: list[str], warnings: list[str]
) -> list[str] | None:
    """The amounts that are not in the column's usual currency. None if they are too many."""
    if not re.search(CURRENCY, "\n".join(seen)):
        return []
    signs = cells.str.extract(f"({CURRENCY})").replace(SAME_CURRENCY)
    if len(kinds := signs.drop_nulls().rename("sign").value_counts().sort("count", "sign")) < 2:
        return []
    usual = kinds["sign"][-1]
    others = cells.filter(signs != usual)
    foreign = [text for text in others.unique(maintain_order=True).head(1000) if is_number(text)]
    if not foreign:
        return []
    few = len(others) <= MOST_STRAYS * cells.count() and len(foreign) <= MOST_MARKERS
    warnings.append(
        f"Column {quoted(name)} has amounts in several currencies, such as "
        f"{quoted(cells.filter(signs == usual)[0])} and {quoted(foreign[0])}. "
        + (f"Those not in {usual} are read as missing." if few else "It is read as categories.")
        + " Convert them to one, or set its type to number to ignore the signs."
    )
    return foreign if few else None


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
    codes = cells.filter(cells.str.starts_with("0") | (cells.str.len_bytes() > 15))
    codes = codes.filter(codes.str.contains(r"^(?:0[0-9]+|-?[0-9]{16,})$"))
    codes = codes.filter(codes.str.starts_with("0") | (codes.cast(pl.Float64).abs() >= 2**53))
    if codes.is_empty():
        return "number"
    warnings.append(
        f"Column {quoted(name)} stays text, since a number would lose digits of "
        f"{quoted(codes[0])}. If it holds amounts, set its type to number."
    )
    return "category"
