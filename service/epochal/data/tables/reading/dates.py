"""Dates as people write them, as Unix seconds. A time without a zone is taken as UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Literal

from epochal.data.tables.reading.numbers import TIME, clock
from epochal.specs.dataset import DateOrder

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LONGEST = 64
MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3])
}

ZONE = r"(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>[01][0-9])(?::?(?P<minutes>[0-5][0-9]))?)?"
WITH_TIME = re.compile(rf"(?P<day>.+?)(?:T|,?\s+(?:at )?)(?P<time>{TIME})\s?{ZONE}(?: UTC)?")
WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
GAP = r"(?:[-/]|[.,]?\s*)"
CERTAIN = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?)",
        r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
        r"(?P<m>\d\d?)[-/](?P<y>(?:19|20)\d\d)",
        rf"{DAY}{GAP}(?P<m>[a-z]{{3,9}}){GAP}(?P<y>\d{{4}}|\d\d)",
        rf"(?P<m>[a-z]{{3,9}}){GAP}(?P<y>\d{{4}})",
        rf"(?P<m>[a-z]{{3,9}}){GAP}{DAY}(?:[-/]|,?\s+|,)(?P<y>\d{{4}}|\d\d)",
        rf"(?P<y>\d{{4}}){GAP}(?P<m>[a-z]{{3,9}}){GAP}{DAY}",
    )
]
# 1.2.10 is a version, so short dates with points need all six digits.
NEEDS_ORDER = re.compile(r"\d\d?([-/.])\d\d?\1\d{4}|\d\d?([-/])\d\d?\2\d\d|\d\d\.\d\d\.\d\d", re.A)
DIGITS_ALONE = re.compile(r"((?:19|20)[0-9]{6})([01][0-9]|2[0-3])([0-5][0-9])?([0-5][0-9])?")
YEAR_MAY_LEAD = re.compile(r"\d\d-\d\d-\d\d(?!\d)")


def moment(text: str, order: DateOrder | None) -> float | None:
    """The Unix seconds of `text`, or None. Without `order`, 01/02/2024 is None."""
    if len(text) > LONGEST:
        return None
    if not (match := WITH_TIME.fullmatch(text)):
        return _midnight(text, order)
    day, time = _midnight(match["day"], order), clock(match["time"])
    if day is None or time is None or time > 86_400:
        return None
    ahead = int(match["hours"] or 0) * 3600 + int(match["minutes"] or 0) * 60
    return day + time + (ahead if match["sign"] == "-" else -ahead)


def readings(text: str) -> dict[DateOrder, float]:
    """What `text` means in each order in which it is a date."""
    orders: list[DateOrder] = ["dmy", "mdy", "ymd"] if YEAR_MAY_LEAD.match(text) else ["dmy", "mdy"]
    return {order: value for order in orders if (value := moment(text, order)) is not None}


def run_together(text: str) -> float | None:
    """The Unix seconds of a date and time such as 202401311430, or None."""
    if not (match := DIGITS_ALONE.fullmatch(text)):
        return None
    return moment("{} {}:{}:{}".format(*match.groups("00")), None)


def unix_unit(texts: Iterable[str]) -> Literal["s", "ms"] | None:
    """The unit of Unix time that some of these cells must be in."""
    numbers = (text.lstrip("-") for text in texts if run_together(text) is None)
    lengths = {len(text) for text in numbers if text.isdecimal()}
    return "ms" if lengths & {11, 12, 13} else "s" if lengths & {9, 10} else None


def year_of(seconds: float) -> float:
    return 1970 + seconds / (365.2425 * 86_400)


def iso(seconds: float) -> str:
    seconds = min(max(seconds, -62_135_596_800), 253_402_300_799)  # the years 1 to 9999
    written = (EPOCH + timedelta(seconds=seconds)).isoformat()
    return written.removesuffix("+00:00").removesuffix("T00:00:00")


@lru_cache(maxsize=1 << 15)
def _midnight(text: str, order: DateOrder | None) -> float | None:
    text = WEEKDAY.sub("", text.lower())
    if NEEDS_ORDER.fullmatch(text):
        if order is None:
            return None
        parts = dict(zip(order, re.split(r"[-/.]", text), strict=True))
    elif match := next(filter(None, (pattern.fullmatch(text) for pattern in CERTAIN)), None):
        parts = match.groupdict()
    else:
        return None
    year = int(parts["y"])
    if len(parts["y"]) <= 2:
        year += 2000 if year < 69 else 1900  # as POSIX has it
    try:
        day = date(year, int(MONTHS.get(parts["m"], parts["m"])), int(parts.get("d", 1)))
    except ValueError:
        return None
    return (day - EPOCH.date()).days * 86_400.0
