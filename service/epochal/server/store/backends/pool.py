"""A pool that closes the connections that it has not needed for a while."""

import threading
import time
from typing import Any

from sqlalchemy.pool import ConnectionPoolEntry, QueuePool

IDLE_SECONDS = 3.0


class ShrinkingPool(QueuePool):
    """Last in, first out, so that the spare connections are the ones that age."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._idle_since: dict[ConnectionPoolEntry, float] = {}
        self._guard = threading.Lock()
        self._is_reaping = False

    def _do_get(self) -> ConnectionPoolEntry:
        entry = super()._do_get()
        with self._guard:
            self._idle_since.pop(entry, None)
        return entry

    def _do_return_conn(self, record: ConnectionPoolEntry) -> None:
        with self._guard:
            self._idle_since[record] = time.monotonic()
            if not self._is_reaping:
                self._is_reaping = True
                threading.Thread(target=self._reap, name="pool", daemon=True).start()
        super()._do_return_conn(record)

    def dispose(self) -> None:
        with self._guard:
            self._idle_since.clear()
        super().dispose()

    def _reap(self) -> None:
        while True:
            time.sleep(IDLE_SECONDS / 4)
            with self._guard:
                for entry, since in [*self._idle_since.items()]:
                    if time.monotonic() - since > IDLE_SECONDS:
                        del self._idle_since[entry]
                        entry.close()  # It stays in the pool, and connects again when needed.
                if not self._idle_since and not self.checkedout():
                    self._is_reaping = False
                    return
