"""The compiled reader gives what Python's own would, or nothing."""

import json
import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epochal.server.serving.json_numbers import MAX_DEPTH, read_numbers

NUMBER = r"-?(0|[1-9][0-9]{0,21})(\.[0-9]{1,22})?([eE][-+]?[0-9]{1,3})?"


def read(text, room=10**9):
    found = read_numbers(text.encode(), room)
    return found.values if found and found.end == len(text) else None


def assert_same_bits(numbers, spellings):
    assert numbers.tobytes() == np.array([float(text) for text in spellings]).tobytes(), spellings


@settings(max_examples=300)
@given(st.from_regex(NUMBER, fullmatch=True) | st.floats(-1e308, 1e308).map(repr))
def test_any_spelling_is_read_as_float_reads_it_or_left(spelling):
    if (numbers := read(f"[{spelling}]")) is not None:
        assert_same_bits(numbers, [spelling])


@pytest.mark.parametrize("style", ["{!r}", "{:.17e}", "{:.8G}", "{:.3f}", "{:.0f}"])
def test_what_programs_write_is_never_left(style):
    random = np.random.default_rng(0)
    powers = random.integers(-30 if "f" in style else -200, 12, 20_000)
    values = random.normal(size=len(powers)) * 10.0**powers
    spellings = [
        style.format(x) for x in [*values.tolist(), *np.float32(values[:999] % 1).tolist()]
    ]
    assert_same_bits(read(f"[{','.join(spellings)}]"), spellings)


def test_numbers_at_or_near_the_middle_of_two_floats_are_never_rounded_wrongly():
    random, left = np.random.default_rng(1), 0
    values = [*10 ** random.uniform(-230, 230, 3000), *2 ** random.uniform(50, 59, 3000)]
    for value in values:
        middle = (Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2
        spelling = f"{middle:.17e}"
        if (numbers := read(f"[{spelling}]")) is None:
            left += 1
        else:
            assert_same_bits(numbers, [spelling])
    assert 0 < left < 3000


@settings(max_examples=300)
@given(
    st.recursive(st.integers(-1, 1), lambda inner: st.lists(inner, max_size=2), max_leaves=8),
    st.sampled_from([{"separators": (",", ":")}, {}, {"indent": "\t"}]),
)
def test_an_array_is_read_just_if_it_is_regular(value, layout):
    numbers = read(json.dumps([value], **layout))
    try:
        expected = np.array([value], float)
    except ValueError:
        expected = np.empty(0)
    if expected.size and expected.ndim <= MAX_DEPTH:
        np.testing.assert_array_equal(numbers, expected, strict=True)
    else:
        assert numbers is None


@pytest.mark.parametrize(
    "text",
    [
        *("7", '"[1]"', '{"a": [1]}', '[1, "2"]', "[1, null]", "[true]", "[[1], 0, [1]]"),
        *("[[[1, 2]], [[3], [4]]]", "[1e999]", "[1e-999]", "[1e99999999999999999999]"),
        *("[12345678901234567890]", "[" * 50 + "1" + "]" * 50),
    ],
)
def test_all_else_is_left_to_the_library(text):
    assert read(text) is None


@pytest.mark.parametrize(
    "text", ["[1", "[1]]", "[1,]", "[1 2]", "[01]", "[-]", "[--1]", "[.5]", "[1.]", "[1e]", "[1e+]"]
)
def test_what_is_not_json_is_left(text):
    assert read(text) is None


@settings(max_examples=2000)
@given(st.lists(st.sampled_from([*"[[],,0012-+.e \n\x0b", "0,", "1,", "1]"]), max_size=9))
def test_nothing_is_read_that_json_refuses(pieces):
    text = f"[{''.join(pieces)}]"
    if (numbers := read(text)) is not None:
        np.testing.assert_array_equal(numbers, np.array(json.loads(text), float), strict=True)


@given(st.lists(st.sampled_from([0, -3, 0.5, 0.1, 2**24 + 1]), min_size=1), st.integers(0, 80))
def test_numbers_keep_within_their_room_and_are_never_rounded_to_fit(values, room):
    numbers = read(json.dumps(values, separators=(",", ":")), room)
    size = 8 if {0.1, 2**24 + 1} & set(values) else 4
    assert (numbers is not None) == (size * len(values) <= room)
    if numbers is not None:
        assert numbers.tolist() == values
        assert numbers.nbytes <= room
