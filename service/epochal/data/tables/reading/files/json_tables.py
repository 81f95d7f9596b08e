"""Tables in JSON: rows in a list or on lines, the forms that pandas writes, an API's reply."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl

from epochal.data.tables.reading.files.grid import Grid, cell_text, named_grid
from epochal.data.tables.reading.files.headers import find_layout
from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.row_traits import HEAD_ROWS
from epochal.errors import Invalid
from epochal.specs.dataset import ReadOptions
from epochal.wording import listed, quoted

GAP = re.compile(r"(?:[\s,]++|(?://|#|```)[^\n]*+)*+")  # with comments, and Markdown's fences
LIST_OF_ROWS = re.compile(GAP.pattern + r"\[(?=\s*[{\[\]])")
JSON_START = re.compile(
    r"(?!,)" + GAP.pattern + r'(?:\[\s*[{\[\]]|\{\s*["}]|\[["\d-][^\n\]]*+\]\s*\n\[)'
)
NOT_A_TABLE = "The JSON holds no table. Write a list of rows, each an object by column name."

Named = list[tuple[str, list[Any]]]


def read_json(text: io.BytesIO, options: ReadOptions, room: Room, expected: Sequence[str]) -> Grid:
    warnings: list[str] = []
    try:
        rows = list(islice(_values(text.getvalue().decode()), room.most_rows + 1))
        room.check_rows(len(rows))
        table = _table(rows, room, warnings)
        named = True
        if not any(name for name, _ in table):
            table, named = _with_header(table, options, expected)
        "".join(name for name, _ in table).encode()  # JSON can spell half a character
        grid = named_grid([(name, _cells(values)) for name, values in table])
    except Invalid:
        raise
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The JSON is damaged or cut short: {quoted(error)}.") from None
    grid.named, grid.warnings = named, warnings + grid.warnings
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


def _table(rows: list[Any], room: Room, warnings: list[str]) -> Named:
    """Each column's name and values. Lists give no names."""
    if len(rows) == 2 and [type(row) for row in rows] == [dict, list]:  # a page's details first
        rows = [{"details": rows[0], "rows": rows[1]}]
    if len(rows) == 1 and isinstance(rows[0], dict):
        return _from_object(rows[0], room, warnings)
    return _from_rows(rows, room)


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
    parts = list(whole.values())
    if lists := [(len(rows), path, rows) for path, rows in _lists_of_rows(whole, "")]:
        _, path, rows = max(lists, key=lambda found: found[0])
        names = whole.get("columns", whole.get("fields"))
        if isinstance(rows[0], list) and isinstance(names, list):
            return _split(rows, names, whole.get("index"), room)
        columns = sum(isinstance(part, list) and len(part) == len(rows) for part in parts)
        if columns < max(2, len(parts)):
            if others := [key for key in whole if key != path.partition(".")[0]]:
                warnings.append(f"Read the rows under {quoted(path)}, and not {listed(others)}.")
            return _from_rows(rows, room)
    if parts and all(isinstance(part, list) for part in parts):
        if len(set(map(len, parts))) > 1:
            raise Invalid(f"The JSON's lists {listed(whole)} differ in length. {NOT_A_TABLE}")
        room.check_cells(len(parts[0]), len(parts))
        return list(whole.items())
    if parts and all(isinstance(part, dict) for part in parts):
        if len(parts) == 1 and all(isinstance(part, dict | list) for part in parts[0].values()):
            return _from_object(parts[0], room, warnings)
        return _from_labelled(whole, room)
    return _from_rows([whole], room)


def _lists_of_rows(whole: dict[str, Any], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    for key, part in islice(whole.items(), HEAD_ROWS):
        if key in ("schema", "columns", "fields", "index"):  # these describe the rows
            continue
        if isinstance(part, dict):
            yield from _lists_of_rows(part, f"{prefix}{key}.")
        elif isinstance(part, list) and part and isinstance(part[0], dict | list):
            yield prefix + key, part


def _split(rows: list[Any], names: list[Any], index: Any, room: Room) -> Named:
    """Names apart from rows, and perhaps the rows' labels too."""
    names = [name.get("name", "") if isinstance(name, dict) else name for name in names]
    names = [" ".join(map(str, name)) if isinstance(name, list) else str(name) for name in names]
    table = _from_rows(rows, room, names)
    return [("", index), *table] if isinstance(index, list) and len(index) == len(rows) else table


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


def _with_header(table: Named, options: ReadOptions, expected: Sequence[str]) -> tuple[Named, bool]:
    """Rows that are lists may start with a row of names, as in a spreadsheet."""
    head = list(islice(zip(*(values for _, values in table), strict=True), HEAD_ROWS))
    texts = [["" if isinstance(v, dict | list) else cell_text(v) for v in row] for row in head]
    if not head or not all(isinstance(value, str) for value in head[0]) or not all(map(any, texts)):
        return table, False
    layout = find_layout(texts, options, expected)
    if layout.start != 1 or layout.header is None:
        return table, False
    return [(values[0], values[1:]) for _, values in table], True


def _cells(values: list[Any]) -> pl.Series | str:
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        return "lists or records"
    if kinds in ({int}, {float}, {int, float}):
        with suppress(OverflowError, TypeError):  # too long a number stays text
            return pl.Series(values, dtype=pl.Int64 if kinds == {int} else pl.Float64)
    return pl.Series([cell_text(value) for value in values], dtype=pl.String)
