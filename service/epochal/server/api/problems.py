"""One error shape: RFC 9457 problems, or the Open Inference Protocol's form under /v2."""

from http import HTTPStatus
from typing import NoReturn, cast
from wsgiref.types import WSGIEnvironment

import orjson
from flask import Response, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from epochal.errors import EpochalError
from epochal.server.logs import log
from epochal.server.serving.reply import Reply
from epochal.specs.resources import Problem
from epochal.specs.validation import as_invalid

PROBLEM_TYPE = "application/problem+json"


def refuse_invalid(error: ValidationError) -> NoReturn:
    raise as_invalid(error)


def problem_response(error: Exception) -> Response:
    content, headers, status = problem_reply(error, request.environ)
    return Response(cast(list[bytes], content), status, headers)


def problem_reply(error: Exception, environ: WSGIEnvironment) -> Reply:
    """This needs no Flask request."""
    status, detail = _explain(error, environ)
    if environ["PATH_INFO"].lstrip("/").startswith("v2"):
        body, headers = orjson.dumps({"error": detail}), {"Content-Type": "application/json"}
    else:
        title, field = HTTPStatus(status).phrase, getattr(error, "field", None)
        problem = Problem(title=title, status=status, detail=detail, field=field)
        body, headers = problem.model_dump_json().encode(), {"Content-Type": PROBLEM_TYPE}
    if status == 408 or "HTTP_EXPECT" in environ:
        headers["Connection"] = "close"  # The rest of the body may never come.
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    elif status in (429, 503):
        headers["Retry-After"] = "1"
    elif isinstance(error, MethodNotAllowed):
        headers["Allow"] = ", ".join(error.valid_methods or [])
    return Reply([body], headers, status)


def _explain(error: Exception, environ: WSGIEnvironment) -> tuple[int, str]:
    if isinstance(error, EpochalError):
        return error.status, str(error)
    if isinstance(error, HTTPException) and error.code:
        return error.code, f"{error.description} /docs lists the routes."
    method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
    log.error("request failed", method=method, path=path, exc_info=error)
    return 500, "Epochal met a fault of its own. The server's log has the details."
