"""Python values as JSON: specs, and rows in batches for prediction."""

from collections.abc import Iterator, Mapping, Sized
from typing import Any

import orjson
from pydantic_core import PydanticSerializationError, to_json

from epochal.client.frames import is_frame, to_polars
from epochal.errors import Invalid

# Well below the server's default limits, and quick enough not to hold up other predictions.
BATCH_ROWS = 10_000
BATCH_CELLS = 1_000_000


def batches(rows: Any) -> Iterator[tuple[int, bytes]]:
    """Each request's first row and body."""
    rows = _sliceable(rows)
    cells = rows.width if is_frame(rows) else _cells(rows[0]) if len(rows) else 1
    step = max(1, min(BATCH_ROWS, BATCH_CELLS // max(cells, 1)))
    for start in range(0, max(len(rows), 1), step):
        yield start, b'{"inputs":' + _encode_batch(rows[start : start + step]) + b"}"


def encode(value: Any) -> bytes:
    """NaN and infinity are sent as they are: the server says which of them it can take."""
    try:
        return to_json(value, fallback=_plain, timedelta_mode="float")
    except PydanticSerializationError as error:
        raise Invalid(f"This cannot be sent as JSON. {error}") from None


def _sliceable(rows: Any) -> Any:
    if is_frame(rows):
        return to_polars(rows)
    if isinstance(rows, Mapping):
        return [dict(rows)]
    if hasattr(rows, "toarray"):
        return rows.toarray()
    return rows.__array__() if hasattr(rows, "__array__") else list(rows)


def _cells(row: Any) -> int:
    if isinstance(row, list | tuple):
        return len(row) * _cells(row[0]) if row else 0
    return int(getattr(row, "size", len(row) if isinstance(row, Sized) else 1))


def _encode_batch(rows: Any) -> bytes:
    if is_frame(rows):
        rows = rows.to_dicts()
    elif not isinstance(rows, list):
        import numpy as np

        if rows.dtype.kind in "iuf" and rows.dtype.isnative and np.isfinite(rows).all():
            return orjson.dumps(np.ascontiguousarray(rows), option=orjson.OPT_SERIALIZE_NUMPY)
    return encode(rows)


def _plain(value: Any) -> Any:
    if type(value).__name__ == "NAType":  # pandas.NA
        return None
    if not hasattr(value, "tolist"):
        raise Invalid(f"A {type(value).__name__} cannot be sent. Give numbers, text and dates.")
    if getattr(value.dtype, "kind", "") == "M":  # As they are, nanoseconds become integers.
        value = value.astype("datetime64[us]")
    return value.to_dict() if hasattr(value, "to_dict") else value.tolist()
