"""Rows that come one by one: JSON's, or Python's own."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import Any

from epochal.data.protocols import TableSchema
from epochal.data.tables.reading.names import match_names, names_by_position
from epochal.errors import Invalid


def cells_by_column(rows: Sequence[Any], schema: TableSchema) -> list[list[Any]]:
    """The wanted columns' cells, from objects by name or from lists in column order."""
    wanted, names = schema.wanted, [column.name for column in schema.wanted]
    cells: list[list[Any]] = [[] for _ in wanted]
    start = 0
    for shape, run in groupby(rows, _shape):
        alike = list(run)
        keys = _keys(shape, names, schema.names, schema.target, f"Row {start + 1}")
        for values, key in zip(cells, keys, strict=True):
            values.extend(map(itemgetter(key), alike))
        start += len(alike)
    return cells


def all_cells(rows: Sequence[Any]) -> Iterator[list[Any]]:
    """Every column of the first row, wanted or not, each only when it is asked for."""
    if isinstance(rows[0], dict):
        for key in rows[0]:
            yield [row.get(key) for row in rows if isinstance(row, dict)]
    else:
        yield from map(list, zip_longest(*(row for row in rows if not isinstance(row, dict))))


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
