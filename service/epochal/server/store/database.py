"""Connections and transactions that behave alike on SQLite and PostgreSQL."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cachetools import TTLCache
from sqlalchemy import URL, Connection, event, exc, make_url

from epochal.errors import Invalid, Outage
from epochal.server.logs import log
from epochal.server.store.backends.base import POOL_SIZE, Backend
from epochal.server.store.backends.sqlite import Sqlite
from epochal.settings import Settings

TIDY_SECONDS = 0.5
REPEAT_SECONDS = 10
"""Many threads meet an outage many times a second, and the log has each cause once in this."""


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


def announce(connection: Connection, refs: Iterable[str]) -> None:
    """Name models or aliases that a transaction moves or deletes, for the `listeners`."""
    connection.info["changed"].update(refs)


class Database:
    def __init__(self, settings: Settings) -> None:
        url = database_url(settings)
        self.file = Path(str(url.database)) if url.drivername == "sqlite" else None
        self.backend: Backend
        if self.file:
            self.backend = Sqlite(url)
        else:
            from epochal.server.store.backends.postgres import Postgres  # This loads psycopg.

            self.backend = Postgres(url, settings.lease_seconds)
        self.engine = self.backend.engine
        self.listeners: list[Callable[[set[str]], None]] = []
        """Called after each commit of this process, with what it announced."""
        self._logged: TTLCache[str, bool] = TTLCache(100, REPEAT_SECONDS)
        self._logging = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement stands alone."""
        with self._explaining(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction. Closing the connection rolls back what was not committed."""
        with self.backend.turn(), self.read() as connection, self.backend.transaction(connection):
            changed = connection.info["changed"] = set[str]()
            yield connection
        for listener in self.listeners if changed else ():
            listener(changed)

    def keep_tidy(self) -> None:
        """From now until the engine is disposed of, give back the space of what is deleted."""
        disposed = threading.Event()
        event.listen(self.engine, "engine_disposed", lambda _: disposed.set())

        def tidy() -> None:
            pause = TIDY_SECONDS
            while not disposed.wait(pause):
                started = time.monotonic()
                try:
                    with suppress(Outage), self._explaining():
                        self.backend.tidy()
                except Exception:
                    log.exception("tidying failed")
                pause = max(TIDY_SECONDS, min(5, time.monotonic() - started))

        threading.Thread(target=tidy, name="tidy", daemon=True).start()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except exc.TimeoutError as error:
            raise Outage(
                f"All {POOL_SIZE} of this process's connections to the database are busy; "
                "try again shortly."
            ) from error
        except exc.DBAPIError as error:
            outage = self.backend.explain(error.orig or error)
            if not (
                outage or error.connection_invalidated or isinstance(error, exc.OperationalError)
            ):
                raise
            self._log_outage(str(error.orig))
            raise outage or Outage(
                "The database is unreachable or busy. Nothing stored is lost; try again shortly."
            ) from error

    def _log_outage(self, cause: str) -> None:
        with self._logging:
            if cause in self._logged:
                return
            self._logged[cause] = True
        log.warning("database unavailable", cause=cause)
