"""How views reach the objects of their process."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import cast

from flask import current_app

from epochal.errors import Busy
from epochal.server.operations.service import Service
from epochal.server.serving.model_cache import ModelCache

SMALL_BODY_BYTES = 8_000
LARGE_BODY_BYTES = 4_000_000


class Context:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.models = ModelCache(service.database, service.settings.model_cache_bytes)
        self._waiting = 0
        self._lock = threading.Lock()
        self._small_body = threading.Lock()
        self._large_body = threading.Lock()

    def turn(self, body: bytes) -> AbstractContextManager[object]:
        """Large bodies take turns: parsed, each fills many times its size in memory.

        So does small JSON, for which passing the GIL between cores costs more than the work.
        """
        if len(body) < SMALL_BODY_BYTES and body.startswith(b"{"):
            return self._small_body
        return self._large_body if len(body) > LARGE_BODY_BYTES else nullcontext()

    @contextmanager
    def waiting_client(self) -> Iterator[None]:
        """Counts a request that holds its thread, so that threads are left for the others."""
        with self._lock:
            self.service.settings.check(
                "max_waiting_clients", self._waiting + 1, "Waiting and streaming clients", Busy
            )
            self._waiting += 1
        try:
            yield
        finally:
            with self._lock:
                self._waiting -= 1


def context() -> Context:
    return cast(Context, current_app.extensions["epochal"])


def service() -> Service:
    return context().service
