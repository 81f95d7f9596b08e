"""Who may do what: keys, the dashboard's session, and what other web pages may not."""

import hmac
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


def check_access() -> None:
    settings, environ = service().settings, request.environ
    if "\0" in environ["PATH_INFO"]:
        raise Malformed("The path holds a NUL character.")
    if settings.api_key is None:
        _refuse_other_hosts()
        _refuse_other_pages()
    elif authorization := environ.get("HTTP_AUTHORIZATION"):
        if not _is_open():
            _check_bearer(authorization)
    else:
        _refuse_other_pages()
        if not _is_open() and not session.get("signed_in"):
            raise Unauthorized("This server needs a key: send `Authorization: Bearer KEY`.")


def surely_may_predict(settings: Settings, environ: WSGIEnvironment) -> bool:
    """The plain cases, told without Flask. False leaves the decision to `check_access`."""
    if settings.api_key is None:
        from_browser = "HTTP_ORIGIN" in environ or "HTTP_SEC_FETCH_SITE" in environ
        return _names_loopback(environ) and not from_browser
    given = _bearer(environ.get("HTTP_AUTHORIZATION", ""))
    return _matches(given, settings.predict_key) or _matches(given, settings.api_key)


def _is_open() -> bool:
    return request.path in OPEN_PATHS or (request.endpoint or "").endswith("static")


def _matches(given: str, key: SecretStr | None) -> bool:
    return key is not None and hmac.compare_digest(given.encode(), key.get_secret_value().encode())


def _bearer(authorization: str) -> str:
    scheme, _, given = authorization.partition(" ")
    return given.strip() if scheme.lower() == "bearer" else ""


def _check_bearer(authorization: str) -> None:
    settings, given = service().settings, _bearer(authorization)
    if _matches(given, settings.api_key):
        return
    if not _matches(given, settings.predict_key):
        raise Unauthorized("The key is wrong. Send `Authorization: Bearer KEY`.")
    if request.endpoint != "predictions.predict" and not request.path.startswith("/v2"):
        raise Forbidden("This key may only predict. Use the server's EPOCHAL_API_KEY.")


def _refuse_other_hosts() -> None:
    """A web page can point its own domain at 127.0.0.1, and then passes as same-origin."""
    if not _names_loopback(request.environ):
        raise Forbidden(
            "Without a key, this server answers only to localhost or a loopback address. "
            "Set EPOCHAL_API_KEY to reach it under another Host."
        )


def _names_loopback(environ: WSGIEnvironment) -> bool:
    host = environ.get("HTTP_HOST", "localhost")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(name)


def _refuse_other_pages() -> None:
    """A browser sends cookies, and reaches loopback, for any page that is open in it."""
    environ = request.environ
    origin, site = environ.get("HTTP_ORIGIN"), environ.get("HTTP_SEC_FETCH_SITE", "none")
    if origin is not None:
        # Behind a proxy that rewrites Host, only the browser knows that the origin is ours.
        ours = origin.partition("://")[2] == environ.get("HTTP_HOST") or site == "same-origin"
    else:
        followed_link = request.method == "GET" and environ.get("HTTP_SEC_FETCH_DEST") == "document"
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
