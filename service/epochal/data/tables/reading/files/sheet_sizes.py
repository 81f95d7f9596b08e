"""Measuring a workbook before Calamine loads it.

Calamine allocates a sheet's whole rectangle, and copies a shared or repeated text into each cell
that shows it. So a file of a few kilobytes could take all memory.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from xml.parsers import expat
from zipfile import ZipFile

from epochal.data.tables.reading.files.room import Room
from epochal.errors import Invalid
from epochal.wording import quoted

CELL_BYTES = 32
ODS_VALUE = re.compile("value|formula")
Merge = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last cell, each as a row and a column from 0."""


@dataclass
class Size:
    room: Room
    rows: int = 0
    columns: int = 0
    text: int = 0
    """Bytes beyond this sheet's rectangle: text, and the sheets before it."""

    def add(self, rows: int, columns: int, text: int = 0) -> None:
        """Count a cell that stands in the last of so many rows and columns."""
        self.text += text
        if rows > self.rows or columns > self.columns:
            self.rows, self.columns = max(rows, self.rows), max(columns, self.columns)
            self.room.check_cells(self.rows, self.columns, CELL_BYTES)
        if self.text > self.room.most_bytes:
            self.room.check_bytes(self.text)

    def next_sheet(self) -> None:
        self.add(0, 0, self.rows * self.columns * CELL_BYTES)
        self.rows = self.columns = 0


def check_xlsx(archive: ZipFile, room: Room) -> None:
    lengths: list[int] = []  # of the shared strings
    size = Size(room)
    row = column = 0
    in_strings = shared = False
    index: str | None = None  # so far, of the shared string in the current cell

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, shared, index
        if index:
            size.add(0, 0, lengths[int(index)])
        index = None
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if tag == "c":
            column, shared = column + 1, attributes.get("t") == "s"
            if "r" in attributes:
                letters = attributes["r"].rstrip("0123456789")
                row, column = int(attributes["r"][len(letters) :]), _column_number(letters)
        elif tag in ("v", "is"):
            index = "" if shared else None
            if row > size.rows or column > size.columns:
                size.add(row, column)
        elif tag == "row":
            row, column = int(attributes.get("r", row + 1)), 0
        elif tag == "si":
            lengths.append(0)

    def text(characters: str) -> None:
        nonlocal index
        if index is not None:
            index += characters.strip()
        elif in_strings and lengths:
            lengths[-1] += len(characters.encode())

    sheets = {"sharedstrings.xml"}  # by the ends of their names, as the workbook lists them

    def relation(_: str, attributes: dict[str, str]) -> None:
        if attributes.get("Type", "").endswith("sheet"):
            sheets.add(attributes.get("Target", "").rpartition("/")[2].lower())

    for name in archive.namelist():
        if name.lower().endswith("workbook.xml.rels"):
            _parse(archive, name, relation, text)
    for name in sorted(archive.namelist(), key=lambda name: "sharedstrings" not in name.lower()):
        if name.rpartition("/")[2].lower() in sheets:
            in_strings = "sharedstrings" in name.lower()
            size.rows = size.columns = row = 0  # sheets are loaded one at a time
            _parse(archive, name, start, text)


@lru_cache(maxsize=1 << 14)
def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**n for n, letter in enumerate(letters.upper()[:-9:-1]))


def check_ods(archive: ZipFile, room: Room) -> dict[str, list[Merge]]:
    """Gives each sheet's merged cells, since Calamine does not."""
    merges: dict[str, list[Merge]] = {}
    size, sheet = Size(room), ""
    # Each is the place of the current row or cell, and how many times it stands there.
    row = down = column = across = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal sheet, row, down, column, across

        def times(name: str) -> int:
            return max(1, int(attributes.get(name, 1)))

        if tag == "table:table":
            size.next_sheet()
            sheet, row, down = attributes.get("table:name", ""), 0, 0
        elif tag == "table:table-row":
            row, down, column, across = row + down, times("table:number-rows-repeated"), 0, 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column, across = column + across, times("table:number-columns-repeated")
            if written := [text for key, text in attributes.items() if ODS_VALUE.search(key)]:
                text("".join(written))
            if (span := times("table:number-rows-spanned")) > 1:
                merges.setdefault(sheet, []).append(((row, column), (row + span - 1, column)))
        elif tag == "text:s":  # a run of spaces
            size.add(row + down, column + across, times("text:c") * down * across)

    def text(characters: str) -> None:
        if not characters.isspace() or len(characters) > 100:
            size.add(row + down, column + across, len(characters.encode()) * down * across)

    _parse(archive, "content.xml", start, text)
    size.next_sheet()
    return merges


def _parse(
    archive: ZipFile,
    name: str,
    start: Callable[[str, dict[str, str]], None],
    text: Callable[[str], None],
) -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.CharacterDataHandler = text
    try:
        with archive.open(name) as member:
            while block := member.read(1 << 20):
                parser.Parse(block)
    except Invalid:
        raise
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise Invalid(f"The workbook is damaged: {quoted(error)}.") from None
