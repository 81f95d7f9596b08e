"""Parquet files."""

import polars as pl

from epochal.data.tables.reading.cells import quoted
from epochal.data.tables.reading.grid import Grid, check_size, trimmed
from epochal.data.tables.reading.names import column_names
from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits


def read_parquet(content: bytes, limits: Limits) -> Grid:
    try:
        scan = pl.scan_parquet(content)
        schema = scan.collect_schema()
        for name, dtype in schema.items():
            if dtype.is_nested() or dtype == pl.Object:
                raise Invalid(f"Column {quoted(name)} holds lists or records. Flatten or drop it.")
        check_size(scan.select(pl.len()).collect().item(), len(schema), limits)
        # A dictionary lets a small file repeat long text, so count it as it comes.
        batches, size = [pl.DataFrame(schema=schema)], 0
        for batch in scan.collect_batches():
            size += sum(map(_unpacked_size, batch))
            limits.check("max_upload_bytes", size, "Bytes after decompression", TooLarge)
            batches.append(batch)
        columns = [_cells(column) for column in pl.concat(batches)]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Invalid(f"The Parquet file is damaged or cut short: {quoted(error)}.") from None
    return Grid(dict(zip(column_names(schema), columns, strict=True)))


def _unpacked_size(column: pl.Series) -> int:
    if column.dtype not in (pl.String, pl.Binary, pl.Categorical, pl.Enum):
        return len(column) * 8
    return int(column.cast(pl.String).str.len_bytes().cast(pl.Int64).sum())


def _cells(column: pl.Series) -> pl.Series:
    """Numbers stay as they are, and all else becomes the text that a CSV file would hold."""
    if column.dtype == pl.Float64 or column.dtype.is_integer():
        return column
    if column.dtype.is_numeric():  # through text, so that a 32-bit 0.1 is JSON's 0.1
        return column.cast(pl.String).cast(pl.Float64)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    text = trimmed(column.cast(pl.String))
    if text.str.contains("\0", literal=True).any():
        raise Invalid(f"Column {quoted(column.name)} has a NUL byte, so it is not text. Drop it.")
    return text
