"""Telling an upload's format from its content, and unpacking it within the limits."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

from epochal.data.arrays.npz import read_npz
from epochal.data.dataset import Dataset
from epochal.data.tables.reading.column_types import to_table
from epochal.data.tables.reading.delimited import NOT_A_TABLE, read_delimited
from epochal.data.tables.reading.parquet import read_parquet
from epochal.data.tables.reading.workbook import read_workbook
from epochal.errors import Invalid, TooLarge
from epochal.limits import MB, Limits
from epochal.specs.dataset import ReadOptions

LOCKED_OR_PATCHED = 0b110_0001  # among the flags of a zip archive's member
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel file, or one with a password. Save it as plain xlsx",
    b"\x93NUMPY": "a single array. Save inputs and targets with numpy.savez(file, x=x, y=y)",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"SQLite format": "a database",
    b"\xfd7zXZ": "compressed with xz. Use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Use gzip",
    b"BZh91AY": "compressed with bzip2. Use gzip",
    b"\x1f\x8b": "gzipped twice",
}


def read_dataset(path: Path, options: ReadOptions, limits: Limits) -> Dataset:
    limits.check("max_upload_bytes", path.stat().st_size, "Bytes in the file", TooLarge)
    with path.open("rb") as file:
        gzipped = file.read(2) == b"\x1f\x8b"
    try:
        if not gzipped:
            with io.FileIO(path) as plain:  # a buffer would copy it all while holding the GIL
                return _read(plain, options, limits)
        with gzip.open(path) as unpacked:
            _check_unpacked(unpacked, limits)
            return _read(unpacked, options, limits)
    except (
        gzip.BadGzipFile,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
    ) as error:
        raise Invalid(f"The file is damaged or cut short: {error}.") from None


def _check_unpacked(file: gzip.GzipFile, limits: Limits) -> None:
    """Count first, so that a file past the limit is refused without being held in memory."""
    size = 0
    while block := file.read(4 * MB):
        size += len(block)
        limits.check("max_upload_bytes", size, "Bytes after decompression", TooLarge)
    file.seek(0)


def _read(file: io.FileIO | gzip.GzipFile, options: ReadOptions, limits: Limits) -> Dataset:
    start = file.read(16)
    file.seek(0)
    for signature, what in OTHER_FORMATS.items():
        if start.startswith(signature):
            raise Invalid(f"The file is {what}. {NOT_A_TABLE}")
    if start.startswith(b"PAR1\x15"):
        return to_table(read_parquet(file.read(), limits), options)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _read_zip(file.read(), options, limits)
    return to_table(read_delimited(file.read(), options, limits), options)


def _read_zip(content: bytes, options: ReadOptions, limits: Limits) -> Dataset:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        size = sum(member.file_size for member in members)
        limits.check("max_upload_bytes", size, "Bytes after decompression", TooLarge)
        usual = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if any(
            member.flag_bits & LOCKED_OR_PATCHED or member.compress_type not in usual
            for member in members
        ):
            raise Invalid("The archive has a password or an unusual compression. Unpack it first.")
        names = archive.namelist()
        if "xl/workbook.xml" in names:
            return to_table(read_workbook(content, archive, options, limits), options)
        if any(name.endswith(".npy") for name in names):
            return read_npz(archive, limits)
    raise Invalid(f"The file is a zip archive. Upload the table inside it. {NOT_A_TABLE}")
