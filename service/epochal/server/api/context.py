"""How views reach the objects of their process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from flask import current_app

from epochal.errors import Busy
from epochal.server.operations.service import Service
from epochal.server.serving.model_cache import ModelCache
from epochal.server.serving.predictor import Predictor


class Context:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.models = ModelCache(service.database, service.settings.model_cache_bytes)
        self.predictor = Predictor(self.models, service.settings)
        self._waiting = 0
        self._lock = threading.Lock()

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
