"""CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Mapping
from typing import Any

import orjson
import polars as pl

FORMULA = "^(?:[\t\r\n]|\\s*[-+=@\uff0b\uff0d\uff1d\uff20])"
# A sign in front of a plain number starts no formula, so labels such as -1 stay as they are.
SIGNED_NUMBER = r"^[-+][0-9]+(?:\.[0-9]+)?$"


def to_csv(
    columns: pl.DataFrame | Mapping[str, Any], verbatim: bool = False, header: bool = True
) -> bytes:
    """Write UTF-8 CSV. Unless `verbatim`, text that could run as a formula gets a leading `'`."""
    if not isinstance(columns, pl.DataFrame) and all(len(cells) == 1 for cells in columns.values()):
        rows = [list(columns)] * header + [[cells[0] for cells in columns.values()]]
        return b"".join(b",".join(_cell(cell, verbatim) for cell in row) + b"\n" for row in rows)
    frame = pl.DataFrame(columns)
    # The header is written as a row, since escaping could make two names the same.
    parts = [pl.DataFrame([frame.columns], orient="row")] if header else []
    return b"".join(_write(part, verbatim) for part in [*parts, frame])


def _cell(value: Any, verbatim: bool) -> bytes:
    """As `_write` would, which takes longer over one row than predicting it does."""
    if not isinstance(value, str):
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).replace(b"null", b"")
    if not verbatim and re.match(FORMULA, value) and not re.fullmatch(SIGNED_NUMBER, value):
        value = "'" + value
    if not value or re.search('[",\r\n]', value):
        value = '"' + value.replace('"', '""') + '"'
    return str(value).encode()


def _write(frame: pl.DataFrame, verbatim: bool) -> bytes:
    cells = pl.DataFrame(
        {str(position): _cells(column, verbatim) for position, column in enumerate(frame)}
    )
    return cells.write_csv(include_header=False).encode()


def _cells(column: pl.Series, verbatim: bool) -> pl.Series:
    column = column.rename("cells")
    if column.dtype.is_float():
        return column.fill_nan(None)
    if verbatim or column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    runs = text.str.contains(FORMULA) & ~text.str.contains(SIGNED_NUMBER)
    return ("'" + text).zip_with(runs, text) if runs.any() else text
