"""Request bodies: decompressed, bounded and parsed."""

import zlib
from collections.abc import Iterator
from typing import IO, Any

from flask import Request as FlaskRequest
from flask import request
from pydantic_core import from_json

from epochal.api.context import service
from epochal.errors import Invalid, Malformed, TooLarge, UnsupportedMedia

CHUNK_BYTES = 1 << 20
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def body_chunks(limit_name: str, stream: IO[bytes] | None = None) -> Iterator[bytes]:
    """The body in pieces, refused as soon as it is past the limit once decompressed."""
    limits, size = service().settings, 0
    limits.check(limit_name, request.content_length or 0, "Body bytes", TooLarge)
    source = stream or request.stream
    chunks: Iterator[bytes] = iter(lambda: source.read(CHUNK_BYTES), b"")
    if (encoding := (request.content_encoding or "identity").lower()) != "identity":
        if encoding not in ("gzip", "deflate"):
            raise UnsupportedMedia(f"Content-Encoding {encoding!r}: use gzip, deflate or none.")
        chunks = _inflate(chunks)
    for chunk in chunks:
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


def read_body(limit_name: str = "max_body_bytes") -> bytes:
    return b"".join(body_chunks(limit_name))


def parse_json(body: bytes) -> Any:
    """NaN and Infinity pass here, so that validation can name the field that holds them."""
    try:
        return from_json(body, allow_inf_nan=True)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise Invalid("The body is nested far past the limit max_nesting.") from None
        raise Malformed(f"The body is not valid JSON: {error}.") from None


def nesting(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(nesting, value.values() if isinstance(value, dict) else value), default=0)


class Request(FlaskRequest):
    def get_json(self, *_: Any, **__: Any) -> Any:
        """A spec. Its Content-Type is not checked, so that a bare `curl -d` works."""
        spec = parse_json(read_body("max_spec_bytes"))
        service().settings.check("max_nesting", nesting(spec), "Levels of nesting")
        if not isinstance(spec, dict):
            raise Invalid("The body must be a JSON object.")
        return spec
