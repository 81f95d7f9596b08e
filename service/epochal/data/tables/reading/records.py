"""Rows that come one by one: JSON's, or Python's own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from epochal.data.protocols import TableSchema
from epochal.data.tables.reading.by_schema import LeftOut
from epochal.data.tables.reading.names import match_present, names_by_position
from epochal.errors import Invalid


def cells_by_column(rows: Sequence[Any], schema: TableSchema) -> list[list[Any]]:
    """The wanted columns' cells, from objects by name or from lists in column order."""
    cells: dict[str, list[Any]] = {column.name: [] for column in schema.wanted}
    start = 0
    for shape, run in groupby(rows, _shape):
        keys = _keys(shape, [*cells], schema, f"Row {start + 1}")
        while alike := list(islice(run, 1000)):  # Rows may be made only as they are asked for.
            for name, values in cells.items():
                if name in keys:
                    values.extend(map(itemgetter(keys[name]), alike))
                else:
                    cells[name] = values if isinstance(values, LeftOut) else LeftOut(values)
                    cells[name].extend([None] * len(alike))
            start += len(alike)
    return [*cells.values()]


def all_cells(rows: Sequence[Any]) -> Iterator[list[str]]:
    """The different texts of every column, wanted or not, gathered only if they are asked for."""
    texts: defaultdict[Any, dict[str, None]] = defaultdict(dict)
    for row in rows:
        for key, cell in row.items() if isinstance(row, dict) else enumerate(row):
            if type(cell) is str:
                texts[key][cell] = None
    yield from map(list, texts.values())


def _shape(row: Any) -> Any:
    if isinstance(row, dict):
        return row.keys()
    return len(row) if isinstance(row, list | tuple) else None


def _keys(shape: Any, names: list[str], schema: TableSchema, where: str) -> dict[str, Any]:
    """The key or index of each wanted column that rows of this shape hold."""
    if shape is None:
        raise Invalid(f"{where} must be an object by column name, or a list in column order.")
    if not isinstance(shape, int):
        return match_present(names, schema.optional, shape, schema.names, where)
    return {name: place for place, name in enumerate(names_by_position(shape, schema, where))}
