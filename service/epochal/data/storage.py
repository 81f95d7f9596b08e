"""How datasets are stored: the version of their form, and the file that a table was read from."""

import io
from collections.abc import Callable
from typing import IO

import zstandard

from epochal.errors import Invalid

FORMAT = 1
FORMAT_KEY = "epochal_format"

Opener = Callable[[], IO[bytes]]


def check_format(version: int) -> None:
    if version > FORMAT:
        raise Invalid(
            f"This dataset is stored in format {version}, and this Epochal reads up to {FORMAT}. "
            "Upgrade Epochal."
        )


def pack(file: IO[bytes]) -> bytes:
    packed = io.BytesIO()
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    zstandard.ZstdCompressor(level=1, threads=4).copy_stream(file, packed, size)
    return packed.getvalue()


def unpack(packed: bytes) -> IO[bytes]:
    return io.BytesIO(zstandard.decompress(packed))
