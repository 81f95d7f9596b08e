"""Request bodies: decompressed, bounded and parsed."""

import zlib
from collections.abc import Iterator
from typing import IO, Any, cast
from wsgiref.types import WSGIEnvironment

from flask import Request as FlaskRequest
from flask import request
from werkzeug.wsgi import get_content_length, get_input_stream

from epochal.errors import Invalid, Malformed, TooLarge, UnsupportedMedia
from epochal.limits import Limits
from epochal.server.api.context import service
from epochal.server.serving.json_text import parse_json

CHUNK_BYTES = 1 << 20
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def body_chunks(limit_name: str, stream: IO[bytes] | None = None) -> Iterator[bytes]:
    """The body in pieces, refused as soon as it is past the limit once decompressed."""
    return _chunks(stream or request.stream, request.environ, service().settings, limit_name)


def request_body() -> bytes:
    return read_body(request.environ, service().settings)


def read_body(environ: WSGIEnvironment, limits: Limits) -> bytes:
    length = get_content_length(environ)
    if length and length <= limits.max_body_bytes and "HTTP_CONTENT_ENCODING" not in environ:
        return cast(bytes, environ["wsgi.input"].read(length))
    return b"".join(_chunks(get_input_stream(environ), environ, limits, "max_body_bytes"))


def _chunks(
    source: IO[bytes], environ: WSGIEnvironment, limits: Limits, limit_name: str
) -> Iterator[bytes]:
    limits.check(limit_name, get_content_length(environ) or 0, "Body bytes", TooLarge)
    chunks: Iterator[bytes] = iter(lambda: source.read(CHUNK_BYTES), b"")
    if (encoding := (environ.get("HTTP_CONTENT_ENCODING") or "identity").lower()) != "identity":
        if encoding not in ("gzip", "deflate"):
            raise UnsupportedMedia(f"Content-Encoding {encoding!r}: use gzip, deflate or none.")
        chunks = _inflate(chunks)
    size = 0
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


def nesting(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(nesting, value.values() if isinstance(value, dict) else value), default=0)


class Request(FlaskRequest):
    def get_json(self, *_: Any, **__: Any) -> Any:
        """A spec. Its Content-Type is not checked, so that a bare `curl -d` works."""
        spec = parse_json(b"".join(body_chunks("max_spec_bytes")))
        service().settings.check("max_nesting", nesting(spec), "Levels of nesting")
        if not isinstance(spec, dict):
            raise Invalid("The body must be a JSON object.")
        return spec
