"""The operator's webhook: one signed request, as Standard Webhooks specifies it."""

import base64
import hmac
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from importlib.metadata import version
from urllib.parse import unquote

import orjson
from urllib3.util import Url, make_headers, parse_url

from epochal.errors import Invalid
from epochal.server.store.sql import Row
from epochal.settings import Settings

TIMEOUT_SECONDS = 15
LEAST_KEY_BYTES = 16


class Undelivered(Exception):
    """Says why, and quotes neither the address, which may hold a token, nor the reply."""


class Webhook:
    def __init__(self, settings: Settings) -> None:
        url, secret = (
            value.get_secret_value().strip() if value else ""
            for value in (settings.webhook_url, settings.webhook_secret)
        )
        self._url, self._key = _read_url(url), _read_key(secret)
        self._tls = ssl.create_default_context() if self._url.scheme == "https" else None
        self._headers = {"content-type": "application/json"} | make_headers(
            user_agent=f"epochal/{version('epochal')}",
            basic_auth=self._url.auth and unquote(self._url.auth, "latin-1"),
        )

    def send(self, event: Row) -> None:
        happened = datetime.fromtimestamp(event["created_at"], UTC)
        payload = {"type": event["type"], "timestamp": happened, "data": event["data"]}
        body = orjson.dumps(payload, option=orjson.OPT_UTC_Z)
        try:
            status = self._post(body, self._headers | self._sign(event["id"], body))
        except (OSError, HTTPException) as error:
            raise Undelivered(getattr(error, "strerror", None) or type(error).__name__) from None
        if not 200 <= status < 300:
            advice = "; redirects are not followed" if 300 <= status < 400 else ""
            raise Undelivered(f"HTTP {status}{advice}")

    def _sign(self, event_id: str, body: bytes) -> dict[str, str]:
        now = str(int(time.time()))
        digest = hmac.digest(self._key, f"{event_id}.{now}.".encode() + body, "sha256")
        signature = f"v1,{base64.b64encode(digest).decode()}"
        return {"webhook-id": event_id, "webhook-timestamp": now, "webhook-signature": signature}

    def _post(self, body: bytes, headers: dict[str, str]) -> int:
        """The reply's status. Its body is never read."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        with closing(self._connection()) as connection:
            connection.connect()
            # A timeout bounds each read alone, so a reply that trickles would never meet it.
            timer = threading.Timer(deadline - time.monotonic(), _hang_up, [connection.sock])
            timer.start()
            try:
                connection.request("POST", self._url.request_uri, body, headers)
                with connection.getresponse() as reply:
                    return reply.status
            except (OSError, HTTPException):
                if time.monotonic() < deadline:
                    raise
                raise Undelivered(f"no reply within {TIMEOUT_SECONDS} seconds") from None
            finally:
                timer.cancel()

    def _connection(self) -> HTTPConnection:
        place = str(self._url.netloc)
        if self._tls:
            return HTTPSConnection(place, timeout=TIMEOUT_SECONDS, context=self._tls)
        return HTTPConnection(place, timeout=TIMEOUT_SECONDS)


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(line, socket.SHUT_RDWR)  # Beneath TLS, which another thread is in.


def _read_url(text: str) -> Url:
    with suppress(ValueError):
        url = parse_url(text)
        if url.scheme in ("http", "https") and url.host and " " not in url.host:
            url.host.encode("idna")  # As the socket will.
            return url
    raise Invalid("use https://host/path or http://host/path.", "EPOCHAL_WEBHOOK_URL")


def _read_key(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    with suppress(ValueError):
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        if len(key) >= LEAST_KEY_BYTES:
            return key
    raise Invalid(
        f"a webhook needs a secret of {LEAST_KEY_BYTES} or more random bytes in base64. "
        "Make one with: echo whsec_$(openssl rand -base64 32)",
        "EPOCHAL_WEBHOOK_SECRET",
    )
