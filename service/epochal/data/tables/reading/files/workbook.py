"""Spreadsheets: xlsx, xls and ods."""

import io
from collections import deque
from collections.abc import Iterator, Sequence
from zipfile import ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from epochal.data.tables.reading.files.apart import read_apart
from epochal.data.tables.reading.files.grid import Grid, cell_text, columns_of, make_grid, trimmed
from epochal.data.tables.reading.files.headers import find_layout
from epochal.data.tables.reading.files.notes import MOST_NOTES, count_notes
from epochal.data.tables.reading.files.packing import all_bytes
from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.row_traits import HEAD_ROWS, Row
from epochal.data.tables.reading.files.sheet_sizes import Merge, check_ods, check_xlsx
from epochal.data.tables.reading.files.signatures import zip_format
from epochal.data.tables.reading.files.xls_sizes import check_xls
from epochal.data.tables.reading.names import loosely
from epochal.errors import Invalid
from epochal.specs.dataset import ReadOptions
from epochal.wording import listed, quoted


def read_zipped_workbook(
    archive: ZipFile, options: ReadOptions, room: Room, expected: Sequence[str]
) -> Grid:
    merges = None
    if zip_format(archive) == "ods":
        merges = check_ods(archive, room)
    else:
        check_xlsx(archive, room)
    assert archive.fp
    return read_apart(_read, all_bytes(archive.fp), options, room, expected, merges)


def read_xls(content: bytes, options: ReadOptions, room: Room, expected: Sequence[str]) -> Grid:
    check_xls(content, room)
    return read_apart(_read, content, options, room, expected, None)


def _read(
    content: bytes,
    options: ReadOptions,
    room: Room,
    expected: Sequence[str],
    ods_merges: dict[str, list[Merge]] | None,
) -> Grid:
    sheet, names = _load(content, options.sheet, with_merges=ods_merges is None)
    merges = sheet.merged_cell_ranges if ods_merges is None else ods_merges.get(sheet.name, [])
    head: list[Row] = []
    floats: set[str] = set()
    tail: deque[Row] = deque(maxlen=MOST_NOTES + 1)

    def watched() -> Iterator[Row]:
        for count, row in enumerate(_rows(sheet, merges, room, floats), 1):
            room.check_rows(count)
            if count <= HEAD_ROWS:
                head.append(row)
            tail.append(row)
            yield row

    columns = columns_of(watched(), sheet.width) if sheet.height else []
    if not head:
        raise Invalid(f"The sheet {quoted(sheet.name)} has no rows.")
    layout = find_layout(head, options, expected)
    rows = len(columns[0]) - layout.start
    last = list(tail)[-rows:] if rows else []
    notes = last[len(last) - count_notes(head[layout.start :], last, sheet.width) :]
    columns = [trimmed(column.slice(layout.start, rows - len(notes))) for column in columns]
    grid = make_grid(columns, layout, notes)
    grid.sheet, grid.floats = sheet.name, floats
    if len(names) > 1:
        grid.warnings.append(
            f"Read the sheet {quoted(sheet.name)} of {listed(names)}. For another, set sheet=NAME."
        )
    return grid


def _load(content: bytes, chosen: str | None, with_merges: bool) -> tuple[CalamineSheet, list[str]]:
    """The sheet with the table, and the names of those that it was chosen from."""
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            names = _sheet_names(workbook, chosen)
            for name in [*names, names[0]] if len(names) > 1 else names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=with_merges)
                if sheet.width > 1 and sheet.height > 1:  # a cover with a few notes is no table
                    break
    except PasswordError:
        raise Invalid("The workbook has a password. Save it without one.") from None
    except BaseException as error:  # a panic in Rust has no class that could be imported
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise Invalid(f"The workbook is damaged: {quoted(error)}.") from None
    return sheet, names


def _sheet_names(workbook: CalamineWorkbook, chosen: str | None) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if chosen is None:
        names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        names = [sheet.name for sheet in sheets if loosely(sheet.name) == loosely(chosen)]
    if not names:
        raise Invalid(f"name one of {listed(workbook.sheet_names)}.", "sheet")
    return [chosen] if chosen in names else names


def _rows(sheet: CalamineSheet, merges: list[Merge], room: Room, floats: set[str]) -> Iterator[Row]:
    """The rows that are not blank. A merged cell's value holds for all of its rows."""
    (top, left), (bottom, _) = sheet.start or (0, 0), sheet.end or (0, 0)
    width = sheet.width
    starts: dict[int, list[tuple[int, int]]] = {}
    for (first, column), (last, _) in merges:
        if last > first and 0 <= column - left < width:
            starts.setdefault(first, []).append((column - left, min(last, bottom)))
    held: dict[int, tuple[int, str]] = {}  # by column, the last row and the text
    size = 0
    for number, cells in enumerate(sheet.iter_rows()):  # from the sheet's very first row
        if number < top or cells.count("") == len(cells):
            continue
        row = [  # with booleans as a spreadsheet shows them
            str(cell).upper() if isinstance(cell, bool) else cell_text(cell, floats)
            for cell in cells[-width:]
        ]
        if held:
            held = {column: merge for column, merge in held.items() if merge[0] >= number}
            for column, (_, text) in held.items():
                row[column] = text
        for column, last in starts.get(number, ()):
            held[column] = last, row[column]
            size += len(row[column]) * (last - number)
            room.check_bytes(size, "Bytes in merged cells")
        if any(row):
            yield row
