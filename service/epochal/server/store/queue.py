"""The life of a job: claimed under a lease, written under a fence, and freed if its slot dies."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, func, select

from epochal.server.logs import log
from epochal.server.store import holds
from epochal.server.store.schema import jobs
from epochal.server.store.sql import Now, Row, lock, one
from epochal.specs.resources import ENDED, Status

MAX_CRASHES = 3

_running = jobs.c.status == "running"
_next = (
    select(jobs.c.seq, jobs.c.threads)
    .where(jobs.c.status == "queued")
    .order_by(jobs.c.priority.desc(), jobs.c.seq)
    .limit(1)
)


@dataclass(frozen=True)
class Slot:
    """One process that runs jobs, among those of a worker that has `cores` for them all."""

    worker_id: str
    number: int
    cores: int


def has_queued(connection: Connection) -> bool:
    return connection.execute(_next).first() is not None


def claim(connection: Connection, slot: Slot, lease_seconds: float) -> Row | None:
    """Start the next job, if its threads fit beside those that the worker is running."""
    lock(connection, slot.worker_id)
    job = connection.execute(_next.with_for_update(skip_locked=True)).first()
    if job is None:
        return None
    # A wide job waits at the head of the queue: skipping it would starve it.
    mine = and_(_running, on_worker(slot.worker_id))
    busy = connection.scalar(select(func.sum(jobs.c.threads)).where(mine))
    if busy and busy + job.threads > slot.cores:
        return None
    start = jobs.update().where(jobs.c.seq == job.seq, jobs.c.status == "queued")
    start = start.values(
        status="running",
        attempts=jobs.c.attempts + 1,
        crashes=jobs.c.crashes + 1,
        worker_id=slot.worker_id,
        slot=slot.number,
        lease_until=Now() + lease_seconds,
        started_at=func.coalesce(jobs.c.started_at, Now()),
    )
    return one(connection, start.returning(jobs))


def owned(job: Row) -> ColumnElement[bool]:
    """True while the attempt that claimed `job` still has it."""
    return and_(jobs.c.id == job["id"], jobs.c.attempts == job["attempts"], _running)


def fence(connection: Connection, job: Row, lease_seconds: float) -> bool:
    """Renew the lease and lock the row. A slot's transactions begin so, and stop on False."""
    renew = jobs.update().where(owned(job)).values(lease_until=Now() + lease_seconds)
    return connection.execute(renew).rowcount == 1


def is_wanted(connection: Connection, job: Row) -> bool:
    """Whether this attempt still has the job and nobody has asked it to stop."""
    query = select(jobs.c.seq).where(owned(job), jobs.c.requested.is_(None))
    return connection.scalar(query) is not None


def update(connection: Connection, job_id: str, **columns: Any) -> None:
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(columns))


def settle(connection: Connection, job_id: str, status: Status, **columns: Any) -> None:
    """Put a locked job in any status but `running`."""
    if status in ENDED:
        columns["finished_at"] = Now()
        holds.release(connection, job_id)
    update(connection, job_id, status=status, requested=None, lease_until=None, **columns)
    log.info(f"job {status}", job_id=job_id)


def release(connection: Connection, which: ColumnElement[bool], *, crashed: bool) -> None:
    """Take running jobs from their slots: back to the queue, or to the status asked for."""
    query = select(jobs.c.id, jobs.c.requested, jobs.c.crashes).where(_running, which)
    # A frozen slot keeps its row locked until it times out, and must not hold up other recoveries.
    for job in connection.execute(query.with_for_update(skip_locked=crashed)).all():
        crashes = job.crashes if crashed else max(0, job.crashes - 1)
        if crashes >= MAX_CRASHES and not job.requested:
            error = (
                f"The job's worker died {crashes} times in a row without progress, most likely "
                "for lack of memory. Try a smaller model, batch or dataset, or a larger machine."
            )
            settle(connection, job.id, "failed", crashes=crashes, error=error)
        else:
            settle(connection, job.id, job.requested or "queued", crashes=crashes)


def expired() -> ColumnElement[bool]:
    return and_(_running, jobs.c.lease_until < Now())


def has_expired(connection: Connection) -> bool:
    return connection.scalar(select(jobs.c.seq).where(expired()).limit(1)) is not None


def on_worker(worker_id: str) -> ColumnElement[bool]:
    return jobs.c.worker_id == worker_id


def on_slot(slot: Slot) -> ColumnElement[bool]:
    return and_(on_worker(slot.worker_id), jobs.c.slot == slot.number)
