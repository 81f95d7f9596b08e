"""Request bodies, unpacked within a limit."""

import zlib
from collections.abc import Iterator
from typing import IO

from epochal.errors import Malformed, TooLarge, UnsupportedMedia
from epochal.limits import Limits

CHUNK_BYTES = 1 << 20
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def is_packed(encoding: str | None) -> bool:
    """By a request's Content-Encoding."""
    if not encoding or encoding.lower() == "identity":
        return False
    if encoding.lower() not in ("gzip", "deflate"):
        raise UnsupportedMedia(f"Content-Encoding {encoding!r}: use gzip, deflate or none.")
    return True


def unpack(source: IO[bytes], packed: bool, limits: Limits, limit_name: str) -> Iterator[bytes]:
    """The body in pieces, refused as soon as it is past the limit."""
    chunks: Iterator[bytes] = iter(lambda: source.read(CHUNK_BYTES), b"")
    size = 0
    for chunk in _inflate(chunks) if packed else chunks:
        size += len(chunk)
        limits.check(limit_name, size, "Body bytes", TooLarge)
        yield chunk


def _inflate(chunks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(GZIP_OR_ZLIB)
    try:
        for chunk in chunks:
            while chunk:
                if inflater.eof:  # A gzip body may hold several members.
                    inflater = zlib.decompressobj(GZIP_OR_ZLIB)
                yield inflater.decompress(chunk, CHUNK_BYTES)
                chunk = inflater.unconsumed_tail or inflater.unused_data
        yield inflater.flush()
    except zlib.error as error:
        raise Malformed(f"The body does not match its Content-Encoding: {error}") from None
    if not inflater.eof:
        raise Malformed("The compressed body is cut short.")
