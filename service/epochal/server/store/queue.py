"""The life of work: claimed under a lease, written under a fence, and freed if its slot dies."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, select

from epochal.server.logs import log
from epochal.server.store import holds, outbox, progress
from epochal.server.store.schema import work
from epochal.server.store.sql import Now, Row, lock
from epochal.server.store.work import get, set_state
from epochal.specs.resources import ENDED, Status

MAX_CRASHES = 3
LEASE_LOST = (
    "its lease ran out: the worker was frozen, gone or cut off from the database. "
    "If it is only slow, raise EPOCHAL_LEASE_SECONDS."
)

_running = work.c.status == "running"
_next = (
    select(work.c.id, work.c.kind, work.c.threads)
    .where(work.c.status == "queued")
    .order_by(work.c.priority.desc(), work.c.seq)
    .limit(1)
)
_one = work.update().where(work.c.id == bindparam("work_id"))


@dataclass(frozen=True)
class Slot:
    """One process that runs work, among those of a worker that has `cores` for them all."""

    worker_id: str
    number: int
    cores: int


def has_queued(connection: Connection) -> bool:
    return connection.execute(_next).first() is not None


def claim(connection: Connection, slot: Slot, lease_seconds: float) -> Row | None:
    """Start the next work, if its threads fit beside those that the worker is running."""
    lock(connection, slot.worker_id)
    head = connection.execute(_next.with_for_update(skip_locked=True)).first()
    if head is None:
        return None
    # Wide work waits at the head of the queue: skipping it would starve it.
    mine = and_(_running, on_worker(slot.worker_id))
    busy = connection.scalar(select(func.sum(work.c.threads)).where(mine))
    if busy and busy + head.threads > slot.cores:
        return None
    _update(
        connection,
        head.id,
        status="running",
        attempts=work.c.attempts + 1,
        crashes=work.c.crashes + 1,
        worker_id=slot.worker_id,
        slot=slot.number,
        lease_until=Now() + lease_seconds,
        started_at=func.coalesce(work.c.started_at, Now()),
    )
    return get(connection, head.kind, head.id)


def owned(claimed: Row) -> ColumnElement[bool]:
    """True while the attempt that claimed this work still has it."""
    return and_(work.c.id == claimed["id"], work.c.attempts == claimed["attempts"], _running)


def fence(connection: Connection, claimed: Row, lease_seconds: float) -> bool:
    """Renew the lease and lock the row. A slot's transactions begin so, and stop on False."""
    renew = work.update().where(owned(claimed)).values(lease_until=Now() + lease_seconds)
    return connection.execute(renew).rowcount == 1


def is_wanted(connection: Connection, claimed: Row) -> bool:
    """Whether this attempt still has the work and nobody has asked it to stop."""
    query = select(work.c.seq).where(owned(claimed), work.c.requested.is_(None))
    return connection.scalar(query) is not None


def record_progress(
    connection: Connection,
    claimed: Row,
    *,
    fraction: float,
    seconds: float,
    warnings: list[str],
    **state: Any,
) -> None:
    """Note what an attempt has stored, which also clears its count of crashes."""
    so_far = {"fraction": fraction, "seconds": seconds, "warnings": warnings}
    connection.execute(_one, {"work_id": claimed["id"], "crashes": 0, **so_far})
    set_state(connection, claimed["kind"], claimed["id"], **state)


def request_stop(connection: Connection, row: Row, status: Status) -> None:
    """Stop locked, unfinished work, or ask its slot to. A cancel outranks a pause."""
    if row["status"] != "running":
        settle(connection, row["id"], status)
    elif row["requested"] != "cancelled":
        _update(connection, row["id"], requested=status)


def settle(connection: Connection, work_id: str, status: Status, **columns: Any) -> None:
    """Put locked work in any status but `running`. All work ends here."""
    if status in ENDED:
        columns["finished_at"] = Now()
        holds.release(connection, work_id)
        progress.delete_checkpoint(connection, work_id)
    _update(connection, work_id, status=status, requested=None, lease_until=None, **columns)
    if status in ENDED and outbox.is_subscribed(connection):
        _tell_of_end(connection, work_id)
    log.info(f"job {status}", job_id=work_id)


def _tell_of_end(connection: Connection, work_id: str) -> None:
    kind = connection.execute(select(work.c.kind).where(work.c.id == work_id)).scalar_one()
    row = get(connection, kind, work_id)
    told = outbox.OF_ENDED_JOB if kind == "job" else outbox.OF_ENDED
    outbox.add(connection, f"{kind}.{row['status']}", {name: row[name] for name in told})


def release(
    connection: Connection, which: ColumnElement[bool], *, crashed: bool, cause: str = LEASE_LOST
) -> None:
    """Take running work from its slots: back to the queue, or to the status asked for."""
    query = select(work.c.id, work.c.requested, work.c.crashes).where(_running, which)
    # A frozen slot keeps its row locked until it times out, and must not hold up other recoveries.
    for row in connection.execute(query.with_for_update(skip_locked=crashed)).all():
        crashes = row.crashes if crashed else max(0, row.crashes - 1)
        if crashed:
            log.warning("job interrupted", job_id=row.id, cause=cause)
        if crashes >= MAX_CRASHES and not row.requested:
            error = (
                f"Its worker fell silent or died {crashes} times in a row without progress. "
                f"The last time, {cause}"
            )
            settle(connection, row.id, "failed", crashes=crashes, error=error)
        else:
            settle(connection, row.id, row.requested or "queued", crashes=crashes)


def expired() -> ColumnElement[bool]:
    return and_(_running, work.c.lease_until < Now())


def has_expired(connection: Connection) -> bool:
    return connection.scalar(select(work.c.seq).where(expired()).limit(1)) is not None


def on_worker(worker_id: str) -> ColumnElement[bool]:
    return work.c.worker_id == worker_id


def on_slot(slot: Slot) -> ColumnElement[bool]:
    return and_(on_worker(slot.worker_id), work.c.slot == slot.number)


def _update(connection: Connection, work_id: str, **columns: Any) -> None:
    connection.execute(_one.values(columns), {"work_id": work_id})
