"""Tables in JSON: rows in a list or on lines, the forms that pandas writes, rows under a key."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl

from epochal.data.tables.reading.cells import as_text
from epochal.data.tables.reading.files.grid import Grid, cell_text, named_grid
from epochal.data.tables.reading.files.headers import find_layout
from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.row_traits import HEAD_ROWS
from epochal.errors import Invalid
from epochal.specs.dataset import ReadOptions
from epochal.wording import listed, quoted

GAP = re.compile(r"[\s,]*")
LIST_OF_ROWS = re.compile(r"\s*\[(?=\s*[{\[\]])")
JSON_START = re.compile(r'\s*(?:\[\s*[{\[\]]|\{\s*["}]|\[["\d-][^\n\]]*+\]\s*\n\[)')
NOT_A_TABLE = "The JSON holds no table. Write a list of rows, each an object by column name."
ABOUT_ROWS = {"columns", "index"}  # as pandas names them

Named = list[tuple[str, list[Any]]]


def read_json(text: io.BytesIO, options: ReadOptions, room: Room, expected: Sequence[str]) -> Grid:
    warnings: list[str] = []
    floats: set[str] = set()
    try:
        content = text.getvalue().decode()
        rows = list(islice(_values(content), room.most_rows + 1))
        if len(rows) == 1 and content.lstrip().startswith("{") and not _is_row(rows[0], expected):
            table = _from_object(rows[0], room, warnings)
        else:
            table = _from_rows(rows, room)
        del content, rows
        named = any(name for name, _ in table)
        if not named and _starts_with_header(table, options, expected):
            table, named = [(values[0], values[1:]) for _, values in table], True
        "".join(name for name, _ in table).encode()  # JSON can spell half a character
        grid = named_grid([(name, _cells(values, floats)) for name, values in table])
    except Invalid:
        raise
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The JSON is damaged or cut short: {quoted(error)}.") from None
    grid.named, grid.floats, grid.warnings = named, floats, warnings + grid.warnings
    return grid


def _values(text: str) -> Iterator[Any]:
    """The items of a list, or the value on each line: one at a time, to be counted."""
    decode = json.JSONDecoder().raw_decode
    opened = LIST_OF_ROWS.match(text)
    at = opened.end() if opened else 0
    while (gap := GAP.match(text, at)) and (at := gap.end()) < len(text):
        if opened and text[at] == "]":
            opened, at = None, at + 1
        else:
            value, at = decode(text, at)
            yield value
    if opened:
        raise ValueError("the list is not closed")


def _is_row(whole: dict[str, Any], expected: Sequence[str]) -> bool:
    """Whether a lone object has a value of its own for a column that the model knows."""
    return any(not isinstance(whole.get(name, []), list | dict) for name in expected)


def _from_rows(rows: list[Any], room: Room, names: Sequence[str] = ()) -> Named:
    if not rows:
        raise Invalid("The JSON has no rows.")
    room.check_rows(len(rows))
    for number, row in enumerate(rows, 1):
        if type(row) is not type(rows[0]) or not isinstance(row, dict | list):
            raise Invalid(f"Row {number} is {quoted(row)}. {NOT_A_TABLE}")
        if isinstance(row, list) and len(row) != len(names or rows[0]):
            raise Invalid(f"Row {number} has {len(row)} values, not {len(names or rows[0])}.")
    if isinstance(rows[0], list):
        names = names or [""] * len(rows[0])
        room.check_cells(len(rows), len(names))
        table = list(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    else:
        table = _by_key(rows, "", room, [])
    if not table:
        raise Invalid(NOT_A_TABLE)
    return table


def _by_key(rows: list[Any], prefix: str, room: Room, table: Named) -> Named:
    """Add the columns of these objects to `table`. Inner objects give names such as `user.age`."""
    keys = dict.fromkeys(key for row in rows if row for key in row)
    room.check_cells(len(rows), len(table) + len(keys))
    for key in keys:
        values = [row.get(key) if row else None for row in rows]
        if set(map(type, values)) - {type(None)} == {dict}:
            _by_key(values, f"{prefix}{key}."[-200:], room, table)
        else:
            table.append((prefix + key, values))
    return table


def _from_object(whole: dict[str, Any], room: Room, warnings: list[str]) -> Named:
    lists = {key: part for key, part in whole.items() if isinstance(part, list) and part}
    tables = [key for key in lists.keys() - ABOUT_ROWS if isinstance(lists[key][0], dict | list)]
    by_column = len(lists) == len(whole) and len({*map(len, lists.values())}) == 1
    if tables and (len(whole) == 1 or not by_column or "columns" in whole):
        key = max(sorted(tables), key=lambda key: len(lists[key]))
        if "columns" in lists and isinstance(lists[key][0], list):
            names = [n.get("name", "") if isinstance(n, dict) else n for n in lists["columns"]]
            table, index = _from_rows(lists[key], room, [*map(str, names)]), lists.get("index", [])
            return [("", index), *table] if len(index) == len(lists[key]) else table
        if others := [other for other in whole if other != key]:
            warnings.append(f"Read the rows under {quoted(key)}, and not {listed(others)}.")
        return _from_rows(lists[key], room)
    if by_column:
        room.check_cells(max(map(len, lists.values())), len(lists))
        return list(lists.items())
    kinds = {*map(type, whole.values())}
    if kinds == {list}:
        raise Invalid(f"The JSON's lists {listed(whole)} differ in length. {NOT_A_TABLE}")
    if (
        kinds == {dict}
        and len(whole) == 1
        and {list, dict} & {*map(type, whole[min(whole)].values())}
    ):
        raise Invalid(f"The JSON's rows lie too deep. {NOT_A_TABLE}")
    return _from_labelled(whole, room) if kinds == {dict} else _from_rows([whole], room)


def _from_labelled(whole: dict[str, dict[str, Any]], room: Room) -> Named:
    """Objects in an object: columns of labelled rows, as pandas writes, or labelled rows."""
    inner = list(dict.fromkeys(key for part in whole.values() for key in part))
    parts = list(islice(whole.values(), HEAD_ROWS))
    # A column's values are of one kind. Failing that, rows are numbered, or are the more.
    as_columns = (
        _alike([list(islice(part.values(), HEAD_ROWS)) for part in parts]),
        all(map(str.isdecimal, inner)),
        len(inner),
    )
    as_rows = (
        _alike([[part.get(key) for part in parts] for key in inner[:HEAD_ROWS]]),
        all(map(str.isdecimal, whole)),
        len(whole),
    )
    if as_rows > as_columns:
        return [("", list(whole)), *_from_rows(list(whole.values()), room)]
    room.check_cells(len(inner), len(whole))
    return [("", inner), *((name, list(map(part.get, inner))) for name, part in whole.items())]


def _alike(columns: list[list[Any]]) -> bool:
    return all(len({type(v) is str for v in values if v is not None}) < 2 for values in columns)


def _starts_with_header(table: Named, options: ReadOptions, expected: Sequence[str]) -> bool:
    """Rows that are lists may start with a row of names, as in a spreadsheet."""
    head = list(islice(zip(*(values for _, values in table), strict=True), HEAD_ROWS))
    texts = [["" if isinstance(v, dict | list) else as_text(v) for v in row] for row in head]
    if not head or not all(isinstance(value, str) for value in head[0]) or not all(map(any, texts)):
        return False
    layout = find_layout(texts, options, expected)
    return layout.start == 1 and layout.header is not None


def _cells(values: list[Any], floats: set[str]) -> pl.Series | str:
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        return "lists or records"
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds in ({int}, {float}, {int, float}):
        with suppress(OverflowError, TypeError):  # too long a number stays text
            return pl.Series(values, dtype=pl.Int64 if kinds == {int} else pl.Float64)
    return pl.Series([cell_text(value, floats) for value in values], dtype=pl.String)
