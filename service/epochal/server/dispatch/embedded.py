"""The embedded broker: a kombu transport on a SQLite file of its own."""

import sqlite3
from pathlib import Path
from queue import Empty
from typing import Any

import msgspec
from kombu.transport import virtual

from epochal.server.store.backends.base import BUSY_SECONDS
from epochal.server.store.backends.space import allocate, is_out_of_space
from epochal.server.store.backends.sqlite import enable_wal

WAL_PAGES = 32


class Channel(virtual.Channel):
    def __init__(self, connection: Any, **options: Any) -> None:
        super().__init__(connection, **options)  # type: ignore[no-untyped-call]
        path = Path(connection.client.transport_options["path"])
        enable_wal(path)
        self._sql = sqlite3.connect(
            path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        # No flush a message: the reconciler replaces a wake-up that a power cut loses.
        self._sql.execute("PRAGMA synchronous=NORMAL")
        self._sql.execute("CREATE TABLE IF NOT EXISTS messages (queue TEXT, body BLOB)")
        # A small WAL that is allocated beforehand goes on working when the disk is full.
        self._sql.execute(f"PRAGMA wal_autocheckpoint={WAL_PAGES}")
        allocate(Path(f"{path.resolve()}-wal"), 2 * WAL_PAGES * 4096)

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        self._sql.execute(
            "INSERT INTO messages VALUES (?, ?)", (queue, msgspec.json.encode(message))
        )

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # Peek first, so that an idle slot never takes the write lock.
        oldest = "SELECT rowid, body FROM messages WHERE queue = ? LIMIT 1"
        take = "DELETE FROM messages WHERE rowid = ? AND body = ?"
        for number, body in self._sql.execute(oldest, (queue,)).fetchall():
            try:
                if self._sql.execute(take, (number, body)).rowcount:
                    return msgspec.json.decode(body)
            except sqlite3.OperationalError as error:
                if not is_out_of_space(error):  # Connecting again would not help with that.
                    raise
        raise Empty

    def _purge(self, queue: str) -> int:
        return self._sql.execute("DELETE FROM messages WHERE queue = ?", (queue,)).rowcount

    def close(self) -> None:
        super().close()  # type: ignore[no-untyped-call]
        self._sql.close()


class Transport(virtual.Transport):
    Channel = Channel
    polling_interval = 0.03
    driver_type = driver_name = "sqlite"
    connection_errors = (sqlite3.OperationalError,)
