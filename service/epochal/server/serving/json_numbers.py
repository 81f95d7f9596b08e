"""A JSON array of numbers, straight into a NumPy array.

A JSON library makes a Python object of each number, which takes longer than predicting from it.
This reads the plain cases, exactly as `float` would, and leaves all others to the library.
"""

from fractions import Fraction
from typing import Any

import msgspec
import numpy as np
from numba import njit
from numpy.typing import NDArray

MAX_DEPTH = 8
MAX_DIGITS = 18  # An int64 holds them.
MAX_POWER = 250  # Within it, no step of `_scaled` overflows or underflows.

_OPEN, _CLOSE, _COMMA, _SPACE, _MINUS, _POINT, _ZERO, _NINE, _E, _CAPITAL_E = b"[], -.09eE"
# Each power of ten as the nearest float, and what that misses it by.
_POWERS = np.array(
    [
        (float(power), float(power - Fraction(float(power))))
        for power in (Fraction(10) ** n for n in range(-MAX_POWER, MAX_POWER + 1))
    ]
)


def read_numbers(valid: msgspec.Raw) -> NDArray[np.float64] | None:
    """The array of JSON that msgspec has checked. None if it is ragged or holds anything else."""
    text = np.frombuffer(valid, np.uint8)
    numbers, shape = np.empty(len(text) // 2), np.zeros(MAX_DEPTH, np.int64)
    count, depth = _read(text, numbers, shape)
    return numbers[:count].reshape(shape.tolist()[:depth]) if count else None


def warm_up() -> None:
    read_numbers(msgspec.Raw(b"[0]"))


@njit(cache=True, nogil=True)
def _read(text: Any, numbers: Any, shape: Any) -> tuple[int, int]:
    """Fill `numbers` and `shape`, and return the length of each, or zeros to give up."""
    if not len(text) or text[0] != _OPEN:  # So a bracket ends the text, and stops each loop.
        return 0, 0
    starts = np.zeros(MAX_DEPTH, np.int64)  # the count at which each open array began
    at = count = depth = deepest = 0
    while at < len(text):
        byte = _byte(text, at)
        if byte == _ZERO and _byte(text, at + 1) == _COMMA and depth == deepest:  # most pixels
            numbers[np.uintp(count)] = _signed(0.0, text, at)
            count, at = count + 1, at + 2
        elif _is_digit(byte):
            value, end = _number(text, at)
            if np.isnan(value) or depth != deepest:
                return 0, 0
            numbers[np.uintp(count)] = _signed(value, text, at)
            count, at = count + 1, end
        elif byte == _OPEN:
            if depth == MAX_DEPTH or (count and depth == deepest):
                return 0, 0
            starts[depth] = count
            depth += 1
            deepest = max(deepest, depth)
            at += 1
        elif byte == _CLOSE:
            depth -= 1
            size = count - starts[depth]
            if not size or shape[depth] not in (0, size):
                return 0, 0
            shape[depth] = size
            at += 1
        elif byte in (_COMMA, _MINUS) or byte <= _SPACE:
            at += 1
        else:
            return 0, 0
    for axis in range(deepest - 1):  # from how many numbers an array holds, to how many items
        shape[axis] //= shape[axis + 1]
    return count, deepest


@njit(forceinline=True)
def _number(text: Any, at: int) -> tuple[float, int]:
    """The unsigned number that starts `at`, or NaN to give up, and where it ends."""
    digits, at = _digits(text, at, 0)
    power = 0
    if _byte(text, at) == _POINT:
        point = at
        digits, at = _digits(text, at + 1, digits)
        power = point + 1 - at
    if _byte(text, at) == _E or _byte(text, at) == _CAPITAL_E:
        sign = _byte(text, at + 1)
        exponent, at = _digits(text, at + 1 + (not _is_digit(sign)), 0)
        power += -exponent if sign == _MINUS else exponent
    if _is_digit(_byte(text, at)) or abs(power) > MAX_POWER:
        return np.nan, at
    return _scaled(digits, power) if digits and power else float(digits), at


@njit(forceinline=True)
def _signed(value: float, text: Any, start: int) -> float:
    return -value if _byte(text, start - 1) == _MINUS else value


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
