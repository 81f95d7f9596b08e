"""What is known of a dataset without loading its rows."""

from typing import Literal

from pydantic import BaseModel

ColumnType = Literal["number", "category", "date", "text"]


class Column(BaseModel):
    name: str
    type: ColumnType
    missing: int
    distinct: int
    integer: bool = False
    """Every value is a whole number."""
    summary: dict[str, float | str | list[str] | None] = {}


class DatasetInfo(BaseModel):
    kind: Literal["table", "arrays"]
    rows: int
    columns: list[Column] = []
    """For a table, every column. For arrays, the target alone."""
    shape: list[int] = []
    """For arrays, the shape of one input row: [28, 28] for MNIST."""
    warnings: list[str] = []
