"""Who may do what: keys, the dashboard's session, and what other web pages may not."""

import hmac
from collections.abc import Mapping
from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import Response, request, session
from pydantic import SecretStr

from epochal.errors import Forbidden, Malformed, Unauthorized
from epochal.server.api.context import service
from epochal.server.api.routing import blueprint, no_content
from epochal.settings import Settings, is_loopback
from epochal.specs.queries import SignIn

routes = blueprint("session", "/v1/session")

OPEN_PATHS = ("/healthz", "/readyz", "/v1/session")


def check_access(
    settings: Settings, environ: WSGIEnvironment, endpoint: str | None, session: Mapping[str, Any]
) -> None:
    """Refuse a request that may not reach the view `endpoint`. This needs no Flask request."""
    path = "/" + environ["PATH_INFO"].lstrip("/")
    if "\0" in path:
        raise Malformed("The path holds a NUL character.")
    is_open = path in OPEN_PATHS or (endpoint or "").endswith("static")
    if settings.api_key is None:
        _refuse_other_hosts(environ)
        _refuse_other_pages(environ)
    elif authorization := environ.get("HTTP_AUTHORIZATION"):
        if not is_open:
            predicts = endpoint == "predictions.predict" or path.startswith("/v2")
            _check_bearer(settings, authorization, predicts)
    else:
        _refuse_other_pages(environ)
        if not is_open and not session.get("signed_in"):
            raise Unauthorized("This server needs a key: send `Authorization: Bearer KEY`.")


def guard_request() -> None:
    check_access(service().settings, request.environ, request.endpoint, session)


def _matches(given: str, key: SecretStr | None) -> bool:
    return key is not None and hmac.compare_digest(given.encode(), key.get_secret_value().encode())


def _check_bearer(settings: Settings, authorization: str, predicts: bool) -> None:
    scheme, _, key = authorization.partition(" ")
    given = key.strip() if scheme.lower() == "bearer" else ""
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


def _refuse_other_pages(environ: WSGIEnvironment) -> None:
    """A browser sends cookies, and reaches loopback, for any page that is open in it."""
    origin, site = environ.get("HTTP_ORIGIN"), environ.get("HTTP_SEC_FETCH_SITE", "none")
    if origin is not None:
        # Behind a proxy that rewrites Host, only the browser knows that the origin is ours.
        ours = origin.partition("://")[2] == environ.get("HTTP_HOST") or site == "same-origin"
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
    session["signed_in"] = True
    return no_content()


@routes.delete("", responses={204: None})
def sign_out() -> Response:
    """Drop the session cookie"""
    if session:
        session.clear()
    return no_content()
