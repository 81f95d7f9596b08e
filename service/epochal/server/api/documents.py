"""JSON bodies that hold many rows.

simdjson checks the whole body and builds Python objects only when asked. So numbers go straight
into arrays, and rows are built one at a time, with other requests served in between.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
import simdjson
from numpy.typing import NDArray

from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits
from epochal.server.api.bodies import parse_json

ARRAYS = (simdjson.Array, list)
OBJECTS = (simdjson.Object, dict)
MANY_FIELDS = 20
PIECE_CELLS = 100_000


def parse_document(body: bytes) -> dict[str, Any]:
    """The body's fields. Their arrays and objects may be simdjson's: see `plain`."""
    document: Any
    try:
        document = simdjson.Parser().parse(body)
    except (ValueError, RuntimeError):
        # This parser says where the fault is, and takes the NaN that Python clients write.
        document = parse_json(body)
    if not isinstance(document, OBJECTS):
        raise Invalid('send a JSON object, as in {"inputs": [...]}.', "inputs")
    return fields(document)


def fields(document: Any) -> dict[str, Any]:
    if len(document) > MANY_FIELDS:  # Each look-up by name scans the object.
        return dict(plain(document))
    return {name: document.get(name) for name in document}


@contextmanager
def refusing_deep_nesting() -> Iterator[None]:
    """simdjson allows 1,024 levels, which is more than Python can quote in a message."""
    try:
        yield
    except RecursionError:
        raise Invalid("a value is nested far past the limit max_nesting.", "inputs") from None


def plain(value: Any) -> Any:
    """`value` as Python's own lists and dicts."""
    if isinstance(value, simdjson.Array):
        return value.as_list()
    return value.as_dict() if isinstance(value, simdjson.Object) else value


def flat_numbers(values: Any) -> NDArray[np.float64] | None:
    """All the numbers in nested arrays. None if these need a closer look."""
    try:
        return np.frombuffer(values.as_buffer(of_type="d"))
    except (AttributeError, TypeError):
        return None


def number_rows(rows: Any, shape: Sequence[int]) -> NDArray[np.float64] | None:
    """[rows, width], if all rows hold numbers: either flat, or nested as `shape`."""
    width, numbers = math.prod(shape), flat_numbers(rows)
    if numbers is None or len(numbers) != len(rows) * width:
        return None
    fits = _all_have_shape(rows, [width]) or _all_have_shape(rows, shape)
    return numbers.reshape(-1, width) if fits else None


def _all_have_shape(arrays: Any, shape: Sequence[int]) -> bool:
    try:
        if set(map(len, arrays)) != {shape[0]}:
            return False
    except TypeError:  # a number in place of an array
        return False
    return len(shape) == 1 or all(_all_have_shape(inner, shape[1:]) for inner in arrays)


class _UnparsedRows(msgspec.Struct, forbid_unknown_fields=True):
    inputs: list[msgspec.Raw]


def large_number_rows(body: bytes, shape: Sequence[int], limits: Limits) -> NDArray[Any] | None:
    """`number_rows` of a body's `inputs`, a few at a time.

    Parsing it whole would fill a dozen times its size, and hold the GIL four times as long.
    """
    try:
        rows = msgspec.json.decode(body, type=_UnparsedRows).inputs
    except (ValueError, RecursionError):
        return None
    limits.check("max_request_rows", len(rows), "Rows", TooLarge)
    pieces, step = [], 1 + PIECE_CELLS // math.prod(shape)
    for start in range(0, len(rows), step):
        piece = parse_document(b'{"inputs": [%b]}' % b",".join(rows[start : start + step]))
        if (numbers := number_rows(piece["inputs"], shape)) is None:
            return None
        pieces.append(numbers)
    return np.concatenate(pieces) if pieces else None
