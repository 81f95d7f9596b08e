"""Bytes to and from a client, at whatever pace it keeps."""

import asyncio
import io
import sys
from functools import lru_cache
from urllib.parse import unquote, urlsplit
from wsgiref.types import WSGIEnvironment

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError

from epochal.errors import Malformed, Stalled, TooLarge
from epochal.server.serving.predictor import INSTANT_BYTES
from epochal.server.serving.reply import Content, Reply
from epochal.server.serving.spool import Spool
from epochal.settings import Settings

_UNPREFIXED = {b"content-type": "CONTENT_TYPE", b"content-length": "CONTENT_LENGTH"}
_CONSTANT = {
    "SCRIPT_NAME": "",
    "SERVER_NAME": "localhost",
    "SERVER_PORT": "80",
    "SERVER_PROTOCOL": "HTTP/1.1",
    "wsgi.version": (1, 0),
    "wsgi.url_scheme": "http",
    "wsgi.errors": sys.stderr,
}
_next_round = asyncio.Lock()
"""Each round of the loop sends one piece, so that thousands of downloads keep its rounds short."""


def environ_of(request: web.BaseRequest) -> WSGIEnvironment:
    """The request's head. Flask sees no body until `give_body`."""
    path, query = _address(request.raw_path)
    environ: WSGIEnvironment = {
        **_CONSTANT,
        "REQUEST_METHOD": request.method,
        "PATH_INFO": path,
        "QUERY_STRING": query,
        "wsgi.input": io.BytesIO(),
    }
    for name, raw in request.raw_headers:
        if key := _key(name):
            value = raw.decode("latin-1")
            if key in environ:
                value = environ[key] + ("; " if key == "HTTP_COOKIE" else ", ") + value
            environ[key] = value
    return environ


@lru_cache(200)
def _address(target: str) -> tuple[str, str]:
    """WSGI has a character for each byte."""
    path, _, query = target.encode(errors="surrogateescape").decode("latin-1").partition("?")
    return unquote(path if path.startswith("/") else urlsplit(path).path, "latin-1"), query


@lru_cache(200)
def _key(header: bytes) -> str | None:
    if b"_" in header:  # X_Forwarded_Proto would pass a proxy that sets X-Forwarded-Proto.
        return None
    return _UNPREFIXED.get(header.lower()) or "HTTP_" + header.decode().upper().replace("-", "_")


def give_body(environ: WSGIEnvironment, body: bytes | Spool) -> None:
    file = io.BytesIO(body) if isinstance(body, bytes) else body.rewound()
    environ |= {"wsgi.input": file, "wsgi.input_terminated": True, "epochal.body": body}
    environ["CONTENT_LENGTH"] = str(len(body))
    environ.pop("HTTP_TRANSFER_ENCODING", None)


def arrived(request: web.BaseRequest) -> bytes | None:
    """The body, if it is small and has all come."""
    stream = request.content
    is_here = stream.is_eof() and stream.total_bytes <= INSTANT_BYTES and not stream.exception()
    return stream.read_nowait() if is_here else None


async def receive(request: web.BaseRequest, settings: Settings, limit_name: str) -> bytes | Spool:
    settings.check(limit_name, request.content_length or 0, "Body bytes", TooLarge)
    expects = request.headers.get("Expect", "").lower() == "100-continue"
    if expects and request.version == HttpVersion11 and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = Spool(settings)
    while piece := await _next_piece(request, settings.client_timeout_seconds):
        settings.check(limit_name, len(body) + len(piece), "Body bytes", TooLarge)
        if not body.keep(piece):
            await asyncio.to_thread(body.write, piece)
        del piece  # Not to be held through a stall.
    return body if len(body) > INSTANT_BYTES else body.rewound().read()


async def _next_piece(request: web.BaseRequest, seconds: float) -> bytes:
    try:
        async with asyncio.timeout(seconds):
            return await request.content.readany()
    except TimeoutError:
        raise Stalled(f"No more of the body came for {seconds:g} s. Send it again.") from None
    except (web.RequestPayloadError, HttpProcessingError):
        raise Malformed("The body's chunks are not valid HTTP.") from None


def whole_response(reply: Reply) -> web.Response:
    return web.Response(body=reply.content[0], status=reply.status, headers=reply.headers)


async def send(request: web.BaseRequest, reply: Reply) -> web.StreamResponse:
    content, headers, status = reply
    if len(content) == 1 and isinstance(content[0], bytes):
        return whole_response(reply)
    response = web.StreamResponse(status=status, headers=headers)
    response.content_length = reply.size
    await response.prepare(request)
    await write(request, response, content)
    return response


async def write(request: web.BaseRequest, response: web.StreamResponse, content: Content) -> None:
    if request.transport:
        request.transport.set_write_buffer_limits(0)  # A stalled client is owed one piece at most.
    for part in content:
        for piece in [part] if isinstance(part, bytes) else part.pieces():
            async with _next_round:
                await asyncio.sleep(0)
            await response.write(piece)
            del piece
            await request.writer.drain()
