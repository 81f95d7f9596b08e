"""JSON bodies that hold many rows.

simdjson checks the whole body and builds Python objects only when asked. So numbers go straight
into arrays, and rows are built one at a time, with other requests served in between.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import simdjson
from numpy.typing import NDArray

from epochal.api.bodies import parse_json
from epochal.errors import Invalid

ARRAYS = (simdjson.Array, list)
OBJECTS = (simdjson.Object, dict)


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
    return {name: document.get(name) for name in document}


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
    """[rows, width], if each row holds numbers, flat or nested as `shape`."""
    width = math.prod(shape)
    if all(_has_shape(row, [width]) or _has_shape(row, shape) for row in rows):
        numbers = flat_numbers(rows)
        if numbers is not None and len(numbers) == len(rows) * width:
            return numbers.reshape(-1, width)
    return None


def _has_shape(value: Any, shape: Sequence[int]) -> bool:
    if not isinstance(value, simdjson.Array) or len(value) != shape[0]:
        return False
    return len(shape) == 1 or all(_has_shape(inner, shape[1:]) for inner in value)
