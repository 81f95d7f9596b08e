"""JSON in requests."""

from typing import Any

import numpy as np
from pydantic_core import from_json

from epochal.errors import Invalid, Malformed, TooLarge
from epochal.limits import MB, Limits

VALUE_BYTES = 16
"""What a value counts as, since it takes so much more room parsed than written."""


def parse_json(text: bytes) -> Any:
    """NaN and Infinity pass here: Python clients write them, and validation can name the field."""
    try:
        return from_json(text, allow_inf_nan=True)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise Invalid("The body is nested far past the limit max_nesting.") from None
        raise Malformed(f"The body is not valid JSON: {error}.") from None


def parse_object(text: bytes) -> dict[str, Any]:
    if not isinstance(fields := parse_json(text), dict):
        raise Invalid('send a JSON object, as in {"inputs": [...]}.', "inputs")
    return fields


def check_values(text: bytes, limits: Limits) -> None:
    """Refuse a text before each of its values becomes an object. A list or an object is several."""
    if 3 * VALUE_BYTES * len(text) <= limits.max_body_bytes:
        return
    commas = brackets = 0
    for start in range(0, len(text), MB):
        codes = np.frombuffer(text, np.uint8)[start : start + MB]
        commas += int(np.count_nonzero(codes == ord(",")))
        brackets += int(np.count_nonzero(codes | 32 == ord("{")))  # and [
    what = f"Bytes of the body's values, at {VALUE_BYTES} each"
    limits.check("max_body_bytes", VALUE_BYTES * max(commas, 3 * brackets), what, TooLarge)
