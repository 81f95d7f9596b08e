"""Calls Flask on threads. Each view has a few of its own, so that none can starve another."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from wsgiref.types import WSGIEnvironment

from flask import Flask

from epochal.limits import MB, Limits
from epochal.server.api.deferrals import Deferral, Pause
from epochal.server.api.express import Route
from epochal.server.serving.reply import Reply, held

THREADS_FOR_A_VIEW = 4
BATCH_BYTES = 1 * MB

Result = TypeVar("Result")


class Lanes:
    def __init__(self) -> None:
        self._by_view: dict[str, ThreadPoolExecutor] = {}
        self.woken = ThreadPoolExecutor(1)
        """Thousands of waiters can wake at once. In single file, they leave the GIL to others."""

    def of(self, route: Route | None) -> ThreadPoolExecutor:
        view = route.rule.endpoint if route else ""
        if view not in self._by_view:
            threads = 1 if route and route.alone else THREADS_FOR_A_VIEW
            self._by_view[view] = ThreadPoolExecutor(threads, view)
        return self._by_view[view]


async def run_in(lane: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.wrap_future(lane.submit(work, *arguments))


class Output:
    """A view's response, whose body is taken a batch at a time."""

    def __init__(self, app: Flask, environ: WSGIEnvironment, limits: Limits) -> None:
        self._limits = limits
        self._body: Iterable[bytes | Pause] = app(environ, self._start)  # type: ignore[arg-type]
        self._items: Iterator[bytes | Pause] = iter(self._body)
        self.is_complete = False
        self.advance()

    def _start(self, status: str, headers: list[tuple[str, str]]) -> None:
        self._status, self._headers = int(status[:3]), headers

    def advance(self) -> None:
        """Put the next batch in `reply`, and in `pause` what has to come after it."""
        self.pause: Pause | None = None
        self.reply = Reply([held(self._batch(), self._limits)], self._headers, self._status)

    def _batch(self) -> Iterator[bytes]:
        size = 0
        for item in self._items:
            if isinstance(item, Pause):
                self.pause = item
                return
            yield item
            if (size := size + len(item)) >= BATCH_BYTES:
                return
        self.is_complete = True
        if hasattr(self._body, "close"):
            self._body.close()


def call_view(app: Flask, environ: WSGIEnvironment, limits: Limits) -> Output | Deferral:
    try:
        return Output(app, dict(environ), limits)  # Flask and its middleware change the environ.
    except Deferral as deferral:
        return deferral.with_traceback(None)
