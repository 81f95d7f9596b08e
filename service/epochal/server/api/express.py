"""Lets plain prediction requests skip Flask, whose work on one takes longer than the model's.

The routes and the check of access are Flask's own. A request that needs a session, or whose key
or query is refused, goes through Flask.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn
from wsgiref.types import WSGIEnvironment

from flask import Flask, Request, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.routing import Rule

from epochal.errors import EpochalError
from epochal.server.api.access import check_access
from epochal.server.api.deferrals import NeedsPrediction, View
from epochal.server.serving.predictor import Question
from epochal.settings import Settings
from epochal.specs.queries import Query

LONGEST_PATH = LONGEST_QUERY = 300

Ask = Callable[..., Question]
"""Takes the environ and, by name, the variables of the path and any `query`."""


def express(ask: Ask, query: type[Query] | None = None) -> Callable[[View], View]:
    """Mark a view that only has `hand_over` what `ask` returns. `query` is the view's own."""

    def mark(view: View) -> View:
        vars(view).update(ask=ask, query=query)
        return view

    return mark


def hand_over(question: Question) -> NoReturn:
    raise NeedsPrediction(question, str(request.url_rule))


class Route(NamedTuple):
    rule: Rule
    variables: Mapping[str, Any]
    ask: Ask | None
    query: type[Query] | None
    alone: bool


class Routes:
    """Flask's map, read from outside a request."""

    def __init__(self, app: Flask, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._match = lru_cache(1000)(self._find)

    def find(self, environ: WSGIEnvironment) -> Route | None:
        path = environ["PATH_INFO"]
        is_plain = len(path) <= LONGEST_PATH and path.isascii()
        return self._match(path, environ["REQUEST_METHOD"]) if is_plain else None

    def question(self, route: Route, environ: WSGIEnvironment) -> Question | None:
        """What the view would hand over, if that can be told without calling it."""
        if not route.ask or environ["REQUEST_METHOD"] != "POST":
            return None
        try:
            check_access(self._settings, environ, route.rule.endpoint, session={})
        except EpochalError:
            return None
        if not (text := environ["QUERY_STRING"]):
            return route.ask(environ, **route.variables)
        is_plain = len(text) <= LONGEST_QUERY and text.isascii()
        query = _parse(route.query, text) if route.query and is_plain else None
        return route.ask(environ, query=query, **route.variables) if query else None

    def _find(self, path: str, method: str) -> Route | None:
        try:
            rule, variables = self._app.url_map.bind("").match(path, method, return_rule=True)
        except HTTPException:
            return None
        marks = vars(self._app.view_functions[rule.endpoint])
        return Route(rule, variables, marks.get("ask"), marks.get("query"), "alone" in marks)


@lru_cache(1000)
def _parse(query: type[Query], text: str) -> Query | None:
    """As Flask would. None if it is refused, which Flask then does in its own words."""
    try:
        return query.model_validate(Request({"QUERY_STRING": text}).args.to_dict())
    except ValidationError:
        return None
