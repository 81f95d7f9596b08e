"""Telling a table's format from its content, and reading it into a grid."""

from collections.abc import Sequence
from typing import IO
from zipfile import ZipFile

from epochal.data.tables.reading.files import signatures
from epochal.data.tables.reading.files.delimited import read_delimited
from epochal.data.tables.reading.files.grid import Grid
from epochal.data.tables.reading.files.json_tables import JSON_START, read_json
from epochal.data.tables.reading.files.packing import all_bytes, measured, unpacked
from epochal.data.tables.reading.files.parquet import read_parquet
from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.text import as_utf8, check_text
from epochal.data.tables.reading.files.workbook import read_xls, read_zipped_workbook
from epochal.data.tables.reading.names import column_names
from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits
from epochal.specs.dataset import ReadOptions

START_BYTES = 100_000


def read_grid(
    file: IO[bytes],
    options: ReadOptions,
    limits: Limits,
    expected: Sequence[str] = (),
    *,
    in_request: bool = False,
) -> Grid:
    """The table in a seekable `file` of any format, with at least one row.

    `expected` holds the column names that a model knows, which help to find the header.
    `in_request` holds the file to `max_request_rows`, and changes nothing else.
    """
    room = Room(limits, in_request)
    with unpacked(file, room) as (inside, warnings):
        return read_unpacked(inside, warnings, options, room, expected)


def read_unpacked(
    file: IO[bytes] | ZipFile,
    warnings: list[str],
    options: ReadOptions,
    room: Room,
    expected: Sequence[str] = (),
) -> Grid:
    grid = _by_format(file, warnings, options, room, expected)
    grid.warnings[:0] = warnings
    if not grid.rows:
        raise Invalid("The file has no rows of data. If its one row is data, set header=false.")
    if room.in_request:
        room.limits.check("max_request_rows", grid.rows, "Rows", TooLarge)
    if options.columns is not None:
        _rename(grid, options.columns)
    return grid


def _by_format(
    file: IO[bytes] | ZipFile,
    warnings: list[str],
    options: ReadOptions,
    room: Room,
    expected: Sequence[str],
) -> Grid:
    if isinstance(file, ZipFile):
        if signatures.zip_format(file) == "npz":
            raise Invalid("The file holds arrays (npz), and a table is needed.")
        return read_zipped_workbook(file, options, room, expected)
    start = file.read(START_BYTES)
    signatures.refuse_binary(start)
    if start.startswith((b"PAR1\x15", b"PAR1\x18")):
        return read_parquet(all_bytes(measured(file, room)), room)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return read_xls(all_bytes(measured(file, room)), options, room, expected)
    ascii_start = start.decode("ascii", "ignore").replace("\0", "")  # alike in every encoding
    is_json = bool(JSON_START.match(ascii_start)) and not options.separator
    check_text(file, room, is_json)
    text = as_utf8(all_bytes(file), options.encoding, warnings)
    signatures.refuse_text(text.read(START_BYTES).lstrip())
    return (read_json if is_json else read_delimited)(text, options, room, expected)


def _rename(grid: Grid, names: list[str]) -> None:
    grid.drop_empty_end(len(names))
    if len(names) != len(grid.columns):
        raise Invalid(f"{len(names)} names for the file's {len(grid.columns)} columns.", "columns")
    if column_names(names) != names:
        raise Invalid("each name must be different, with no run of spaces.", "columns")
    grid.header = list(grid.columns) if grid.named else []
    grid.booleans = [
        new for new, old in zip(names, grid.columns, strict=True) if old in grid.booleans
    ]
    grid.columns = dict(zip(names, grid.columns.values(), strict=True))
    grid.named = True
