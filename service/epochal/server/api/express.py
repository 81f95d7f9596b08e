"""Lets plain prediction requests skip Flask, whose work on one takes longer than the model's.

They run the same functions as the views do. Any request with a query string, from a browser, or
of doubtful access goes through Flask.
"""

import re
import time
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask

from epochal.server.api import access, infer, monitoring, predictions
from epochal.server.api.context import Context
from epochal.server.api.problems import problem_response
from epochal.server.api.routing import Answer

_PATH = re.compile(r"(/v[12]/models)/([\w.-]+)/(predict|infer)", re.ASCII)
_ROUTES: dict[tuple[str, str], tuple[str, Callable[[Context, WSGIEnvironment, str], Answer]]] = {
    ("/v1/models", "predict"): ("/v1/models/<ref>/predict", predictions.answer),
    ("/v2/models", "infer"): ("/v2/models/<name>/infer", infer.answer),
}


class ExpressLane:
    def __init__(self, app: Flask) -> None:
        self._app, self._flask = app, app.wsgi_app
        self._context: Context = app.extensions["epochal"]

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = _PATH.fullmatch(environ["PATH_INFO"])
        if not path or not (route := _ROUTES.get((path[1], path[3]))) or not self._admits(environ):
            return self._flask(environ, start_response)
        (rule, answer), started = route, time.perf_counter()
        try:
            content, headers = answer(self._context, environ, path[2])
        except Exception as error:
            with self._app.request_context(environ):
                problem = problem_response(error)
            monitoring.record("POST", rule, problem.status_code, started)
            return problem(environ, start_response)
        monitoring.record("POST", rule, 200, started)
        start_response("200 OK", [*headers.items(), ("Content-Length", str(len(content)))])
        return [content]

    def _admits(self, environ: WSGIEnvironment) -> bool:
        is_plain = environ["REQUEST_METHOD"] == "POST" and not environ.get("QUERY_STRING")
        return is_plain and access.surely_may_predict(self._context.service.settings, environ)
