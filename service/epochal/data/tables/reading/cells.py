"""What one cell means in its column. Uploads and predictions both come through here."""

import math
import re
import unicodedata
from datetime import timedelta
from typing import Any

from epochal.data.tables.reading.dates import iso, moment, readings, run_together, year_of
from epochal.data.tables.reading.numbers import clock, currency, is_number, number, unit_of
from epochal.errors import Invalid
from epochal.specs.dataset import ColumnType, Fault, Notation
from epochal.wording import quoted

MISSING = {"", "?", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N"}
# These may be real categories (North America; no garage), but never numbers or dates.
MISSING_NUMBER = {marker.lower() for marker in MISSING} | {
    *("na", "n.a.", "none", "nil", "missing", "unknown", ".", "..", "-", "--", "\u2013", "\u2014"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
# Polars runs this pattern too, to find the categories that `plain` could change.
RESPELLED = "-?[0-9]+[.]0+|(?i:true|false)|(?s:.*[\u0300-\u036f\u1160-\u11ff\u3099\u309a].*)"
TRAILING_ZEROS = re.compile(r"-?[0-9]+\.[0-9]*0")
TRUTHS = dict.fromkeys(["true", "yes", "1"], 1.0) | dict.fromkeys(["false", "no", "0"], 0.0)
UNIX_TIME = re.compile(r"-?[0-9]{1,19}(?:\.[0-9]+)?")
SPREADSHEET_DAYS = re.compile(r"[2-6][0-9]{4}(?:\.[0-9]+)?")
SPREADSHEET_1970 = 25_569
PLAUSIBLE_YEARS = 30
_respelled = re.compile(RESPELLED).fullmatch


class Unreadable(ValueError):
    """The message completes a sentence that starts with the value."""

    def __init__(self, problem: str, fault: Fault = "word") -> None:
        super().__init__(problem)
        self.fault = fault

    def at(self, row: int, column: str, value: Any, count: int = 1) -> Invalid:
        """The error for users, who count rows from 1. It is the first of `count` such cells."""
        others = f" The column has {count:,} such cells." * (count > 1)
        return Invalid(f"Row {row + 1}, column {quoted(column)}: {quoted(value)} {self}.{others}")


def as_missing(error: Invalid, count: int) -> str:
    """The warning for `count` unreadable cells that are not refused."""
    return f"{error} {'It is' if count == 1 else 'They are'} read as missing."


def as_text(value: Any) -> str:
    """A JSON, spreadsheet or data frame value as a CSV file would hold it."""
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, list | dict | tuple):
        raise Unreadable("is not a single value")
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    return plain(str(value))


def plain(text: str) -> str:
    """One spelling for what programs write in several: 3 for 3.0, true for TRUE, accents joined."""
    if not _respelled(text):
        return text
    return text.partition(".")[0].lower() if text.isascii() else unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """What the spellings of one category have in common."""
    if TRAILING_ZEROS.fullmatch(text):
        return text.rstrip("0").removesuffix(".")
    return unicodedata.normalize("NFKC", text).casefold()


def read_category(text: str, notation: Notation) -> str | None:
    if text in MISSING or text in notation.markers:
        return None
    known = notation.spellings
    return known.get(text) or known.get(folded(text)) or _same_truth(text, known) or plain(text)


def _same_truth(text: str, spellings: dict[str, str]) -> str | None:
    """Programs write a column of two truths as true and false, as 1 and 0, or as yes and no."""
    if len(spellings) > 2:
        return None
    truths = {TRUTHS.get(folded(key)): spelling for key, spelling in spellings.items()}
    return None if None in truths else truths.get(TRUTHS.get(folded(text)))


def read_quantity(text: str, kind: ColumnType, notation: Notation) -> float:
    """A number, or a date's Unix seconds. Missing is NaN."""
    if text.lower() in MISSING_NUMBER:
        return math.nan
    if text in notation.markers:
        raise Unreadable(f"is not a {kind}")
    return _date(text, notation) if kind == "date" else _number(text, notation)


def _number(text: str, notation: Notation) -> float:
    if notation.clock and (seconds := clock(text)) is not None:
        return seconds
    if notation.binary and text.lower() in TRUTHS:
        return TRUTHS[text.lower()]
    text = _without_unit(text, notation)
    if notation.dash_negates and text.endswith((",-", ".-")):
        text = text[:-1] + "0000-"  # with cents, the dash is a sign
    point = number(text, ".")
    if point is not None and "," not in text and notation.decimal == ".":
        return point
    comma = number(text, ",")
    if point is None or comma is None or point == comma:
        if (value := comma if point is None else point) is None:
            fault: Fault = "unit" if unit_of(text) else "word"
            raise Unreadable("is not a finite number", fault)
        return value
    # Only the likes of 1,234 and 1.234 are left.
    if notation.decimal in text or notation.thousands:
        return point if notation.decimal == "." else comma
    if "." in text:  # as programs write numbers. `by_schema` warns of it.
        return point
    raise Unreadable(f"could be {point:g} or {comma:g}. Write it as one of those", "notation")


def _without_unit(text: str, notation: Notation) -> str:
    if not (usual := notation.unit or notation.sign):
        return text
    bare = text.removesuffix(notation.unit).rstrip()
    if is_number(bare):
        unit = currency(bare) or "%" * ("%" in bare)
    elif (unit := unit_of(text)) and _same_unit(unit, notation.unit):
        return text.removesuffix(unit).rstrip()
    if unit and unit != notation.sign:
        both = f"{quoted(unit)}, and the column is in {quoted(notation.sign or usual)}"
        raise Unreadable(f"is in {both}. Convert it", "unit")
    return bare


def _same_unit(one: str, other: str) -> bool:
    """KG is kg, but mW is not MW."""
    return one.lower() == other.lower() and not one.lower().startswith(("m", "p"))


def _date(text: str, notation: Notation) -> float:
    if (seconds := moment(text, notation.date_order)) is not None:
        return seconds
    if UNIX_TIME.fullmatch(text) and (seconds := _timestamp(text, notation)) is not None:
        return seconds
    if SPREADSHEET_DAYS.fullmatch(text):
        return float(round((float(text) - SPREADSHEET_1970) * 86_400))
    meanings = set(readings(text).values())
    if not meanings:
        raise Unreadable("is not a date. Write it as 2024-01-31")
    if notation.date_order:
        raise Unreadable(
            f"is not a date in this column's order, {notation.date_order}. Write it as 2024-01-31",
            "notation",
        )
    if len(meanings) > 1:
        remedy = "Write it as 2024-01-31, or read the file with date_order=dmy or date_order=mdy"
        raise Unreadable(f"could have the day or the month first. {remedy}", "notation")
    return meanings.pop()


def _timestamp(text: str, notation: Notation) -> float | None:
    """Unix time in any unit, or the likes of 202401311430."""

    def years_off(seconds: float) -> float:
        return max(1, abs(year_of(seconds) - notation.year)) if notation.year else math.inf

    value, digits = float(text), len(text.lstrip("-").partition(".")[0])
    # Seconds, or milliseconds and so on: whichever gives a year up to 2286.
    unix = float(value / 1000 ** ((digits - 8) // 3)) if digits >= 9 else None
    if digits <= 10:  # Milliseconds are as short as this in the months around 1970.
        if notation.unix == "ms" and not value % 60_000:
            return value / 1000
        implausible = unix is None or years_off(unix) > PLAUSIBLE_YEARS
        if implausible and not value % 86_400_000 and years_off(0) <= PLAUSIBLE_YEARS:
            return value / 1000
    written = run_together(text)
    if unix is None or written is None or (notation.unix and digits < 14):
        return unix
    if years_off(written) * 3 <= years_off(unix):
        return written
    if years_off(unix) * 3 <= years_off(written):
        return unix
    problem = f"could be {iso(written)} or, as Unix time, {iso(unix)}. Write it as one of those"
    raise Unreadable(problem, "notation")
