"""Measuring an xls workbook before Calamine loads it, as `sheet_sizes` does for the others."""

import struct
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.sheet_sizes import CELL_BYTES, Size
from epochal.data.tables.reading.files.signatures import not_read
from epochal.errors import Invalid

NO_SECTOR = 0xFFFF_FFFA  # and above
# The kinds of record in an xls file that matter here.
SHEET, DIMENSIONS, STRINGS, MORE, SHARED_CELL, NUMBER_RUN = 0x809, 0x200, 0xFC, 0x3C, 0xFD, 0xBD
PASSWORD = 0x2F
CELLS = {SHARED_CELL, NUMBER_RUN, 0x06, 0xD6, 0x203, 0x204, 0x205, 0x27E}


def check_xls(content: bytes, room: Room) -> None:
    size = Size(room)
    lengths: list[int] = []
    try:
        for kind, parts in _records(_workbook_stream(content)):
            data = parts[0]
            if kind == PASSWORD:
                raise Invalid("The workbook has a password. Save it without one.")
            if kind == SHEET:
                size.next_sheet()
            elif kind == STRINGS:
                lengths = list(_string_lengths(parts))
            elif kind == DIMENSIONS and len(data) == 14:  # Calamine reserves what this claims
                top, rows, left, columns = struct.unpack_from("<IIHH", data)
                room.check_cells((rows - top) % 2**32, (columns - left) % 2**16, CELL_BYTES)
            elif kind in CELLS:
                row, column = struct.unpack_from("<HH", data)
                column += len(data) // 6 - 2 if kind == NUMBER_RUN else 0
                text = lengths[struct.unpack_from("<I", data, 6)[0]] if kind == SHARED_CELL else 0
                size.add(row + 1, column + 1, text)
    except (struct.error, IndexError):
        raise Invalid("The workbook is damaged or cut short.") from None
    size.next_sheet()


def _workbook_stream(content: bytes) -> bytes:
    """An xls file is a small file system, whose files are chains of sectors."""
    shift, directory, small_table, index = struct.unpack_from("<H16xI8xI4xI", content, 30)
    size = 512 if shift == 9 else 4096
    sectors = _split(content, size)[1:]
    places = _numbers(content[76:512])
    while index < NO_SECTOR:
        *more, index = _numbers(sectors[index])
        places += more
        if len(places) > len(sectors) + size:
            raise IndexError("the list of tables has no end")
    table = _numbers(b"".join(sectors[place] for place in places if place < NO_SECTOR))
    entries: list[tuple[Any, ...]] = [
        (bytes(entry[:64]).decode("utf-16-le", "replace"), *struct.unpack_from("<II", entry, 116))
        for entry in _split(_chain(sectors, table, directory), 128)
    ]
    for name, first, length in entries:
        if name.partition("\0")[0].lower() not in ("workbook", "book"):
            continue
        if length < 4096:  # small files share the first entry's sectors
            small_sectors = _split(_chain(sectors, table, entries[0][1]), 64)
            sectors, table = small_sectors, _numbers(_chain(sectors, table, small_table))
        return _chain(sectors, table, first)[:length]
    raise not_read("a workbook with a password, or another Office document")


def _split(content: bytes, size: int) -> list[memoryview]:
    return [memoryview(content)[at : at + size] for at in range(0, len(content), size)]


def _numbers(content: bytes | memoryview) -> list[int]:
    return list(struct.unpack_from(f"<{len(content) // 4}I", content))


def _chain(sectors: Sequence[memoryview], table: list[int], place: int) -> bytes:
    chain = []
    while place < NO_SECTOR:
        chain.append(sectors[place])
        place = table[place]
        if len(chain) > len(sectors):
            raise IndexError("the chain has no end")
    return b"".join(chain)


def _records(stream: bytes) -> Iterator[tuple[int, list[bytes]]]:
    """Each record's kind and content. A long one comes in several parts."""
    at, kind, parts = 0, 0, [b""]
    while at + 4 <= len(stream):
        next_kind, length = struct.unpack_from("<HH", stream, at)
        if next_kind != MORE:
            yield kind, parts
            kind, parts = next_kind, []
        parts.append(stream[at + 4 : at + 4 + length])
        at += 4 + length
    yield kind, parts


def _string_lengths(parts: list[bytes]) -> Iterator[int]:
    """Where a string runs on into the next part, that part says anew how wide its letters are."""
    data, ends = b"".join(parts), list(accumulate(map(len, parts)))
    at = 8
    while at + 3 <= len(data):
        letters, flags = struct.unpack_from("<HB", data, at)
        extras = struct.Struct("<" + ("H" if flags & 8 else "") + ("I" if flags & 4 else ""))
        counts = extras.unpack_from(data, at + 3)
        after = (4 * counts[0] if flags & 8 else 0) + (counts[-1] if flags & 4 else 0)
        at += 3 + extras.size
        yield letters * (2 if flags & 1 else 1)
        end = ends[bisect_left(ends, at)]
        while (fitting := (end - at) >> (flags & 1)) < letters:
            letters, flags, at = letters - fitting, data[end], end + 1
            end = ends[bisect_left(ends, at)]
        at += (letters << (flags & 1)) + after
