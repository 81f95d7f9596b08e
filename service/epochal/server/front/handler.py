"""One request, from its head to the last byte of its reply."""

import time
from contextlib import AsyncExitStack
from wsgiref.types import WSGIEnvironment

from aiohttp import web
from flask import Flask

from epochal.server.api import monitoring
from epochal.server.api.context import Context
from epochal.server.api.deferrals import STARTED, WAITED, NeedsBody, NeedsPause, NeedsPrediction
from epochal.server.api.express import Route, Routes
from epochal.server.api.problems import problem_reply
from epochal.server.front import transfer
from epochal.server.front.views import Lanes, Output, call_view, run_in
from epochal.server.front.waiting import Waiters
from epochal.server.serving.predictor import Question


class Front:
    def __init__(self, app: Flask) -> None:
        context: Context = app.extensions["epochal"]
        self._app, self._settings = app, context.service.settings
        self._predictor = context.predictor
        self._routes, self._lanes = Routes(app, self._settings), Lanes()
        self._waiters = Waiters(self._settings)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        environ = transfer.environ_of(request)
        environ[STARTED] = time.perf_counter()
        route = self._routes.find(environ)
        try:
            if route and (question := self._routes.question(route, environ)):
                return await self._predict(request, environ, question, route.rule.rule)
            return await self._call_flask(request, environ, route)
        except ConnectionError:
            return web.Response()  # Nobody is there to get it.
        except Exception as error:
            reply = problem_reply(error, environ)
        if request.writer.output_size and request.transport:
            request.transport.abort()  # The status line has gone out, so nothing else can tell.
        monitoring.record(environ, route and route.rule.rule, reply.status)
        return await transfer.send(request, reply)

    async def _predict(
        self, request: web.BaseRequest, environ: WSGIEnvironment, question: Question, route: str
    ) -> web.StreamResponse:
        body = environ.get("epochal.body") or transfer.arrived(request)
        if body is None:
            body = await transfer.receive(request, self._settings, "max_body_bytes")
        reply = await self._predictor.answer(question, body, environ.get("HTTP_CONTENT_ENCODING"))
        del body
        monitoring.record(environ, route, reply.status)
        return await transfer.send(request, reply)

    async def _call_flask(
        self, request: web.BaseRequest, environ: WSGIEnvironment, route: Route | None
    ) -> web.StreamResponse:
        """Any other body is taken only when a view asks for it, so after the check of access."""
        if (small := transfer.arrived(request)) is not None:
            transfer.give_body(environ, small)
        lane = self._lanes.of(route)
        while True:
            match await run_in(lane, call_view, self._app, environ, self._settings):
                case NeedsBody(limit_name):
                    body = await transfer.receive(request, self._settings, limit_name)
                    transfer.give_body(environ, body)
                case NeedsPause(pause):
                    async with self._waiters.admit(pause) as wait:
                        await wait()
                    environ[WAITED], lane = True, self._lanes.woken
                case NeedsPrediction(question, rule):
                    return await self._predict(request, environ, question, rule)
                case Output() as output if output.is_complete:
                    return await transfer.send(request, output.reply)
                case Output() as output:
                    return await self._stream(request, output, route)

    async def _stream(
        self, request: web.BaseRequest, output: Output, route: Route | None
    ) -> web.StreamResponse:
        response = web.StreamResponse(status=output.reply.status, headers=output.reply.headers)
        async with AsyncExitStack() as stack:
            lane, wait = self._lanes.of(route), None
            while True:
                if output.pause and not wait:
                    wait = await stack.enter_async_context(self._waiters.admit(output.pause))
                    lane = self._lanes.woken
                await response.prepare(request)
                await transfer.write(request, response, output.reply.content)
                if output.is_complete:
                    return response
                if wait and output.pause:
                    await wait()
                await run_in(lane, output.advance)
