"""Who may do what: keys, the dashboard's session, and what other web pages may not."""

import hmac
from collections.abc import Callable, Mapping
from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import Response, request
from pydantic import SecretStr

from epochal.errors import Forbidden, Malformed, Unauthorized
from epochal.server.api.context import service
from epochal.server.api.routing import blueprint, no_content
from epochal.server.operations import sessions
from epochal.settings import Settings, is_loopback
from epochal.specs.queries import SignIn

routes = blueprint("session", "/v1/session")

OPEN_PATHS = ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready", "/v1/session")
COOKIE = "epochal"


def check_access(
    settings: Settings, environ: WSGIEnvironment, endpoint: str | None, session: Mapping[str, Any]
) -> None:
    """Refuse a request that may not reach the view `endpoint`.

    This needs neither a Flask request nor the database. `session` is empty unless signed in.
    """
    path = "/" + environ["PATH_INFO"].lstrip("/")
    if "\0" in path:
        raise Malformed("The path holds a NUL character.")
    if settings.api_key is None:
        _refuse_other_hosts(environ)
        _refuse_other_pages(environ)
    elif (key := _bearer_key(environ)) is not None:
        if not _is_open(path, endpoint):
            _check_key(settings, key, endpoint == "predictions.predict" or path.startswith("/v2"))
    elif session:
        _refuse_other_pages(environ, session["origin"])
    else:
        # There is no session to borrow yet, so any origin may be the one that a proxy gives us.
        _refuse_other_pages(environ, environ.get("HTTP_ORIGIN"))
        if not _is_open(path, endpoint):
            raise Unauthorized("This server needs a key: send `Authorization: Bearer KEY`.")


def guard_request() -> None:
    request_guard()()


def request_guard() -> Callable[[], None]:
    """A check of this request's access, which a long reply can repeat after the view's end."""
    own, environ, endpoint = service(), request.environ, request.endpoint
    needs_session = (
        own.settings.api_key is not None
        and _bearer_key(environ) is None
        and not _is_open(request.path, endpoint)
    )
    cookie = request.cookies.get(COOKIE) if needs_session else None

    def guard() -> None:
        session = sessions.find_session(own, cookie) if cookie else {}
        check_access(own.settings, environ, endpoint, session)

    return guard


def _is_open(path: str, endpoint: str | None) -> bool:
    return path in OPEN_PATHS or (endpoint or "").endswith("static")


def _bearer_key(environ: WSGIEnvironment) -> str | None:
    """Another scheme, such as Basic, was meant for a proxy in front."""
    scheme, _, key = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else None


def _matches(given: str, key: SecretStr | None) -> bool:
    return key is not None and hmac.compare_digest(given.encode(), key.get_secret_value().encode())


def _check_key(settings: Settings, given: str, predicts: bool) -> None:
    if _matches(given, settings.api_key):
        return
    if not _matches(given, settings.predict_key):
        raise Unauthorized("The key is wrong. Send `Authorization: Bearer KEY`.")
    if not predicts:
        raise Forbidden("This key may only predict. Use the server's EPOCHAL_API_KEY.")


def _refuse_other_hosts(environ: WSGIEnvironment) -> None:
    """A web page can point its own domain at 127.0.0.1, and then passes as same-origin."""
    host = environ.get("HTTP_HOST", "localhost")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not is_loopback(name):
        raise Forbidden(
            "Without a key, this server answers only to localhost or a loopback address. "
            "Set EPOCHAL_API_KEY to reach it under another Host."
        )


def _refuse_other_pages(environ: WSGIEnvironment, signed_in_at: str | None = None) -> None:
    """A browser sends cookies, and reaches loopback, for any page that is open in it."""
    origin, site = environ.get("HTTP_ORIGIN"), environ.get("HTTP_SEC_FETCH_SITE", "none")
    if origin is not None:
        # Behind a proxy that rewrites Host, only the browser knows that the origin is ours.
        # Over plain HTTP it does not say, and then ours is where the user typed the key.
        ours = (
            origin.partition("://")[2] == environ.get("HTTP_HOST")
            or site == "same-origin"
            or (site == "none" and origin == signed_in_at and "://" in origin)
        )
    else:
        method, destination = environ["REQUEST_METHOD"], environ.get("HTTP_SEC_FETCH_DEST")
        followed_link = method.upper() == "GET" and destination == "document"
        ours = site in ("none", "same-origin") or followed_link
    if not ours:
        raise Forbidden("Requests from a web page of another Origin are refused.")


@routes.post("", responses={204: None})
def sign_in(body: SignIn) -> Response:
    """Exchange the API key for the dashboard's session cookie"""
    if not _matches(body.key, service().settings.api_key):
        raise Unauthorized("The key is wrong. It is the server's EPOCHAL_API_KEY.")
    cookie = sessions.start_session(
        service(), request.origin or "", request.cookies.get(COOKIE, "")
    )
    response = no_content()
    response.set_cookie(COOKIE, cookie, **_cookie_attributes())
    return response


@routes.delete("", responses={204: None})
def sign_out() -> Response:
    """End the session, and drop its cookie"""
    response = no_content()
    if cookie := request.cookies.get(COOKIE):
        sessions.end_session(service(), cookie)
        response.delete_cookie(COOKIE, **_cookie_attributes())
    return response


def _cookie_attributes() -> dict[str, Any]:
    return {
        "path": request.script_root or "/",
        # A browser's Origin tells of TLS even where the proxy forwards nothing.
        "secure": request.is_secure or (request.origin or "").startswith("https://"),
        "httponly": True,
        "samesite": "Strict",
    }
