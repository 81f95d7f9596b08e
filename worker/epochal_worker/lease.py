"""A slot's hold on its work: renewed from a thread, and checked by every write."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from sqlalchemy import Connection

from epochal.errors import Outage
from epochal.server.operations.service import Service
from epochal.server.store import queue
from epochal.server.store.sql import Row

CHECK_SECONDS = 0.1


class LeaseLost(Exception):
    """The work belongs to another attempt now, or has been stopped."""


class Lease:
    """The `Attempt` that a run function is given."""

    def __init__(self, service: Service, work: Row, draining: threading.Event) -> None:
        self.work = work
        self._database, self._seconds = service.database, service.settings.lease_seconds
        self._draining = draining
        self._renewed = time.monotonic()
        self._unwanted = False
        self._ended = threading.Event()
        # The thread takes turns with the work's transactions, so that one connection serves both.
        self._turn = threading.RLock()

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep, name="lease", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    @property
    def should_stop(self) -> bool:
        """On a cancel, a pause, a drain or an outage."""
        lapsed = time.monotonic() - self._renewed > self._seconds
        return self._unwanted or lapsed or self._draining.is_set()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._turn, self._database.write() as connection:
            if not queue.fence(connection, self.work, self._seconds):
                raise LeaseLost
            self._renewed = time.monotonic()
            yield connection

    def _keep(self) -> None:
        while not self._ended.wait(CHECK_SECONDS):
            with suppress(Outage, LeaseLost), self._turn:
                with self._database.read() as connection:
                    self._unwanted = not queue.is_wanted(connection, self.work)
                if time.monotonic() - self._renewed > self._seconds / 4:
                    with self.transaction():
                        pass
