"""JSON rows at prediction."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Columns
from epochal.data.tables.reading.cells import Unreadable, as_text, read_category, read_quantity
from epochal.data.tables.reading.names import match_names, names_by_position
from epochal.errors import Invalid
from epochal.specs.dataset import Column

NUMERIC = {int, float, type(None)}


def columns_from_rows(
    rows: Sequence[Any],
    wanted: Sequence[Column],
    all_names: Sequence[str],
    target: str | None = None,
) -> Columns:
    """Read the `wanted` columns from objects by name, or from lists in column order."""
    names = [column.name for column in wanted]
    cells: list[list[Any]] = [[] for _ in wanted]
    start = 0
    for shape, run in groupby(rows, _shape):
        alike = list(run)
        keys = _keys(shape, names, all_names, target, f"Row {start + 1}")
        for values, key in zip(cells, keys, strict=True):
            values.extend(map(itemgetter(key), alike))
        start += len(alike)
    return {
        column.name: read_values(values, column)
        for column, values in zip(wanted, cells, strict=True)
    }


def _shape(row: Any) -> Any:
    if isinstance(row, dict):
        return row.keys()
    return len(row) if isinstance(row, list | tuple) else None


def _keys(
    shape: Any, names: list[str], all_names: Sequence[str], target: str | None, where: str
) -> Sequence[Any]:
    """The key or index of each wanted column in rows of this shape."""
    if shape is None:
        raise Invalid(f"{where} must be an object by column name, or a list in column order.")
    if not isinstance(shape, int):
        return match_names(names, shape, all_names, where)
    order = names_by_position(shape, names, all_names, target, where)
    positions = {name: position for position, name in enumerate(order)}
    return [positions[name] for name in names]


def read_values(values: list[Any], column: Column) -> NDArray[np.float64] | list[str | None]:
    if column.type == "number" and NUMERIC.issuperset(map(type, values)):
        with suppress(OverflowError):  # the slow way names the row
            if np.inf not in values and -np.inf not in values:
                return np.array(values, np.float64)
    quantity = column.type in ("number", "date")
    meanings: dict[str, Any] = {}
    read = []
    for row, value in enumerate(values):
        try:
            if column.type == "number" and type(value) is float and abs(value) != np.inf:
                read.append(value)  # as text, 1.234 could be taken for thousands
                continue
            text = as_text(value)
            if text not in meanings:
                meanings[text] = (
                    read_quantity(text, column.type, column.notation)
                    if quantity
                    else read_category(text, column.notation)
                )
            read.append(meanings[text])
        except Unreadable as problem:
            raise problem.at(row, column.name, value) from None
    return np.array(read, np.float64) if quantity else read  # type: ignore[return-value]
