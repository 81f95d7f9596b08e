"""From an uploaded file or a data frame to a dataset: pictures, arrays, or a table."""

import io
from typing import IO
from zipfile import ZipFile

import polars as pl

from epochal.data.arrays.npz import read_npz
from epochal.data.dataset import Dataset
from epochal.data.sources import frame_grid
from epochal.data.tables.dataset import Table
from epochal.data.tables.reading.columns.summary import describe
from epochal.data.tables.reading.columns.table import to_table
from epochal.data.tables.reading.files.formats import read_unpacked
from epochal.data.tables.reading.files.packing import unpacked
from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.signatures import zip_format
from epochal.errors import Invalid
from epochal.limits import Limits
from epochal.pictures.archives import archived_pictures
from epochal.specs.dataset import ColumnType, Notation, ReadOptions


def read_dataset(file: IO[bytes], options: ReadOptions, limits: Limits) -> Dataset:
    room = Room(limits)
    room.check_bytes(file.seek(0, io.SEEK_END), "Bytes in the file")
    with archived_pictures(file, room.check_bytes) as files:
        if files:
            from epochal.data.images.folders import read_folders  # This loads the decoders.

            if others := options.given.keys() - {"size"}:
                raise Invalid("it applies to tables, and the archive holds pictures.", min(others))
            return read_folders(files, options.size, limits)
    if options.size:
        raise Invalid("it applies to a zip or tar archive of pictures.", "size")
    with unpacked(file, room) as (inside, warnings):
        if isinstance(inside, ZipFile) and zip_format(inside) == "npz":
            return read_npz(inside, limits)
        return to_table(read_unpacked(inside, warnings, options, room), options)


def read_frame(inputs: pl.DataFrame, target: pl.Series, options: ReadOptions) -> Dataset:
    """`inputs` are read as an upload is. Nothing is guessed of `target`: "NA" stays a label."""
    table = to_table(frame_grid(inputs), options)
    kind: ColumnType = "number" if target.dtype.is_float() else "category"
    notation = Notation(boolean=target.dtype == pl.Boolean)
    values = target if kind == "number" else target.cast(pl.String)
    # Whole numbers would be suspected of being classes.
    column = describe(target.name, kind, values, notation).model_copy(update={"integer": False})
    info = table.info.model_copy(update={"columns": [*table.info.columns, column]})
    return Table(info, table.frame.with_columns(values))
