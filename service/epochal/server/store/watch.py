"""Tells any number of listeners when rows change, at the cost of one query for them all."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Column, select

from epochal.errors import Outage
from epochal.server.store.database import Database
from epochal.server.store.sql import Row

POLL_SECONDS = 0.02

Listener = Callable[[Row | None], object]


class Watch:
    """Watches some columns of the rows whose `key` somebody is listening to."""

    def __init__(self, database: Database, key: Column[Any], *columns: Column[Any]) -> None:
        self._database, self._key, self._query = database, key, select(key, *columns)
        self._listeners: dict[Listener, str] = {}
        self._lock = threading.Lock()
        self._polling = False

    @contextmanager
    def telling(self, listener: Listener, row_id: str) -> Iterator[None]:
        """From another thread, `listener` gets the row as it is, and again at each change."""
        with self._lock:
            self._listeners[listener] = row_id
            if not self._polling:
                self._polling = True
                threading.Thread(target=self._poll, name="watch", daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                del self._listeners[listener]

    def _poll(self) -> None:
        told: dict[Listener, Row | None] = {}
        while listeners := self._current_listeners():
            started = time.thread_time()
            rows = {}
            # In an outage every row seems gone, so listeners go and meet the error themselves.
            with suppress(Outage), self._database.read() as connection:
                query = self._query.where(self._key.in_(set(listeners.values())))
                rows = {row[0]: row._asdict() for row in connection.execute(query)}
            latest: dict[Listener, Row | None] = {
                listener: rows.get(row_id) for listener, row_id in listeners.items()
            }
            for listener, row in latest.items():
                if listener not in told or told[listener] != row:
                    listener(row)
            told = latest
            time.sleep(max(POLL_SECONDS, 20 * (time.thread_time() - started)))

    def _current_listeners(self) -> dict[Listener, str]:
        with self._lock:
            self._polling = bool(self._listeners)
            return dict(self._listeners)
