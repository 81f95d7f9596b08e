"""Lets plain prediction requests skip Flask, whose work on one takes longer than the model's.

The routes and the check of access are Flask's own. A request with a query string, or one that
needs a session or is refused, goes through Flask.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from werkzeug.exceptions import HTTPException
from werkzeug.routing import Rule

from epochal.errors import EpochalError
from epochal.server.api import monitoring
from epochal.server.api.access import check_access
from epochal.server.api.bodies import read_body
from epochal.server.api.context import Context
from epochal.server.api.problems import problem_response
from epochal.server.serving.predictor import Question

LONGEST_PATH = 300

View = TypeVar("View", bound=Callable[..., Any])
Ask = Callable[..., Question]
"""Takes the environ, the body and, by name, the variables of the path."""


def express(ask: Ask) -> Callable[[View], View]:
    """Mark a view that only has the predictor answer what `ask` returns."""

    def mark(view: View) -> View:
        vars(view)["ask"] = ask
        return view

    return mark


class _Route(NamedTuple):
    rule: Rule
    variables: Mapping[str, Any]
    ask: Ask


class ExpressLane:
    def __init__(self, app: Flask) -> None:
        self._app, self._flask = app, app.wsgi_app
        context: Context = app.extensions["epochal"]
        self._predictor, self._settings = context.predictor, context.service.settings
        self._route = lru_cache(1000)(self._find_route)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not (route := self._admitted(environ)):
            return self._flask(environ, start_response)
        started = time.perf_counter()
        try:
            question = route.ask(environ, read_body(environ, self._settings), **route.variables)
            content, headers = self._predictor.answer(question)
        except Exception as error:
            with self._app.request_context(environ):
                problem = problem_response(error)
            monitoring.record("POST", route.rule.rule, problem.status_code, started)
            return problem(environ, start_response)
        monitoring.record("POST", route.rule.rule, 200, started)
        start_response("200 OK", [*headers.items(), ("Content-Length", str(len(content)))])
        return [content]

    def _admitted(self, environ: WSGIEnvironment) -> _Route | None:
        path = environ["PATH_INFO"]
        if environ["REQUEST_METHOD"] != "POST" or environ.get("QUERY_STRING"):
            return None
        if len(path) > LONGEST_PATH or not path.isascii() or not (route := self._route(path)):
            return None
        try:
            check_access(self._settings, environ, route.rule.endpoint, session={})
        except EpochalError:
            return None
        return route

    def _find_route(self, path: str) -> _Route | None:
        try:
            rule, variables = self._app.url_map.bind("").match(path, "POST", return_rule=True)
        except HTTPException:
            return None
        ask = getattr(self._app.view_functions[rule.endpoint], "ask", None)
        return _Route(rule, variables, ask) if ask else None
