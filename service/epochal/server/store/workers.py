"""The `serve` and `worker` processes that have training slots."""

import os
import socket
from collections.abc import Sequence

from sqlalchemy import Connection, func, or_, select

from epochal.server.store.schema import work, workers
from epochal.server.store.sql import Now, Row, RowPage, newest_first
from epochal.specs.queries import Paging

_alive = workers.c.lease_until >= Now()


def announce(connection: Connection, worker_id: str, slots: int, lease_seconds: float) -> None:
    """`slots` counts those that respond."""
    seen = {"slots": slots, "seen_at": Now(), "lease_until": Now() + lease_seconds}
    renew = workers.update().where(workers.c.id == worker_id).values(seen)
    if not connection.execute(renew).rowcount:
        place = {"host": socket.gethostname(), "pid": os.getpid()}
        connection.execute(workers.insert().values(id=worker_id, created_at=Now(), **place, **seen))


def retire(connection: Connection, worker_id: str) -> None:
    """Remove this worker, and any that died without doing so."""
    connection.execute(workers.delete().where(or_(workers.c.id == worker_id, ~_alive)))


def live_slots(connection: Connection) -> int:
    return connection.scalar(select(func.sum(workers.c.slots)).where(_alive)) or 0


def is_alive_here(connection: Connection) -> bool:
    here = select(workers.c.id).where(_alive, workers.c.host == socket.gethostname())
    return connection.scalar(here.where(workers.c.slots > 0)) is not None


def page(connection: Connection, paging: Paging) -> RowPage:
    return newest_first(connection, select(workers).where(_alive), workers.c.seq, paging)


def running_work(connection: Connection) -> Sequence[Row]:
    query = select(work.c.id, work.c.worker_id).where(work.c.status == "running")
    return connection.execute(query).mappings().all()
