"""Parquet files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import polars as pl

from epochal.data.tables.reading.files.apart import read_apart
from epochal.data.tables.reading.files.grid import Grid, named_grid
from epochal.data.tables.reading.files.parquet_footer import mended
from epochal.data.tables.reading.files.room import Room
from epochal.errors import Invalid
from epochal.wording import quoted

SLICE_CELLS = 4_000_000
LONGEST_ID = 64
ARROW_ONLY = (pl.Duration, pl.Int128, pl.UInt128)
PERIOD = re.compile(r'"\d*([YAQMWD]|h|min|s|H|T|S)(?:-(\w+))?"')
PERIOD_UNITS = {"Y": "Y", "A": "Y", "M": "M", "Q": "3M", "W": "W", "D": "D"}
PERIOD_UNITS |= {"h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s"}
MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, RecursionError)
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, OverflowError)


def read_parquet(content: bytes, room: Room) -> Grid:
    with _refusing_damage():
        content, typed_ending = mended(content, room)
    return read_apart(_read, content, typed_ending, room)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Invalid:
        raise
    except UNREADABLE + MISSHAPEN as error:
        raise Invalid(f"The Parquet file is damaged or cut short: {quoted(error)}.") from None


def _read(content: bytes, typed_ending: bytes, room: Room) -> Grid:
    with _refusing_damage():
        types = pl.read_parquet_schema(b"PAR1" + typed_ending)
        scan = pl.scan_parquet(content)
        flat = [name for name, kind in scan.collect_schema().items() if not kind.is_nested()]
        read = _columns(scan, flat, room, [])
        if arrows := [place for place, kind in enumerate(types.values()) if kind in ARROW_ONLY]:
            typed = pl.read_parquet(content + typed_ending, columns=arrows)
            read |= {column.name: column.alias("") for column in typed}
        columns = [
            (name, cells_of(read.pop(name), kind) if name in flat else "lists or records")
            for name, kind in types.items()
        ]
    return named_grid(columns)


def _columns(
    scan: pl.LazyFrame, names: list[str], room: Room, sizes: list[int]
) -> dict[str, pl.Series | None]:
    """The columns by name, with None for one that Polars cannot decode. Adds to their `sizes`."""
    places = {name: place for place, name in enumerate(scan.collect_schema())}
    chosen = scan.select(pl.nth([places[name] for name in names]))  # a name could be a pattern
    try:
        sizes.append(_text_size(chosen, room, sum(sizes)))
        return {column.name: column.alias("") for column in chosen.collect()}
    except pl.exceptions.ComputeError as error:
        if "not yet supported" not in str(error).lower():
            raise
    if len(names) == 1:
        return {names[0]: None}
    half = len(names) // 2
    return _columns(scan, names[:half], room, sizes) | _columns(scan, names[half:], room, sizes)


def _text_size(scan: pl.LazyFrame, room: Room, before: int) -> int:
    """A dictionary lets a small file repeat long text, so count it a slice at a time."""
    text = scan.select(pl.col(pl.String, pl.Binary))
    if not (width := len(text.collect_schema())):
        return 0
    size, step = 0, max(1, SLICE_CELLS // width)
    sizes = pl.all().cast(pl.Binary).bin.size().cast(pl.Int64).sum()
    for start in range(0, scan.select(pl.len()).collect().item(), step):
        size += sum(text.slice(start, step).select(sizes).collect().row(0))
        room.check_bytes(before + size)
    return size


def cells_of(column: pl.Series | None, kind: pl.DataType) -> pl.Series | str:
    """Numbers and booleans stay, and all else becomes the text that a CSV file would hold."""
    if column is None:
        return "values in an encoding that is not read"
    if kind.is_nested() or kind == pl.Object:
        return "lists or records"
    if isinstance(kind, pl.Duration):
        return column.dt.total_microseconds() / 1e6
    if isinstance(kind, pl.Extension) and kind.ext_name() == "pandas.period":
        return _period_starts(column, kind.ext_metadata() or "")
    if column.dtype in (pl.Float64, pl.Boolean) or column.dtype.is_integer():
        return column
    if column.dtype.is_numeric():  # through text, so that a 32-bit 0.1 is JSON's 0.1
        return column.cast(pl.String).cast(pl.Float64)
    if column.dtype != pl.Binary:
        return column.cast(pl.String)
    with suppress(pl.exceptions.PolarsError):  # some writers do not mark their text as such
        if not column.bin.contains(b"\0").any():
            return column.cast(pl.String)
    if (column.bin.size() > LONGEST_ID).any():
        return "binary data"
    return "0x" + column.bin.encode("hex")


def _period_starts(counts: pl.Series, description: str) -> pl.Series | str:
    """A period of pandas is a count from 1970. Years, quarters and weeks may end anywhere."""
    if not (period := PERIOD.search(description)):
        return "periods of an unusual length"
    unit, end = PERIOD_UNITS[period[1]], period[2]
    starts = counts.fill_null(0).to_numpy().astype(f"M8[{unit}]")
    if end in MONTHS:
        starts = starts.astype("M8[M]") + (MONTHS.index(end) - 11)
    elif end in WEEKDAYS:
        starts = starts.astype("M8[D]") + (WEEKDAYS.index(end) - 10)
    return pl.Series(np.datetime_as_string(starts.astype("M8[s]"))).set(counts.is_null(), None)
