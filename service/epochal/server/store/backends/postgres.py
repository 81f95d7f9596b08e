"""PostgreSQL, directly or through a pooler in transaction mode: no state outlives a transaction."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg.pq import PGconn, Ping
from sqlalchemy import URL, Connection, event

from epochal.errors import Outage
from epochal.server.store.backends.base import POOL_SIZE, Backend, DiskFull, make_engine
from epochal.server.store.backends.pool import ShrinkingPool

CONNECT_SECONDS = 3
SILENT_SECONDS = 1.0
"""After this long without a byte from the server, another connection asks if it is alive."""
LONGEST_SILENCE_SECONDS = 900
LARGEST_REWRITE = 250_000_000
"""A rewrite locks the table. A larger one keeps its gaps, and fills them with new content."""

# These notice a machine that has vanished. A frozen server's kernel still answers them.
_KEEPALIVES = {"keepalives_idle": 5, "keepalives_interval": 2, "keepalives_count": 3}
# A refused connection has no SQLSTATE. The last of these is PgBouncer's.
_NO_CONNECTION_LEFT = (
    "too many clients",
    "remaining connection slots",
    "too many connections",
    "no more connections allowed",
)
# A vacuum first extends the visibility map, at 1 byte for 32,672. On a full disk that would fail,
# and deletes would free nothing, so one is also due whenever the map is short. A piece is 2 KB.
_VACUUM_IS_DUE = """
    SELECT bool_or(
        pg_stat_get_dead_tuples(part) >= 500
        OR 32672 * pg_relation_size(part, 'vm') < pg_relation_size(part))
    FROM pg_class, unnest(ARRAY[oid, reltoastrelid]) AS part
    WHERE oid = 'blobs'::regclass AND pg_has_role(relowner, 'USAGE')
"""
_SIZES = "SELECT pg_table_size('blobs'), coalesce(sum(length(content)), 0) FROM blobs"


class Watched(psycopg.Connection[Any]):
    """Gives up on a silent server. No timeout on the server could, since that may be frozen."""

    keep_waiting: Callable[[float], bool] = staticmethod(lambda silent: True)

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        return super().wait(self._watch(gen), *args, **options)

    def _watch(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif not self.keep_waiting(time.monotonic() - heard):
                    self.pgconn.finish()
                    raise psycopg.OperationalError("the server has stopped answering")
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value


class Postgres(Backend):
    def __init__(self, url: URL, lease_seconds: float) -> None:
        # The limit keeps the row locks of a frozen worker from blocking its own takeover.
        limit = f"idle_in_transaction_session_timeout={int(lease_seconds * 1000)}"
        self._begin = f"BEGIN; SET LOCAL {limit}"
        timeout = os.environ.get("PGCONNECT_TIMEOUT") or CONNECT_SECONDS
        defaults = {"connect_timeout": timeout, **_KEEPALIVES}
        url = url.update_query_dict({k: str(v) for k, v in defaults.items() if k not in url.query})
        self.engine = make_engine(url, poolclass=ShrinkingPool, pool_pre_ping=True)
        self._probing = threading.Lock()
        self._is_alive, self._probed = True, float("-inf")
        event.listen(self.engine, "do_connect", self._connect)

    @contextmanager
    def transaction(self, connection: Connection) -> Iterator[None]:
        connection.exec_driver_sql(self._begin)
        yield
        connection.exec_driver_sql("COMMIT")

    def explain(self, error: BaseException) -> Outage | None:
        if isinstance(error, psycopg.errors.DiskFull):
            return DiskFull()
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            return Outage("The database is read-only just now, as a standby is; try again shortly.")
        if isinstance(error, psycopg.OperationalError) and _is_crowded(error):
            return Outage(
                "The database has no connection left. Epochal needs one for each running slot, "
                f"two for each `serve` or `worker`, and up to {POOL_SIZE} for each API process. "
                "Raise PostgreSQL's max_connections, or put PgBouncer in front of it."
            )
        return None

    def is_down(self) -> bool:
        url = self.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
        return PGconn.ping(url.encode()) in (Ping.NO_RESPONSE, Ping.REJECT)

    def tidy(self) -> None:
        """Autovacuum comes once a minute, and by then a job has left many checkpoints behind."""
        with self.engine.connect() as connection:
            run = connection.exec_driver_sql
            if not run(_VACUUM_IS_DUE).scalar():
                return
            run("VACUUM (SKIP_LOCKED) blobs")
            size, live = run(_SIZES).one()
            if live <= LARGEST_REWRITE and size > 2.5 * live + 4_000_000:
                run("VACUUM (FULL, SKIP_LOCKED) blobs")

    def _connect(self, _dialect: Any, _record: Any, args: Any, options: dict[str, Any]) -> Watched:
        def dial() -> Watched:
            # A pooler would run a prepared statement of the same name from another client.
            return Watched.connect(*args, **options, autocommit=True, prepare_threshold=None)

        patience = float(options["connect_timeout"])

        def keep_waiting(silent: float) -> bool:
            if silent < SILENT_SECONDS:
                return True
            return silent < LONGEST_SILENCE_SECONDS and self._answers(dial, patience)

        # Once it is known to be frozen, one caller waits to see if it still is, and no other.
        if not self._is_alive and (self._probing.locked() or not self._answers(dial, patience)):
            raise psycopg.OperationalError("the server has stopped answering")
        try:
            connection = dial()
        except psycopg.errors.ConnectionTimeout:
            self._is_alive, self._probed = False, time.monotonic()
            raise
        connection.keep_waiting = keep_waiting
        return connection

    def _answers(self, dial: Callable[[], Watched], patience: float) -> bool:
        """Tells a long statement from a frozen server. All who wait share one probe."""
        with self._probing:
            if not self._is_verdict_fresh():
                try:
                    with closing(dial()) as probe:
                        probe.keep_waiting = lambda silent: patience <= 0 or silent < patience
                        probe.execute("SELECT 1")
                    self._is_alive = True
                except psycopg.Error as error:
                    self._is_alive = _is_crowded(error)
                self._probed = time.monotonic()
            return self._is_alive

    def _is_verdict_fresh(self) -> bool:
        return time.monotonic() - self._probed < SILENT_SECONDS


def _is_crowded(error: BaseException) -> bool:
    return any(words in str(error) for words in _NO_CONNECTION_LEFT)
