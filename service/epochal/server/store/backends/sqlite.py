"""The embedded database: one file, in WAL mode, with one writer at a time."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, event

from epochal.errors import Invalid, Outage, Unavailable
from epochal.server.store.backends.base import BUSY_SECONDS, Backend, DiskFull, make_engine
from epochal.server.store.backends.rescue import rescue
from epochal.server.store.backends.space import Space, configure, is_out_of_space, pragma

OLDEST = (3, 35)  # For RETURNING and DROP COLUMN.


def enable_wal(path: Path) -> None:
    # The switch ignores the busy timeout, so processes that start together take turns.
    with FileLock(f"{path}.lock"), closing(sqlite3.connect(path, BUSY_SECONDS)) as connection:
        if not pragma(connection, "page_count"):
            connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
        connection.execute("PRAGMA journal_mode=WAL")


class Sqlite(Backend):
    def __init__(self, url: URL) -> None:
        self.file = Path(str(url.database))
        self._space = Space(self.file)
        # SQLite's busy handler sleeps and is unfair, so this process's writers queue here.
        self._writer = threading.Lock()
        self.engine = make_engine(url, connect_args={"timeout": BUSY_SECONDS})
        event.listen(self.engine, "connect", lambda connection, _: configure(connection))

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self._writer.acquire(timeout=BUSY_SECONDS):
            raise Outage("The database is busy; try again shortly.")
        try:
            yield
        finally:
            self._writer.release()

    @contextmanager
    def transaction(self, connection: Connection) -> Iterator[None]:
        driver: Any = connection.connection.driver_connection
        added: list[int] = []

        def admit(size: int) -> None:
            added.append(size)
            self._space.admit(size, sum(added))

        connection.info["admit"] = admit
        self._space.release_reserve_if_full()
        # A plain BEGIN fails at once when a read turns into a write.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield
        if added:
            self._space.check_growth(driver, sum(added))
        is_urgent = self._space.is_worth_waiting_for(driver)
        connection.exec_driver_sql("COMMIT")
        if is_urgent:
            self._space.tidy(seconds=2)

    def explain(self, error: BaseException) -> Outage | None:
        if not is_out_of_space(error):
            return None
        self._space.release_reserve()
        return DiskFull()

    def tidy(self) -> None:
        self._space.tidy()

    def free_bytes(self) -> int:
        return self._space.for_content()

    @contextmanager
    def starting(self) -> Iterator[None]:
        if sqlite3.sqlite_version_info < OLDEST:
            raise Unavailable(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Epochal needs 3.35 or "
                "later. Use a Python that brings its own, as those of `uv python install` and "
                "conda do, or set EPOCHAL_DATABASE_URL to a PostgreSQL database."
            )
        if not self.file.parent.is_dir():
            raise Invalid(f"no folder {self.file.parent}", "EPOCHAL_DATABASE_URL")
        try:
            # Rewriting an old file may take minutes, for which the others must wait.
            with FileLock(f"{self.file}.start.lock"):
                self._space.release_reserve_if_tight()
                rescue(self.file)
                self._space = Space(self.file)  # It may have been behind a link until now.
                enable_wal(self.file)
                yield
                self._space.tidy(seconds=2, starting=True)
        except (sqlite3.Error, OSError) as error:
            if is_out_of_space(error):
                raise DiskFull from error
            raise Unavailable(f"Cannot open the database {self.file}: {error}.") from error
