"""Clients that wait for work to change or to end."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from epochal.errors import Busy
from epochal.limits import Limits
from epochal.server.api.deferrals import Pause
from epochal.server.store.sql import Row
from epochal.specs.resources import ENDED


class Waiters:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._count = limits, 0

    @asynccontextmanager
    async def admit(self, pause: Pause) -> AsyncIterator[Callable[[], Awaitable[None]]]:
        """Gives a function that waits out `pause`. A change between two calls ends the second."""
        what = "Waiting and streaming clients"
        self._limits.check("max_waiting_clients", self._count + 1, what, Busy)
        loop, over = asyncio.get_running_loop(), asyncio.Event()

        def hear(row: Row | None) -> None:
            if not pause.until_ended or row is None or row["status"] in ENDED:
                loop.call_soon_threadsafe(over.set)

        async def wait() -> None:
            with suppress(TimeoutError):
                await asyncio.wait_for(over.wait(), pause.seconds)
            over.clear()

        self._count += 1
        try:
            with pause.watch.telling(hear, pause.row_id):
                yield wait
        finally:
            self._count -= 1
