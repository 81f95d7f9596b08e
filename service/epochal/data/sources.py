"""Rows that come to a model as Python values, or as the bytes of a file.

Polars, Pillow and SciPy are slow to load, and a process that only sees JSON never needs them.
"""

import io
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from epochal.data.protocols import ArraySchema, Columns, Source, TableSchema
from epochal.data.tables.reading.by_schema import read_columns
from epochal.data.tables.reading.one_row import read_one_row
from epochal.data.tables.reading.records import all_cells, cells_by_column
from epochal.errors import EpochalError, Invalid, TooLarge, UnsupportedMedia
from epochal.frames import is_frame, to_polars
from epochal.limits import Limits
from epochal.pictures.files import File, each, in_memory, on_disk, skipped
from epochal.wording import listed

if TYPE_CHECKING:
    from epochal.data.tables.reading.files.grid import Grid


class Values:
    """A list of rows, each an object by column name or a list; or an array, or a data frame."""

    def __init__(self, rows: Any) -> None:
        if isinstance(rows, str | bytes | dict) or not hasattr(rows, "__len__"):
            raise Invalid("Give a list of rows, even for one row.", "inputs")
        if not len(rows):
            raise Invalid("There are no rows. Give at least one.", "inputs")
        self._rows = rows

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]:
        rows = self._rows
        if is_frame(rows):
            return _frame_file(rows).columns(schema)
        rows = rows.tolist() if isinstance(rows, np.ndarray) else rows
        return read_columns(cells_by_column(rows, schema), schema.wanted, all_cells(rows))[:2]

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        rows = self._rows
        return _frame_file(rows).numbers(schema) if is_frame(rows) else (rows, [])


def frame_grid(frame: Any) -> "Grid":
    """A data frame's cells, as they would come from its Parquet file."""
    from epochal.data.tables.reading.files.grid import named_grid
    from epochal.data.tables.reading.files.parquet import cells_of

    columns = [
        (column.name, cells_of(column.alias(""), column.dtype)) for column in to_polars(frame)
    ]
    return named_grid(columns)


def _frame_file(frame: Any) -> Source:
    from epochal.data.tables.file import TableFile

    return TableFile(lambda *_: frame_grid(frame))


def table_file(body: bytes, limits: Limits) -> Source:
    """A request's body, in any format that a table is uploaded in."""
    from epochal.data.tables.file import TableFile
    from epochal.data.tables.reading.files.formats import read_grid

    return TableFile(
        lambda options, names: read_grid(io.BytesIO(body), options, limits, names, in_request=True)
    )


class TableBody(NamedTuple):
    """As `table_file`, but quick for a single row."""

    body: bytes
    limits: Limits
    only_one_row: bool = False
    """Refuse any other file as too large."""

    def columns(self, schema: TableSchema) -> tuple[Columns, list[str]]:
        return read_one_row(self.body, schema) or self._file().columns(schema)

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        return self._file().numbers(schema)

    def _file(self) -> Source:
        if self.only_one_row:
            raise TooLarge
        return table_file(self.body, self.limits)


class Pictures:
    """Pictures' files, each of which is one row."""

    def __init__(
        self, files: Sequence[File], limits: Limits, digit: bool | None = None, skip: bool = False
    ) -> None:
        """`digit` overrides whether they are read as digits. With `skip`, some may be damaged."""
        self._files, self._limits, self._digit, self._skip = files, limits, digit, skip
        self.names: list[str] = []
        """Of those that have been read."""

    def columns(self, schema: TableSchema) -> NoReturn:
        _refuse_picture()

    def numbers(self, schema: ArraySchema) -> tuple[Any, list[str]]:
        from epochal.data.images.pictures import check_readable, read_picture

        if not schema.pixels:
            _refuse_picture()
        check_readable(schema, self._digit)
        files, limits = self._files, self._limits
        rows, refusals, warned = [], [], defaultdict[str, list[str]](list)
        self.names = []
        results = each(lambda it: read_picture(it.content(), schema, limits, self._digit), files)
        for file, result in zip(files, results, strict=True):
            if not isinstance(result, EpochalError):
                rows.append(result[0])
                self.names.append(file.name)
                for warning in result[1]:
                    warned[warning].append(file.name)
            elif self._skip and isinstance(result, Invalid):
                refusals.append((file.name, result))
            else:
                raise type(result)(_about([file.name], str(result)))
        if not rows:
            raise Invalid(" ".join(skipped(refusals)), "files")
        warnings = [_about(names, warning) for warning, names in warned.items()]
        return np.stack(rows), [*skipped(refusals), *warnings]


def picture_files(given: Any) -> Pictures | None:
    """For a program's own use: a path or a file's bytes, or a list of those. Otherwise None."""
    items = given if isinstance(given, list | tuple) else [given]
    if not items or not all(isinstance(item, str | PathLike | bytes) for item in items):
        return None
    files = [
        in_memory(it) if isinstance(it, bytes) else on_disk(Path(it).expanduser(), str(it))
        for it in items
    ]
    return Pictures(files, Limits())


def _about(names: list[str], text: str) -> str:
    return f"{listed(names)}: {text}" if any(names) else text


def _refuse_picture() -> NoReturn:
    raise UnsupportedMedia("This model was not trained on images. Send JSON or text/csv.")
