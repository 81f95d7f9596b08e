"""One error shape: RFC 9457 problems, or the Open Inference Protocol's form under /v2."""

from http import HTTPStatus
from typing import NoReturn

import orjson
from flask import Response, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from epochal.errors import EpochalError
from epochal.server.logs import log
from epochal.specs.resources import Problem
from epochal.specs.validation import as_invalid


def refuse_invalid(error: ValidationError) -> NoReturn:
    raise as_invalid(error)


def problem_response(error: Exception) -> Response:
    status, detail = _explain(error)
    if request.path.startswith("/v2"):
        response = Response(orjson.dumps({"error": detail}), status, mimetype="application/json")
    else:
        title, field = HTTPStatus(status).phrase, getattr(error, "field", None)
        body = Problem(title=title, status=status, detail=detail, field=field).model_dump_json()
        response = Response(body, status, mimetype="application/problem+json")
    if request.content_length or "Transfer-Encoding" in request.headers:
        # The server drops a connection whose body is unread, so the client must not reuse it.
        response.headers["Connection"] = "close"
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif status in (429, 503):
        response.headers["Retry-After"] = "1"
    elif isinstance(error, MethodNotAllowed):
        response.headers["Allow"] = ", ".join(error.valid_methods or [])
    return response


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, EpochalError):
        return error.status, str(error)
    if isinstance(error, HTTPException) and error.code:
        return error.code, f"{error.description} /docs lists the routes."
    log.error("request failed", method=request.method, path=request.path, exc_info=error)
    return 500, "Epochal met a fault of its own. The server's log has the details."
