"""JSON in requests and replies."""

from typing import Any, TypeVar

import msgspec
import orjson
from pydantic_core import from_json

from epochal.errors import Invalid, Malformed

Outline = TypeVar("Outline")


def parse_json(text: bytes) -> Any:
    """NaN and Infinity pass here: Python clients write them, and validation can name the field."""
    try:
        return from_json(text, allow_inf_nan=True)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise Invalid("The body is nested far past the limit max_nesting.") from None
        raise Malformed(f"The body is not valid JSON: {error}.") from None


def parse_request(text: bytes) -> dict[str, Any]:
    if not isinstance(fields := parse_json(text), dict):
        raise Invalid('send a JSON object, as in {"inputs": [...]}.', "inputs")
    return fields


def skim(text: bytes, decoder: msgspec.json.Decoder[Outline]) -> Outline | None:
    """Check all of `text`, but build no objects for its `Raw` parts.

    None leaves it to `parse_json`, which takes more, and says more of what it refuses.
    """
    try:
        return decoder.decode(text)
    except (ValueError, RecursionError):
        return None


def to_json(fields: dict[str, Any]) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)
