"""What a reverse proxy says of the address that its client used.

Anyone can send these headers, so they shape only the reply to their own request, and never
decide access. `X-Forwarded-Host` and `X-Forwarded-For` are not read at all.
"""

import re
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import request

from epochal.errors import Malformed

# Nothing that needs escaping in a page, a header or a cookie, or that leaves the site: //, /../
PREFIX = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)
LONGEST_PREFIX = 200


def behind_proxy(app: WSGIApplication) -> WSGIApplication:
    def adapted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ["SCRIPT_NAME"] = _prefix(environ) or ""
        # In a chain of proxies, the first is the one that the client met.
        if environ.get("HTTP_X_FORWARDED_PROTO", "").lower().startswith("https"):
            environ["wsgi.url_scheme"] = "https"
        return app(environ, start_response)

    return adapted


def refuse_bad_prefix() -> None:
    if _prefix(request.environ) is None:
        raise Malformed(
            f"X-Forwarded-Prefix must be a path such as /epochal: at most {LONGEST_PREFIX} "
            "letters, digits and `/._~-`, with no part empty or starting with a dot. "
            "Mend the proxy's settings."
        )


def _prefix(environ: WSGIEnvironment) -> str | None:
    prefix: str = environ.get("HTTP_X_FORWARDED_PREFIX", "").removesuffix("/")
    return prefix if len(prefix) <= LONGEST_PREFIX and PREFIX.fullmatch(prefix) else None
