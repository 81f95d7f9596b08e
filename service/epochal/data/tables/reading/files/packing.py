"""Taking a file out of gzip or zip, within the limits."""

import gzip
import io
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipExtFile, ZipFile

from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.signatures import NOT_A_TABLE, zip_format
from epochal.errors import Invalid
from epochal.limits import MB
from epochal.pictures.files import LITTER
from epochal.wording import listed, quoted

LOCKED_OR_PATCHED = 0b110_0001  # among the flags of a zip archive's member
PAPERS = re.compile(r"(^|/)(read_?me|licen[cs]e)[^/]*$|\.(md|pdf|docx?|html?|names)$", re.I)
TABLES = re.compile(r"\.(csv|tsv|xls.?|ods|parquet)(\.gz)?$", re.I)


@contextmanager
def unpacked(file: IO[bytes], room: Room) -> Iterator[tuple[IO[bytes] | ZipFile, list[str]]]:
    """The file inside, and warnings. A format that is itself a zip archive comes opened.

    Any other is still to be measured, since text is best measured by its cells.
    """
    room.check_bytes(file.seek(0, io.SEEK_END), "Bytes in the file")
    warnings: list[str] = []
    try:
        yield _innermost(file, room, warnings), warnings
    except (gzip.BadGzipFile, BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise Invalid(f"The file is damaged or cut short: {error}.") from None


def _innermost(file: IO[bytes], room: Room, warnings: list[str]) -> IO[bytes] | ZipFile:
    for _ in range(3):
        file.seek(0)
        start = file.read(4)
        file.seek(0)
        if start.startswith(b"\x1f\x8b"):
            file = _gunzipped(measured(file, room), room)
        elif start in (b"PK\x03\x04", b"PK\x05\x06"):
            archive = _opened(measured(file, room), room)
            if zip_format(archive):
                return archive
            file = archive.open(_table_in(archive, warnings))
        else:
            return file
    raise Invalid("The file is packed three times over. Unpack it first.")


def _gunzipped(file: IO[bytes], room: Room) -> IO[bytes]:
    """Its last bytes state its size, unless it is cut short. Believe them if its start swells."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - 4))
    stated = int.from_bytes(file.read(4), "little")
    file.seek(0)
    inside = gzip.GzipFile(fileobj=file, mode="rb")
    if all(inside.read(MB) for _ in range(16)) and file.tell() < MB / 4:
        room.check_bytes(stated)
    inside.seek(0)
    return cast(IO[bytes], inside)


def measured(file: IO[bytes], room: Room) -> IO[bytes]:
    """Gzip may hold more than it states, so count it before it is held in memory."""
    if isinstance(file, gzip.GzipFile):
        while file.read(MB):
            room.check_bytes(file.tell())
        file.seek(0)
    return file


def _opened(file: IO[bytes], room: Room) -> ZipFile:
    try:
        archive = ZipFile(file)
    except ValueError as error:  # a name that is not text, or an offset before the start
        raise BadZipFile(error) from None
    members = archive.infolist()
    room.check_bytes(sum(member.file_size for member in members))
    for member in members:
        if member.header_offset < 0:
            raise BadZipFile("a part of it is absent")
        usual = member.compress_type in (ZIP_STORED, ZIP_DEFLATED)
        if member.flag_bits & LOCKED_OR_PATCHED or not usual:
            raise Invalid("The archive has a password or an unusual compression. Unpack it first.")
    return archive


def _table_in(archive: ZipFile, warnings: list[str]) -> str:
    names = [name for name in archive.namelist() if not LITTER.search(name)]
    data = [name for name in names if not PAPERS.search(name)] or names
    tables = [name for name in data if TABLES.search(name)] or data
    if len(tables) != 1:
        raise Invalid(
            f"The zip archive holds {listed(tables) or 'no files'}. Upload one table. {NOT_A_TABLE}"
        )
    if others := [name for name in names if name != tables[0]]:
        warnings.append(f"Read {quoted(tables[0])} from the archive, and not {listed(others)}.")
    return tables[0]


def all_bytes(file: IO[bytes]) -> bytes:
    file.seek(0)
    if not isinstance(file, gzip.GzipFile | ZipExtFile):
        return file.read()
    # In one read, a zip member would be unpacked past the size that it states.
    shutil.copyfileobj(file, whole := io.BytesIO())
    return whole.getvalue()
