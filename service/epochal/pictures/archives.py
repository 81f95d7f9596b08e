"""The files in a zip or tar archive of pictures. Nothing is unpacked under a member's name."""

import bz2
import gzip
import lzma
import re
import tarfile
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import zstandard

from epochal.errors import Invalid
from epochal.pictures.files import File, readable, spread, tidy

Check = Callable[[int], None]
"""Refuses a number of unpacked bytes that is too large."""

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: zstandard.open(file, closefd=False),
}
_DAMAGE = (
    *(BadZipFile, tarfile.TarError, gzip.BadGzipFile, lzma.LZMAError, zstandard.ZstdError),
    *(zlib.error, EOFError, NotImplementedError, UnicodeError, RecursionError),
)
_DOCUMENTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
"""These mark a zip that is a workbook or the like, whose pictures only adorn it."""
_TABLE = re.compile(r"\.(csv|tsv|xls.?|ods|parquet|npy)(\.gz)?$", re.I)
_LOCKED, _UTF_8 = 0x41, 0x800  # among the flags of a zip archive's member
_BLOCK_BYTES = 1 << 20
_BYTES_OF_A_MEMBER = 1_000
"""About what listing one takes in memory, however small it is."""


@contextmanager
def archived_pictures(file: IO[bytes], check: Check) -> Iterator[list[File] | None]:
    """All the files in it, or None unless it is an archive of pictures."""
    with archived_files(file, check) as files:
        files = tidy(files)
        yield files if _are_pictures(files) else None


@contextmanager
def archived_files(file: IO[bytes], check: Check) -> Iterator[list[File]]:
    """As they are named and ordered there. There are none unless it is an archive."""
    with ExitStack() as stack:
        file.seek(0)
        start = file.read(8)
        file.seek(0)
        yield _in_zip(file, check) if start[:2] == b"PK" else _in_tar(file, start, check, stack)
    file.seek(0)


def _are_pictures(files: list[File]) -> bool:
    """A table with a few figures beside it is still a table."""
    pictures = [file for file in spread(files, 200) if file.is_picture()]
    if not any(_TABLE.search(file.name) for file in files):
        return 2 * len(pictures) > min(len(files), 4)
    return len({file.name.rpartition("/")[0] for file in pictures}) > 1 or len(pictures) > 20


def _in_zip(file: IO[bytes], check: Check) -> list[File]:
    try:
        archive = ZipFile(file)
    except (*_DAMAGE, ValueError):
        return []  # Whoever reads it as a table says what is wrong.
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    if _DOCUMENTS.intersection(archive.namelist()) or not all(map(_is_usual, members)):
        return []
    check(sum(member.file_size for member in members))
    lock = threading.Lock()

    def read(member: ZipInfo, count: int) -> bytes:
        # One that fails its checksum is empty, and so is named as unreadable.
        with suppress(*_DAMAGE), lock, archive.open(member) as opened:
            return opened.read(count)
        return b""

    return [File(_name_in_zip(it), it.file_size, partial(read, it)) for it in members]


def _is_usual(member: ZipInfo) -> bool:
    is_plain = member.compress_type in (ZIP_STORED, ZIP_DEFLATED) and not member.flag_bits & _LOCKED
    return is_plain and member.header_offset >= 0


def _name_in_zip(member: ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 without saying so."""
    if not member.flag_bits & _UTF_8:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _in_tar(file: IO[bytes], start: bytes, check: Check, stack: ExitStack) -> list[File]:
    unpack = next((it for magic, it in _UNPACKERS.items() if start.startswith(magic)), None)
    inside = unpack(file) if unpack else file
    try:
        header = inside.read(tarfile.BLOCKSIZE)
    except (*_DAMAGE, OSError):
        return []
    if header[257:262] != b"ustar":
        return []
    try:
        if unpack:  # Members are read in another order than they were packed in.
            file = stack.enter_context(TemporaryFile(prefix="epochal-archive-"))  # noqa: SIM115
            file.write(header)
            while block := inside.read(_BLOCK_BYTES):
                file.write(block)
                check(file.tell())
        return list(_members(file, check))
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # The disk's fault, and not the archive's.
            raise
        raise Invalid(f"The archive is damaged or cut short: {error}.") from None


def _members(file: IO[bytes], check: Check) -> Iterator[File]:
    lock, size = threading.Lock(), 0
    plain: dict[str, tarfile.TarInfo] = {}

    def read(member: tarfile.TarInfo, count: int) -> bytes:
        with lock:
            file.seek(member.offset_data)
            return file.read(min(count, member.size))

    file.seek(0)
    with tarfile.open(fileobj=file, mode="r:", encoding="utf-8") as archive:
        for member in archive:
            if member.isreg() and not member.issparse():
                plain[member.name] = member
            # A hard link names an earlier member. No other link is followed.
            own = plain.get(member.linkname if member.islnk() else member.name)
            check(size := size + max(own.size if own else 0, _BYTES_OF_A_MEMBER))
            if own:
                yield File(readable(member.name), own.size, partial(read, own))
            elif not member.isdir():
                yield File(readable(member.name), 0, lambda _: b"")
        # The library takes a damaged or missing header for the end.
        file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it stops before its end")
