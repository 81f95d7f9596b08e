"""Numbers as people write them: 1.234,5 or $1,234.50 or 12% or (40) or 14:30."""

import math
import re

from epochal.specs.dataset import DecimalMark

LONGEST = 400
CURRENCY = (
    r"(?:(?:US|[ACR])?\$|[€£¥₹₩₽₺₪฿₫]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|CZK"
    r"|[Kk]r\.?|zł|Kč|S?[Ff]r\.|Rs\.)"
)
SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "Rs.": "₹"}
SAME_CURRENCY |= dict.fromkeys(["Fr.", "fr.", "SFr.", "Sfr."], "CHF")
SAME_CURRENCY |= dict.fromkeys(["kr.", "Kr.", "Kr"], "kr") | {"PLN": "zł", "CZK": "Kč"}
WITH_UNIT = re.compile(r"(.*[0-9])\s?((?:[^\W\d_]|°)[^0-9]{0,11}[23]?)")
# In a price such as 320,- the dash stands for no cents, and is no sign.
NO_CENTS = re.compile(r"(?<=[0-9])(?:([.,])|:) ?[-\u2010-\u2015=]{1,2}(?![0-9])")
DRESSED = re.compile(
    rf"(?P<sign>[-+(]?)\s*(?:{CURRENCY}\s*(?P<late_sign>[-(]?)\s*)?"
    r"(?P<digits>[0-9.,](?:[0-9.,'\u2019\s]*[0-9.,])?)(?:[eE](?P<power>[-+]?[0-9]{1,4}))?"
    rf"\s*(?:(?P<percent>%)|{CURRENCY})?(?P<close>[-)]?)"
)


def _digits(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}'\u2019\s]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}" if group == "," else grouped
    return re.compile(rf"(?=.*\d)({grouped}|{lakhs}|\d*)(?:[{decimal}](\d*))?")


DIGITS: dict[DecimalMark, re.Pattern[str]] = {".": _digits(".", ","), ",": _digits(",", ".")}
# The minus sign, and the full-width digits and signs of East Asian keyboards.
NARROW = {0x2212: "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
# Such as 1.234, which either decimal mark can read. Polars runs this pattern too.
EITHER_MARK = r"(?m)^[^0-9.,\n]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,\n]*$"
NOT_DIGIT = re.compile(r"\D")
TIME = r"([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9](?:[.,][0-9]+)?))?(?:\s?([AaPp])\.?[Mm]\.?)?"
CLOCK = re.compile(TIME)


def number(text: str, decimal: DecimalMark) -> float | None:
    """The finite number that `text` is with this decimal mark, or None."""
    if len(text) > LONGEST:
        return None
    text = text if text.isascii() else text.translate(NARROW)
    dressed = DRESSED.fullmatch(NO_CENTS.sub(r"\1", text) if NO_CENTS.search(text) else text)
    if not dressed or not (digits := DIGITS[decimal].fullmatch(dressed["digits"])):
        return None
    signs = dressed["sign"] + (dressed["late_sign"] or "") + "#" + dressed["close"]
    if signs not in ("#", "+#", "-#", "#-", "(#)"):
        return None
    whole = digits[1] if digits[1].isdigit() else NOT_DIGIT.sub("", digits[1])
    # Shifting the exponent rounds once, so that 12.3% is exactly 0.123.
    power = int(dressed["power"] or 0) - (2 if dressed["percent"] else 0)
    value = float(f"{whole}.{digits[2] or 0}e{power}")
    if math.isinf(value):
        return None
    return value if signs in ("#", "+#") else -value


def is_number(text: str) -> bool:
    return number(text, ".") is not None or number(text, ",") is not None


def marks_in(texts: list[str | None]) -> tuple[set[DecimalMark], str | None]:
    """The decimal marks that some texts must have, and a text that could have either."""
    marks: set[DecimalMark] = set()
    doubtful = None
    for text in filter(None, texts):
        point, comma = number(text, "."), number(text, ",")
        if (point is None) != (comma is None):
            marks.add("," if point is None else ".")
        elif point != comma:
            doubtful = doubtful or text
    return marks, doubtful


def unit_of(text: str) -> str:
    """The word that follows a number, if that is what `text` is."""
    match = WITH_UNIT.fullmatch(text[-80:])
    return match[2] if match and is_number(match[1]) else ""


def currency(text: str) -> str:
    sign = re.search(CURRENCY, text)
    return SAME_CURRENCY.get(sign[0], sign[0]) if sign else ""


def clock(text: str) -> float | None:
    """A time of day or a duration, in seconds, or None."""
    if not (match := CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds, half = match.groups()
    hour = int(hours)
    if half:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if half in "Pp" else 0)
    return hour * 3600 + int(minutes) * 60 + float((seconds or "0").replace(",", "."))
