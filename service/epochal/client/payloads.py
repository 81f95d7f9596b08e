"""Python values as bodies: specs, and rows in batches for prediction.

NaN and infinity are sent as they are, so that the server says which of them it can take. The
quick encoder would turn both into null, so it gets only data in which that changes nothing.
"""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sized
from datetime import date, time, timedelta
from typing import Any, NamedTuple

from epochal.errors import Invalid
from epochal.frames import is_frame, to_polars

# Well below the server's default limits, and quick enough not to hold up other predictions.
BATCH_ROWS = 10_000
BATCH_CELLS = 1_000_000
EXPLAINED_CELLS = 20_000


class Batch(NamedTuple):
    first_row: int
    body: bytes
    media_type: str


def batches(rows: Any, explained: bool = False) -> Iterator[Batch]:
    """A frame goes as a file, so that it is read as it would be at an upload."""
    rows = _sliceable(rows)
    cells = rows.width if is_frame(rows) else _cells(rows[0]) if len(rows) else 1
    most = EXPLAINED_CELLS if explained else BATCH_CELLS
    step = max(1, min(BATCH_ROWS, most // max(cells, 1)))
    for start in range(0, max(len(rows), 1), step):
        some = rows[start : start + step]
        if is_frame(rows):
            some.write_parquet(file := io.BytesIO(), compression="lz4", statistics=False)
            yield Batch(start, file.getvalue(), "application/vnd.apache.parquet")
        else:
            inputs = encode(some) if isinstance(some, list) else _encode_array(some)
            yield Batch(start, b'{"inputs":' + inputs + b"}", "application/json")


def encode(value: Any) -> bytes:
    return json.dumps(value, default=_plain, separators=(",", ":")).encode()


def _sliceable(rows: Any) -> Any:
    if is_frame(rows):
        return to_polars(rows)
    if isinstance(rows, Mapping) or hasattr(rows, "to_dict"):  # One row, by column name.
        return [rows]
    if hasattr(rows, "toarray"):
        return rows.toarray()
    if not isinstance(rows, Iterable):
        raise Invalid("Give a list of rows, an array, a data frame, or a table's or image's path.")
    if hasattr(rows, "mask"):  # The masked values become None.
        return rows.tolist()  # type: ignore[attr-defined]
    return rows.__array__() if hasattr(rows, "__array__") else list(rows)


def _cells(row: Any) -> int:
    if isinstance(row, list | tuple):
        return len(row) * _cells(row[0]) if row else 0
    return int(getattr(row, "size", len(row) if isinstance(row, Sized) else 1))


def _encode_array(array: Any) -> bytes:
    import numpy as np
    import orjson

    if array.dtype.kind in "iuf" and array.dtype.isnative and np.isfinite(array).all():
        return orjson.dumps(np.ascontiguousarray(array), option=orjson.OPT_SERIALIZE_NUMPY)
    return encode(array)


def _plain(value: Any) -> Any:
    from decimal import Decimal

    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return float(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_unset=True)
    if hasattr(value, "to_dict"):  # a row of a pandas frame
        return value.to_dict()
    if hasattr(value, "tolist") and hasattr(value, "dtype"):
        # As they are, times in nanoseconds would become integers.
        return (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).tolist()
    raise Invalid(f"A {type(value).__name__} cannot be sent. Give numbers, text and dates.")
