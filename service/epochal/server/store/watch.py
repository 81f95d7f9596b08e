"""Lets many threads wait for rows to change, at the cost of one query for them all."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Column, select

from epochal.errors import Outage
from epochal.server.store.database import Database

POLL_SECONDS = 0.02


class Watch:
    """Watches some columns of the rows whose `key` somebody is waiting on."""

    def __init__(self, database: Database, key: Column[Any], *columns: Column[Any]) -> None:
        self._database, self._key, self._query = database, key, select(key, *columns)
        self._waiters: dict[threading.Event, str] = {}
        self._lock = threading.Lock()
        self._polling = False

    @contextmanager
    def changes(self, row_id: str) -> Iterator[threading.Event]:
        """An event that is set whenever the row may have changed. Clear it, then read the row."""
        changed = threading.Event()
        with self._lock:
            self._waiters[changed] = row_id
            if not self._polling:
                self._polling = True
                threading.Thread(target=self._poll, name="watch", daemon=True).start()
        try:
            yield changed
        finally:
            with self._lock:
                del self._waiters[changed]

    def _poll(self) -> None:
        seen: dict[threading.Event, object] = {}
        while waiters := self._current_waiters():
            started = time.thread_time()
            rows = {}
            # In an outage every row seems gone, so waiters wake and meet the error themselves.
            with suppress(Outage), self._database.read() as connection:
                query = self._query.where(self._key.in_(set(waiters.values())))
                rows = {row[0]: row for row in connection.execute(query)}
            latest: dict[threading.Event, object] = {w: rows.get(i) for w, i in waiters.items()}
            for waiter, row in latest.items():
                if waiter not in seen or seen[waiter] != row:
                    waiter.set()
            seen = latest
            time.sleep(max(POLL_SECONDS, 20 * (time.thread_time() - started)))

    def _current_waiters(self) -> dict[threading.Event, str]:
        with self._lock:
            self._polling = bool(self._waiters)
            return dict(self._waiters)
