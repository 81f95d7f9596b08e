"""Rows that come to a model as Python values, or as the bytes of a file.

Polars, Pillow and SciPy are slow to load, and a process that only sees JSON never needs them.
"""

import math
from typing import Any, NamedTuple, NoReturn

import numpy as np

from epochal.data.protocols import ArraySchema, Columns, TableSchema
from epochal.data.tables.reading.records import columns_from_rows
from epochal.errors import Invalid, UnsupportedMedia
from epochal.limits import Limits


class Values:
    """A list of rows, each an object by column name or a list; or an array, or a data frame."""

    def __init__(self, rows: Any) -> None:
        if isinstance(rows, str | bytes | dict) or not hasattr(rows, "__len__"):
            raise Invalid("Give a list of rows, even for one row.", "inputs")
        if not len(rows):
            raise Invalid("There are no rows. Give at least one.", "inputs")
        self._rows = rows

    def columns(self, schema: TableSchema) -> Columns:
        return columns_from_rows(_as_list(self._rows), *schema)

    def numbers(self, schema: ArraySchema) -> Any:
        """Objects give their values in order, as a frame's rows do, if all have the same keys."""
        rows = self._rows
        if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
            return rows
        names = list(rows[0])
        for number, row in enumerate(rows, 1):
            if list(row) != names:
                reason = "This model takes values by position, so give each row as a list"
                raise Invalid(f"Row {number} has other keys than row 1. {reason}.", "inputs")
        return [list(row.values()) for row in rows]


def _as_list(rows: Any) -> list[Any]:
    if hasattr(rows, "to_dicts"):  # Polars
        return list(rows.to_dicts())
    if hasattr(rows, "notna"):  # pandas, whose several missing markers become None
        return list(rows.astype(object).where(rows.notna(), None).to_dict("records"))
    return list(rows.tolist() if isinstance(rows, np.ndarray) else rows)


class Csv(NamedTuple):
    body: bytes
    limits: Limits

    def columns(self, schema: TableSchema) -> Columns:
        from epochal.data.tables.reading.batches import columns_from_csv

        return columns_from_csv(self.body, schema.wanted, schema.names, self.limits, schema.target)

    def numbers(self, schema: ArraySchema) -> Any:
        from epochal.data.tables.reading.batches import array_from_csv

        return array_from_csv(self.body, math.prod(schema.shape), self.limits)


class Picture(NamedTuple):
    """A PNG or JPEG file, which is one row."""

    body: bytes
    limits: Limits
    digit: bool | None = None
    """Whether to read it as a digit. By default, if the model learned from digits."""

    def columns(self, schema: TableSchema) -> Columns:
        _refuse_picture()

    def numbers(self, schema: ArraySchema) -> Any:
        from epochal.data.images.digits import read_digit
        from epochal.data.images.pictures import read_picture

        if not schema.pixels:
            _refuse_picture()
        digit = schema.digits if self.digit is None else self.digit
        if digit and len(schema.shape) != 2:
            raise Invalid(f"needs a model of grey images, not of shape {schema.shape}.", "digit")
        return (read_digit if digit else read_picture)(self.body, schema.shape, self.limits)[None]


def _refuse_picture() -> NoReturn:
    raise UnsupportedMedia("This model was not trained on images. Send JSON or text/csv.")
