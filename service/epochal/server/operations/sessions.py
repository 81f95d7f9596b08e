"""Signing in and out. A cookie is a random token and the origin of the page that signed in."""

import hmac
import secrets
from urllib.parse import quote, unquote

from epochal.server.operations.service import Service
from epochal.server.store import sessions


def start_session(service: Service, origin: str, old_cookie: str) -> str:
    """The cookie of a new session, which replaces that of `old_cookie`."""
    cookie = f"{secrets.token_urlsafe()}.{quote(origin, safe='')}"
    with service.database.write() as connection:
        sessions.remove(connection, _digest(service, old_cookie))
        sessions.add(connection, _digest(service, cookie), service.settings.session_seconds)
    return cookie


def find_session(service: Service, cookie: str) -> dict[str, str]:
    """What the session holds, which is nothing once it has ended."""
    with service.database.read() as connection:
        is_live = sessions.is_live(connection, _digest(service, cookie))
    return {"origin": unquote(cookie.partition(".")[2])} if is_live else {}


def end_session(service: Service, cookie: str) -> None:
    if find_session(service, cookie):  # Anyone may ask, and a stranger causes no write.
        with service.database.write() as connection:
            sessions.remove(connection, _digest(service, cookie))


def _digest(service: Service, cookie: str) -> str:
    """Keyed, so that a new key ends every session."""
    key = service.settings.api_key
    secret = key.get_secret_value() if key else ""
    return hmac.new(secret.encode(), cookie.encode(), "sha256").hexdigest()
