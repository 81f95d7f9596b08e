"""From an uploaded file to a dataset: arrays, or a table."""

from typing import IO
from zipfile import ZipFile

from epochal.data.arrays.npz import read_npz
from epochal.data.dataset import Dataset
from epochal.data.tables.reading.columns.table import to_table
from epochal.data.tables.reading.files.formats import read_unpacked
from epochal.data.tables.reading.files.packing import unpacked
from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.signatures import zip_format
from epochal.limits import Limits
from epochal.specs.dataset import ReadOptions


def read_dataset(file: IO[bytes], options: ReadOptions, limits: Limits) -> Dataset:
    room = Room(limits)
    with unpacked(file, room) as (inside, warnings):
        if isinstance(inside, ZipFile) and zip_format(inside) == "npz":
            return read_npz(inside, limits)
        return to_table(read_unpacked(inside, warnings, options, room), options)
