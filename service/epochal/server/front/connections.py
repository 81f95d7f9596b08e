"""Accepts connections, and drops those that stall or do not speak HTTP."""

import asyncio
import resource
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from aiohttp import web

from epochal.errors import Malformed
from epochal.server.api.problems import problem_reply
from epochal.server.front.handler import Front
from epochal.server.front.transfer import whole_response

BACKLOG = 4096
OPEN_FILES = 65_536
LINE_BYTES = 16_384
UNSENT_BYTES = 131_072
LAST_REPLIES_SECONDS = 1


class _Connection(web.RequestHandler):
    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # aiohttp queues a faulty chunk as the next request, while this one waits for its body.
        if (request := self._current_request) and self._messages and not request.content.is_eof():
            request.content.set_exception(web.RequestPayloadError())

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if status != 400:
            return super().handle_error(request, status, exc, message)
        # aiohttp would log and send back the faulty line, which may hold a key.
        error = Malformed(
            "The request is not valid HTTP/1.1, or its address or a header is over "
            f"{LINE_BYTES:,} bytes. This port does not speak TLS."
        )
        response = whole_response(problem_reply(error, {"PATH_INFO": "/"}))
        response.force_close()
        return response


@asynccontextmanager
async def serving(front: Front, listener: socket.socket, patience: float) -> AsyncIterator[None]:
    """A client may stall for `patience` seconds."""
    # Each connection is a file, and the usual allowance is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
    if sys.platform == "linux":
        # The kernel holds little for a client that stops reading, and then drops it.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, UNSENT_BYTES)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(1000 * patience))
    loop, server = asyncio.get_running_loop(), web.Server(front.handle, handler_cancellation=True)
    connect = partial(
        _Connection,
        server,
        loop=loop,
        keepalive_timeout=patience,  # This also ends a head that is never finished.
        auto_decompress=False,
        max_line_size=LINE_BYTES,
        max_field_size=LINE_BYTES,
        access_log=None,  # type: ignore[arg-type]
    )
    listening = await loop.create_server(connect, sock=listener, backlog=BACKLOG)
    yield
    listening.close()
    server.pre_shutdown()
    await server.shutdown(LAST_REPLIES_SECONDS)
