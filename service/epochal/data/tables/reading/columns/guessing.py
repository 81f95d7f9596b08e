"""Whether a column holds numbers, dates or words, told from a sample of its cells."""

import re
from dataclasses import dataclass

import polars as pl

from epochal.data.tables.reading import series
from epochal.data.tables.reading.cells import MISSING_NUMBER
from epochal.data.tables.reading.dates import readings
from epochal.data.tables.reading.numbers import CURRENCY, SAME_CURRENCY, clock, is_number, unit_of
from epochal.specs.dataset import ColumnType
from epochal.wording import listed, quoted

MOST_STRAYS = 0.2
INFINITE = re.compile(r"[-+]?(?:inf|infinity|∞)", re.IGNORECASE)


@dataclass(frozen=True)
class Guess:
    type: ColumnType
    unit: str = ""
    sign: str = ""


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
    signs = _currencies(cells, seen)
    if not (signs or unit) and 2 * sum("%" in text for text in seen) > len(seen):
        return Guess(kind, sign="%"), bare
    if len(signs) < 2:
        return Guess(kind, unit or "", "".join(signs)), bare
    if forced:
        return Guess(kind, unit or ""), bare
    (usual, _), *others = signs.items()
    foreign = sum(count for _, count in others)
    few = foreign <= MOST_STRAYS * cells.count()
    warnings.append(
        f"Column {quoted(name)} has amounts in several currencies: {listed(signs)}. "
        + (f"Those not in {usual} are read as missing." if few else "It is read as categories.")
        + " Convert them to one, or set its type to number to ignore the signs."
    )
    return (Guess(kind, unit or "", usual), bare) if few else (Guess("category"), cells)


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


def _currencies(cells: pl.Series, seen: list[str]) -> dict[str, int]:
    """How many amounts name each currency, the commonest first."""
    if not any(re.search(CURRENCY, text) and is_number(text) for text in seen):
        return {}
    signs = cells.str.extract(f"({CURRENCY})").replace(SAME_CURRENCY)
    signs = signs.filter(cells.str.contains("[0-9]"))
    counts = signs.drop_nulls().rename("sign").value_counts()
    return dict(counts.sort("count", "sign", descending=True).rows())


def known_sample(cells: pl.Series) -> list[str]:
    """A sample of the text cells that are not missing."""
    if cells.dtype != pl.String:
        return []
    if seen := [text for text in series.sample(cells) if text.lower() not in MISSING_NUMBER]:
        return seen
    return series.sample(cells.filter(~cells.str.to_lowercase().is_in(list(MISSING_NUMBER))))


def _unit(seen: list[str], forced: bool) -> str | None:
    """The word after most numbers. A few values, such as 36 and 60 months, stay categories."""
    first = [unit_of(text) for text in seen[:10] if not is_number(text)]
    if not (unit := max(filter(None, first), key=first.count, default="")):
        return None
    dressed = [text for text in seen if text.endswith(unit)]
    usual = len(dressed) >= (1 - MOST_STRAYS) * len(seen) and len(set(dressed)) > 10
    return unit if usual or (forced and 2 * len(dressed) > len(seen)) else None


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
