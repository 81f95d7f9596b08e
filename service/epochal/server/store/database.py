"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import msgspec
import orjson
from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event, exc, make_url

from epochal.errors import Invalid, Outage
from epochal.server.logs import log
from epochal.settings import Settings

BUSY_SECONDS = 10


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "epochal.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        url = URL.create("")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise Invalid(
        "use postgresql://user:password@host/name or sqlite:///file", "EPOCHAL_DATABASE_URL"
    )


def enable_wal(path: Path) -> None:
    # The switch ignores the busy timeout, so processes that start together take turns.
    with FileLock(f"{path}.lock"), closing(sqlite3.connect(path, BUSY_SECONDS)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")


def announce(connection: Connection, refs: Iterable[str]) -> None:
    """Name models or aliases that a transaction moves or deletes, for the `listeners`."""
    connection.info["changed"].update(refs)


class Database:
    def __init__(self, settings: Settings) -> None:
        url = database_url(settings)
        self.file = Path(str(url.database)) if url.drivername == "sqlite" else None
        self._lease_ms = int(settings.lease_seconds * 1000)
        # SQLite's busy handler sleeps and is unfair, so this process's writers queue here.
        self._writer = threading.Lock()
        self.listeners: list[Callable[[set[str]], None]] = []
        """Called after each commit of this process, with what it announced."""
        self.engine = create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            connect_args={"timeout": BUSY_SECONDS} if self.file else {"connect_timeout": 2},
            pool_pre_ping=not self.file,
            pool_size=10,
            max_overflow=0,
            pool_timeout=BUSY_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=msgspec.json.decode,
        )
        event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: Any, _record: object) -> None:
        if self.file:
            connection.execute("PRAGMA synchronous=FULL")
            connection.execute("PRAGMA foreign_keys=ON")
        else:
            # Else the row locks of a frozen worker would block its own takeover.
            connection.execute(f"SET idle_in_transaction_session_timeout={self._lease_ms}")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement stands alone."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            lost = getattr(error, "connection_invalidated", False)
            if not lost and not isinstance(error, exc.OperationalError | exc.TimeoutError):
                raise
            log.warning("database unavailable", cause=str(getattr(error, "orig", error)))
            raise Outage(
                "The database is unreachable, busy or out of disk space. "
                "Nothing stored is lost; try again shortly."
            ) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction. Closing the connection rolls back what was not committed."""
        turn: AbstractContextManager[Any] = self._turn() if self.file else nullcontext()
        with turn, self.read() as connection:
            # A plain BEGIN on SQLite fails at once when a read turns into a write.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.file else "BEGIN")
            changed = connection.info["changed"] = set[str]()
            yield connection
            connection.exec_driver_sql("COMMIT")
        for listener in self.listeners if changed else ():
            listener(changed)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not self._writer.acquire(timeout=BUSY_SECONDS):
            raise Outage("The database is busy; try again shortly.")
        try:
            yield
        finally:
            self._writer.release()
