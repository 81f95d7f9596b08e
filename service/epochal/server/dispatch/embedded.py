"""The embedded broker: a kombu transport on a SQLite file of its own."""

import sqlite3
from pathlib import Path
from queue import Empty
from typing import Any

import msgspec
from kombu.transport import virtual

from epochal.server.store.database import BUSY_SECONDS, enable_wal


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

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        self._sql.execute(
            "INSERT INTO messages VALUES (?, ?)", (queue, msgspec.json.encode(message))
        )

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # Peek first, so that an idle slot never takes the write lock.
        oldest = "SELECT rowid FROM messages WHERE queue = ? LIMIT 1"
        if self._sql.execute(oldest, (queue,)).fetchall():
            take = f"DELETE FROM messages WHERE rowid = ({oldest}) RETURNING body"
            if taken := self._sql.execute(take, (queue,)).fetchall():
                return msgspec.json.decode(taken[0][0])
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
