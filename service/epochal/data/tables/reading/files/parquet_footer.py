"""A Parquet file's description of itself: measuring by it, and removing what Polars trips over.

Fields go by their numbers in the format's parquet.thrift.
"""

import base64
import io
import re

from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.thrift import Struct, read_struct, written

SCHEMA, ALL_ROWS, ROW_GROUPS, PAIRS = 2, 3, 4, 5  # of the file
LOGICAL_TYPE = 10  # of a column in the schema
CHUNKS, ROWS = 1, 3  # of a row group
DETAILS = 3  # of a chunk
STORED_SIZE, FIRST_PAGE, DICTIONARY_PAGE, SIZES = 7, 9, 11, 16  # of its details
NEEDED_DETAILS = {*range(1, STORED_SIZE + 1), FIRST_PAGE, DICTIONARY_PAGE, SIZES}
PAGE_SIZE, STORED_PAGE_SIZE = 2, 3
KNOWN_LOGICAL_TYPES = set(range(1, 16))
FIXED_OFFSET = re.compile(rb"\x06\0\0\0[-+]\d\d:\d\d")  # a time zone, as Arrow stores a string
BYTES_A_FOOTER_BYTE = 50  # as Python's objects


def mended(content: bytes, room: Room) -> tuple[bytes, bytes]:
    """The file with Parquet's own types alone, and another ending for it, with Arrow's types too.

    By Arrow's types, Polars would copy a category's text for each row before it could be counted.
    """
    length = int.from_bytes(content[-8:-4], "little")
    if not content.endswith(b"PAR1") or length > len(content) - 12:
        raise ValueError("its end is absent")
    room.check_bytes(length * BYTES_A_FOOTER_BYTE, "Bytes of the file's description in memory")
    file = io.BytesIO(content)
    start = file.seek(len(content) - 8 - length)
    footer = read_struct(file)
    for column in footer[SCHEMA][1]:
        if not KNOWN_LOGICAL_TYPES.issuperset(column.get(LOGICAL_TYPE, ())):
            del column[LOGICAL_TYPE]
    groups = footer[ROW_GROUPS][1]
    for group in groups:
        for chunk in group[CHUNKS][1]:
            details = chunk[DETAILS]
            for field in set(details) - NEEDED_DETAILS:  # some writers add fields of their own
                del details[field]
            if not details.get(DICTIONARY_PAGE):
                details.pop(DICTIONARY_PAGE, None)
    footer[ALL_ROWS] = sum(max(0, group[ROWS]) for group in groups)
    _check_size(file, groups, footer[ALL_ROWS], room)

    kind, pairs = footer.pop(PAIRS, (0, []))
    plain = b"".join([memoryview(content)[:start], _ending(footer)])
    for pair in pairs:
        if pair[1] == b"ARROW:schema":  # times are stored in UTC, and Polars knows few offsets
            schema = FIXED_OFFSET.sub(b"\x03\0\0\0UTC\0\0\0", base64.b64decode(pair[2]))
            pair[2] = base64.b64encode(schema)
            footer[PAIRS] = kind, [pair]
    return plain, _ending(footer)


def _ending(footer: Struct) -> bytes:
    content = written(footer)
    return content + len(content).to_bytes(4, "little") + b"PAR1"


def _check_size(file: io.BytesIO, groups: list[Struct], rows: int, room: Room) -> None:
    room.check_rows(rows)
    room.check_cells(rows, len(groups[0][CHUNKS][1]) if groups else 0)
    pages = text = 0
    for details in (chunk[DETAILS] for group in groups for chunk in group[CHUNKS][1]):
        text += details.get(SIZES, {}).get(1, 0)  # newer writers state their text's full size
        # A page is unpacked by what its own header says, whatever the footer does.
        end = file.seek(details.get(DICTIONARY_PAGE, details[FIRST_PAGE])) + details[STORED_SIZE]
        while file.tell() < end:
            page = read_struct(file)
            pages += max(page[PAGE_SIZE], BYTES_A_FOOTER_BYTE)
            room.check_bytes(max(pages, text))
            file.seek(max(0, page[STORED_PAGE_SIZE]), io.SEEK_CUR)
