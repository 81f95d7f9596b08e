"""HTTP to one server: the key, safe retries, paging, and problems raised as errors."""

import json
import os
import ssl
import time
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import IO, Any
from urllib.parse import quote, urlencode

import urllib3
from urllib3 import BaseHTTPResponse, Timeout
from urllib3.exceptions import ConnectTimeoutError, HTTPError, LocationValueError, SSLError

from epochal import errors
from epochal.client import DEFAULT_URL
from epochal.client.errors import Unreachable
from epochal.client.replies import Json

# A server that has never answered is more likely absent than restarting.
FIRST_CONTACT_SECONDS = 2
PAGE_SIZE = 1000
CHUNK_BYTES = 1 << 20
USUAL_TIMEOUT = Timeout(connect=10, read=120)
# urllib3 applies the connect timeout to sending too, and a large table takes minutes to read.
UPLOAD_TIMEOUT = Timeout(connect=120, read=3600)
TRANSIENT = (429, 502, 503, 504)
ERRORS = {error.status: error for error in errors.EpochalError.__subclasses__()} | {
    500: errors.EpochalError
}


def route(*parts: str) -> str:
    """A path under /v1 in which ids and names stay one segment each."""
    # A proxy may decode %2F and then follow "../", so a slash, which no name has, is quoted twice.
    segments = (quote(part.replace("/", "%2F"), safe="", errors="replace") for part in parts)
    return "/v1/" + "/".join(segments)


def _remedy(cause: HTTPError) -> str | None:
    """What to do about a failure that no retry can mend."""
    reason = cause.args[0] if cause.args else None
    if isinstance(reason, ssl.SSLCertVerificationError):
        return "Check EPOCHAL_URL. To trust a private certificate, name it in SSL_CERT_FILE."
    was_cut = isinstance(reason, ssl.SSLEOFError | ssl.SSLZeroReturnError)
    is_lasting = isinstance(cause, LocationValueError | SSLError) and not was_cut
    return "Check EPOCHAL_URL." if is_lasting else None


class Connection:
    """Thread-safe. Replies are plain JSON here; `Client` gives them types."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, retry_seconds: float = 60
    ) -> None:
        url = (url or os.environ.get("EPOCHAL_URL") or DEFAULT_URL).strip().rstrip("/")
        self.url = url if "://" in url else f"http://{url}"
        self.retry_seconds = retry_seconds
        self._has_answered = False
        key = (api_key or os.environ.get("EPOCHAL_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise errors.Invalid("a key holds only printable ASCII characters.", "EPOCHAL_API_KEY")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._pool = urllib3.PoolManager(maxsize=32, retries=False, blocksize=CHUNK_BYTES)
        self._pid = os.getpid()

    def close(self) -> None:
        self._pool.clear()

    def get(self, path: str, **query: Any) -> Json:
        return dict(self.send("GET", path, query=query).json())

    def items(self, path: str, limit: int | None = None, **query: Any) -> Iterator[Json]:
        """The first `limit` items of a list, or all of them."""

        def every_item() -> Iterator[Json]:
            page: Json = {"next": None}
            while True:
                size = min(limit or PAGE_SIZE, PAGE_SIZE)
                page = self.get(path, limit=size, cursor=page["next"], **query)
                yield from page["items"]
                if page["next"] is None:
                    return

        return islice(every_item(), limit)

    def create(self, path: str, body: bytes, key: str | None = None) -> Json:
        """Post a spec under an idempotency key, so that no retry starts the work twice."""
        headers = {"Idempotency-Key": key or os.urandom(16).hex()}
        return dict(self.send("POST", path, body, headers=headers).json())

    def act(self, path: str, action: str) -> Json:
        """Cancel, pause or resume."""
        reply = self.send("POST", f"{path}/{action}", if_repeated=409)
        return dict(reply.json()) if reply.status == 200 else self.get(path)

    def delete(self, path: str, **query: Any) -> None:
        self.send("DELETE", path, query=query, if_repeated=404)

    def send(
        self,
        method: str,
        path: str,
        body: bytes | IO[bytes] | None = None,
        *,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        into: IO[bytes] | None = None,
        repeatable: bool = True,
        if_repeated: int | None = None,
    ) -> BaseHTTPResponse:
        """Send a request until it is answered, or `retry_seconds` have passed since it failed.

        A body that is a file is streamed, and so is a reply that goes `into` one. A request that
        is not `repeatable` is retried only while it cannot have arrived. `if_repeated` is the
        status which shows that an attempt whose reply was lost did the work.
        """
        given = {name: value for name, value in (query or {}).items() if value is not None}
        url = f"{self.url}{path}?{urlencode(given, errors='replace')}".removesuffix("?")
        headers = {"Content-Type": "application/json", **self._headers, **(headers or {})}
        failed_at, pause, may_have_arrived = None, 0.05, False
        while True:
            error: errors.EpochalError
            try:
                reply = self._attempt(method, url, body, headers, into)
            except HTTPError as cause:
                if remedy := _remedy(cause):
                    raise Unreachable(f"Cannot use {self.url}: {cause}. {remedy}") from None
                error = self._unreachable(cause)
                may_have_arrived |= not isinstance(cause, ConnectTimeoutError)
            else:
                self._has_answered = True
                if reply.status < 300 or (may_have_arrived and reply.status == if_repeated):
                    return reply
                error = self._problem(reply)
                if reply.status not in TRANSIENT:
                    raise error
                may_have_arrived |= reply.status != 429
            failed_at = failed_at or time.monotonic()
            patience = self.retry_seconds
            if not (self._has_answered or may_have_arrived):
                patience = min(patience, FIRST_CONTACT_SECONDS)
            left = failed_at + patience - time.monotonic()
            if left <= 0 or (may_have_arrived and not repeatable):
                raise error
            time.sleep(min(pause, left))
            pause = min(2 * pause, 1)

    def _attempt(
        self,
        method: str,
        url: str,
        body: bytes | IO[bytes] | None,
        headers: dict[str, str],
        into: IO[bytes] | None,
    ) -> BaseHTTPResponse:
        if self._pid != os.getpid():  # On its parent's sockets, a fork would get others' replies.
            self._pool.clear()
            self._pid = os.getpid()
        timeout = USUAL_TIMEOUT
        if body is not None and not isinstance(body, bytes):
            # With the length stated, the server refuses a file past its limit at once.
            headers = headers | {"Content-Length": str(body.seek(0, os.SEEK_END))}
            timeout = UPLOAD_TIMEOUT
            body.seek(0)
        reply = self._pool.urlopen(
            method,
            url,
            body=body,
            headers=headers,
            timeout=timeout,
            redirect=False,
            preload_content=into is None,
        )
        if into is not None and reply.status == 200:
            into.seek(0)
            into.truncate()
            into.writelines(reply.stream(CHUNK_BYTES))
        return reply

    def _unreachable(self, cause: HTTPError) -> Unreachable:
        if not isinstance(cause, ConnectTimeoutError):
            return Unreachable(f"The server at {self.url} stopped answering: {cause}")
        return Unreachable(
            f"No server answers at {self.url}. Start one with `epochal serve`, "
            "or set EPOCHAL_URL to the address of yours."
        )

    def _problem(self, reply: BaseHTTPResponse) -> errors.EpochalError:
        try:
            problem = json.loads(reply.data)
            message, field = f"{problem['detail']}", problem.get("field")
        except (ValueError, LookupError, TypeError):
            field, message = (
                None,
                (
                    f"{self.url} answered {reply.status} {reply.reason}, and not as Epochal does. "
                    "Check EPOCHAL_URL, and any proxy in between."
                ),
            )
        if reply.status == 401:
            message += " The CLI and the client send the key in EPOCHAL_API_KEY."
        error = ERRORS.get(reply.status, errors.EpochalError)(message)
        error.status = reply.status
        if isinstance(error, errors.Invalid):
            error.field = field
        return error
