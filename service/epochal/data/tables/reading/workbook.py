"""Excel workbooks."""

import io
import re
from datetime import timedelta
from functools import partial
from itertools import chain, islice
from typing import Any
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from epochal.data.tables.reading.cells import as_text, quoted
from epochal.data.tables.reading.grid import Grid, check_size, columns_of, make_grid
from epochal.data.tables.reading.layout import HEAD_ROWS, find_layout
from epochal.data.tables.reading.names import listed, loosely
from epochal.errors import Invalid
from epochal.limits import MB, Limits
from epochal.specs.dataset import ReadOptions

FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,7})([0-9]{1,10})["'](?![^<>]{0,100}(?:/>|\Z))""")
THOUSANDS_ALIKE = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


def read_workbook(content: bytes, archive: ZipFile, options: ReadOptions, limits: Limits) -> Grid:
    _check_extent(archive, limits)
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            names = _sheet_names(workbook, options.sheet)
            load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
            sheets = map(load, names)
            # A cover sheet with a few notes on it is not the table.
            tables = (sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1)
            sheet = next(tables, None) or load(names[0])
    except CalamineError as error:
        raise Invalid(f"The workbook is damaged: {quoted(error)}.") from None
    if not sheet.height:
        raise Invalid(f"The sheet {quoted(sheet.name)} has no rows.")
    texts = ([_text(cell) for cell in row[-sheet.width :]] for row in sheet.iter_rows())
    rows = filter(any, texts)
    head = list(islice(rows, HEAD_ROWS))
    layout = find_layout(head, options)
    grid = make_grid(columns_of(chain(head[layout.start :], rows), sheet.width), layout)
    if len(names) > 1:
        grid.warnings.append(
            f"Read the sheet {quoted(sheet.name)} of {listed(names)}. For another, set sheet=NAME."
        )
    return grid


def _sheet_names(workbook: CalamineWorkbook, chosen: str | None) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if chosen is None:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        names = [sheet.name for sheet in sheets if loosely(sheet.name) == loosely(chosen)]
    if not names:
        raise Invalid(f"name one of {listed(workbook.sheet_names)}.", "sheet")
    return [chosen] if chosen in names else names


def _check_extent(archive: ZipFile, limits: Limits) -> None:
    """Calamine allocates a sheet's whole rectangle, so one far cell could take all memory."""
    for name in archive.namelist():
        rows = columns = 0
        with archive.open(name) as member:  # reading also proves the size that the archive states
            tail = b""
            while block := member.read(MB):
                if cells := FILLED_CELL.findall(tail + block):
                    letters, numbers = map(set, zip(*cells, strict=True))
                    rows = max(rows, *map(int, numbers))
                    columns = max(columns, *map(_column_number, letters))
                    check_size(rows, columns, limits)
                tail = block[-1000:]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, bool):
        return str(cell).upper()  # as Excel shows it
    text = as_text(cell)
    # A cell's 1.234 is certain, and one more digit keeps it from being read as thousands.
    return text + "0" if isinstance(cell, float) and THOUSANDS_ALIKE.fullmatch(text) else text
