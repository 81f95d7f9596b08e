"""A CSV file of one plain row, as applications send it. This spares it the general reader.

With one row there are no titles, totals or notes to look for, and finding that out takes many
times as long as the prediction.
"""

import csv

from epochal.data.protocols import Columns, TableSchema
from epochal.data.tables.reading.by_schema import read_columns
from epochal.data.tables.reading.names import loosely, names_by_position
from epochal.errors import Invalid

LONGEST = 100_000
SEPARATORS = ",;\t|"


def read_one_row(body: bytes, schema: TableSchema) -> tuple[Columns, list[str]] | None:
    """What `TableFile` would give, or None if the file needs more than splitting."""
    if schema.header or not (split := _split(body)):
        return None
    separator, (*header, row) = split
    wanted = [column.name for column in schema.wanted]
    try:
        names = header[0] if header else _unwritten_names(row, schema)
    except Invalid:
        return None
    cells = dict(zip(names, row, strict=False))
    if not (len(cells) == len(names) == len(row) and {*wanted} <= cells.keys() <= {*schema.names}):
        return None
    if not any(row) or row == names:
        return None
    found, others = [[cells[name]] for name in wanted], ([cell] for cell in row)
    return read_columns(found, schema.wanted, others, separator=separator)[:2]


def _split(body: bytes) -> tuple[str, list[list[str]]] | None:
    if len(body) > LONGEST or b"\0" in body:
        return None
    try:
        lines = body.decode("utf-8-sig").rstrip("\r\n").replace("\r\n", "\n").split("\n")
        (separator,) = (mark for mark in SEPARATORS if mark in lines[0])
        rows = [*csv.reader(lines[:3], delimiter=separator, skipinitialspace=True, strict=True)]
    except (ValueError, csv.Error):
        return None
    if len(rows) != len(lines) or len(rows) > 2 or (len(rows) == 1 and not _starts_plainly(body)):
        return None
    return separator, [[cell.strip() for cell in row] for row in rows]


def _starts_plainly(body: bytes) -> bool:
    """Unlike JSON, markup or a comment."""
    return body.lstrip(b'"-')[:1].isalnum()


def _unwritten_names(row: list[str], schema: TableSchema) -> list[str]:
    if not row[-1] or not {*map(loosely, row)}.isdisjoint(map(loosely, schema.names)):
        return []
    return [*names_by_position(len(row), schema, "")]
