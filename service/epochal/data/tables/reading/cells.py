"""What one cell means in its column. Uploads and predictions both come through here."""

import math
import re
import unicodedata
from typing import Any

from epochal.data.tables.reading.dates import moment, readings
from epochal.data.tables.reading.numbers import clock, number
from epochal.errors import Invalid
from epochal.specs.dataset import ColumnType, Notation

MISSING = {"", "?", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N"}
# These may be real categories (North America; no garage), but never numbers or dates.
MISSING_NUMBER = {marker.lower() for marker in MISSING} | {
    *("na", "n.a.", "none", "nil", "missing", "unknown", ".", "..", "-", "--", "\u2013", "\u2014"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
# Polars runs this pattern too, to find the categories that `plain` could change.
RESPELLED = "-?[0-9]+[.]0+|(?i:true|false)|(?s:.*[\u0300-\u036f\u1160-\u11ff\u3099\u309a].*)"
TRAILING_ZEROS = re.compile(r"-?[0-9]+\.[0-9]*0")
UNIX_SECONDS = re.compile(r"-?[0-9]{9,10}(?:\.[0-9]+)?")
SPREADSHEET_DAYS = re.compile(r"[2-6][0-9]{4}(?:\.[0-9]+)?")
SPREADSHEET_1970 = 25_569
_respelled = re.compile(RESPELLED).fullmatch


class Unreadable(ValueError):
    """The message completes a sentence that starts with the value."""

    def at(self, row: int, column: str, value: Any) -> Invalid:
        """The error for users, who count rows from 1."""
        return Invalid(f"Row {row + 1}, column {quoted(column)}: {quoted(value)} {self}.")


def quoted(value: Any) -> str:
    """Users' text for a message: short, and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def as_text(value: Any) -> str:
    """A JSON, spreadsheet or data frame value as a CSV file would hold it."""
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, list | dict):
        raise Unreadable("is not a single value")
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
    return notation.spellings.get(text) or notation.spellings.get(folded(text)) or plain(text)


def read_quantity(text: str, kind: ColumnType, notation: Notation) -> float:
    """A number, or a date's Unix seconds. Missing is NaN."""
    if text.lower() in MISSING_NUMBER or text in notation.markers:
        return math.nan
    return _date(text, notation) if kind == "date" else _number(text, notation)


def _number(text: str, notation: Notation) -> float:
    if notation.clock and (seconds := clock(text)) is not None:
        return seconds
    text = text.removesuffix(notation.unit).rstrip()
    point = number(text, ".")
    if point is not None and "," not in text and notation.decimal == ".":
        return point
    comma = number(text, ",")
    if point is None or comma is None or point == comma:
        if (value := comma if point is None else point) is None:
            raise Unreadable("is not a finite number")
        return value
    # Only the likes of 1,234 and 1.234 are left.
    if notation.decimal in text or notation.thousands:
        return point if notation.decimal == "." else comma
    if "." in text:
        return point
    raise Unreadable(f"could be {point:g} or {comma:g}. Write it as one of those")


def _date(text: str, notation: Notation) -> float:
    if (seconds := moment(text, notation.date_order)) is not None:
        return seconds
    if UNIX_SECONDS.fullmatch(text):
        return float(text)
    if SPREADSHEET_DAYS.fullmatch(text):
        return float(round((float(text) - SPREADSHEET_1970) * 86_400))
    meanings = set(readings(text).values())
    if not meanings:
        raise Unreadable("is not a date. Write it as 2024-01-31")
    if notation.date_order:
        raise Unreadable(
            f"is not a date in this column's order, {notation.date_order}. Write it as 2024-01-31"
        )
    if len(meanings) > 1:
        raise Unreadable("could have the day or the month first. Write it as 2024-01-31")
    return meanings.pop()
