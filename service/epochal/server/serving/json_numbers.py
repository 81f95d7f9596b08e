"""A JSON array of numbers, straight into a NumPy array.

A JSON library makes a Python object of each number, which takes longer than predicting from it.
This reads the plain cases, exactly as `float` would, and leaves all others to the library.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

ROOM_FOR_A_BYTE = 2
"""The memory that a request's numbers may take, for each byte of `max_body_bytes`."""
MAX_DEPTH = 8
MAX_DIGITS = 18  # An int64 holds them.
MAX_POWER = 250  # Within it, no step of `_scaled` overflows or underflows.

_OPEN, _CLOSE, _COMMA, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E, _CAPITAL_E = b"[],+-.09eE"
_SPACE, _NEWLINE, _RETURN, _TAB = b" \n\r\t"
# Each power of ten as the nearest float, and what that misses it by.
_POWERS = np.array(
    [
        (float(power), float(power - Fraction(float(power))))
        for power in (Fraction(10) ** n for n in range(-MAX_POWER, MAX_POWER + 1))
    ]
)


class Numbers(NamedTuple):
    values: NDArray[np.floating]
    end: int
    """Where in the text the array ends."""


def read_numbers(text: bytes, room: int, start: int = 0) -> Numbers | None:
    """The array that begins at `start`. None unless it is JSON, regular and all numbers.

    It takes at most `room` bytes. Twice as many numbers fit if each is exact in 32 bits.
    """
    codes = np.frombuffer(text, np.uint8)[start : text.rfind(b"]") + 1]
    for kind, size in ((np.float64, 8), (np.float32, 4)):
        numbers: NDArray[Any] = np.empty(min(len(codes) // 2, room // size) + 1, kind)
        count, depth, length = _read(codes, numbers, shape := np.zeros(MAX_DEPTH, np.int64))
        if depth:
            numbers.resize(shape.tolist()[:depth], refcheck=False)  # Gives back the rest.
            return Numbers(numbers, start + length)
        if count < len(numbers):
            break
    return None


def warm_up() -> None:
    read_numbers(b"[0,0,0,0]", 16)  # Too many for 64 bits, so that both kinds are compiled.


@njit(cache=True, nogil=True)
def _read(text: Any, numbers: Any, shape: Any) -> tuple[int, int, int]:
    """Fill `numbers` and `shape`, and return their lengths and the array's, or zeros to give up.

    If `numbers` fills up, its length comes before the zeros.

    The text ends in a bracket, which stops each loop and makes it safe to look one byte ahead.
    """
    if not len(text) or text[0] != _OPEN:
        return 0, 0, 0
    starts = np.zeros(MAX_DEPTH, np.int64)  # the count at which each open array began
    at = depth = deepest = 1
    count, item_is_due = 0, True
    while depth:
        if at == len(text) or count == len(numbers):
            return count, 0, 0
        byte = _byte(text, at)
        if item_is_due and byte == _ZERO and _byte(text, at + 1) == _COMMA and depth == deepest:
            numbers[np.uintp(count)] = 0.0  # most pixels
            count, at = count + 1, at + 2
        elif item_is_due and (_is_digit(byte) or byte == _MINUS):
            value, at = _number(text, at + (byte == _MINUS))
            numbers[np.uintp(count)] = value = -value if byte == _MINUS else value
            if numbers[np.uintp(count)] != value or depth != deepest:  # NaN, or rounded
                return 0, 0, 0
            item_is_due = _byte(text, at) == _COMMA
            count, at = count + 1, at + item_is_due
        elif byte in (_SPACE, _NEWLINE, _RETURN, _TAB):
            at += 1
        elif item_is_due and byte == _OPEN:
            if depth == MAX_DEPTH or (count and depth == deepest):
                return 0, 0, 0
            starts[depth] = count
            depth += 1
            deepest = max(deepest, depth)
            at += 1
        elif not item_is_due and byte == _CLOSE:
            depth -= 1
            size = count - starts[depth]
            if shape[depth] not in (0, size):
                return 0, 0, 0
            shape[depth] = size
            at += 1
        elif not item_is_due and byte == _COMMA:
            at, item_is_due = at + 1, True
        else:
            return 0, 0, 0
    for axis in range(deepest - 1):  # from how many numbers an array holds, to how many items
        shape[axis] //= shape[axis + 1]
    return count, deepest, at


@njit(forceinline=True)
def _number(text: Any, at: int) -> tuple[float, int]:
    """The unsigned number that starts `at`, or NaN to give up, and where it ends."""
    first = at
    digits, at = _digits(text, at, 0)
    is_json = at == first + 1 or (at > first and _byte(text, first) != _ZERO)
    power = 0
    if _byte(text, at) == _POINT:
        point = at
        digits, at = _digits(text, at + 1, digits)
        power = point + 1 - at
        is_json &= power < 0
    if _byte(text, at) == _E or _byte(text, at) == _CAPITAL_E:
        sign = _byte(text, at + 1)
        first = at + 1 + (sign in (_PLUS, _MINUS))
        exponent, at = _digits(text, first, 0)
        power += -exponent if sign == _MINUS else exponent
        is_json &= at > first
    if not is_json or _is_digit(_byte(text, at)) or abs(power) > MAX_POWER:
        return np.nan, at
    return _scaled(digits, power) if digits and power else float(digits), at


@njit(forceinline=True)
def _digits(text: Any, at: int, value: int) -> tuple[int, int]:
    """Append digits to `value`, while they fit."""
    while _is_digit(_byte(text, at)) and value < 10 ** (MAX_DIGITS - 1):
        value = 10 * value + (_byte(text, at) - _ZERO)
        at += 1
    return value, at


@njit(forceinline=True)
def _byte(text: Any, at: int) -> Any:
    return text[np.uintp(at)]  # Unsigned, or each use would first test for a negative index.


@njit(forceinline=True)
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE


@njit(forceinline=True)
def _scaled(digits: int, power: int) -> float:
    """The float nearest to digits * 10**power, or NaN if two are almost equally near.

    The product is kept as a sum of two floats (Dekker, 1971), which is right to some 100 bits.
    """
    a, b = float(digits), _POWERS[MAX_POWER + power, 0]
    a_rest, b_rest = float(digits - int(a)), _POWERS[MAX_POWER + power, 1]
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product = a * b
    rest = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    rest += a * b_rest + a_rest * b
    doubt = product * 2.0**-90
    nearest: float = product + (rest - doubt)
    return nearest if nearest == product + (rest + doubt) else np.nan


@njit(forceinline=True)
def _halves(x: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to `x`, so that their products are exact."""
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high
