"""Sweeps and their trials. A trial's status and score are its job's, unless it has its own."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from epochal.errors import Conflict, NotFound
from epochal.server.store import holds, idempotency, outbox
from epochal.server.store.schema import jobs, models, sweeps, trials, work
from epochal.server.store.sql import Now, Row, RowPage, new_id, newest_first, one
from epochal.specs.queries import Paging
from epochal.specs.resources import ENDED
from epochal.specs.sweep import SweepStatus

_OUTCOME = {"status": work.c.status, "score": jobs.c.score, "error": work.c.error}

_trials = select(
    *(column for column in trials.c if column.name not in _OUTCOME),
    *(func.coalesce(trials.c[name], of_job).label(name) for name, of_job in _OUTCOME.items()),
    jobs.c.model_id,
).select_from(trials.outerjoin(work).outerjoin(jobs))


def add(connection: Connection, needs: Collection[str], **columns: Any) -> str:
    """Start a sweep that holds the datasets and models in `needs` until it ends."""
    sweep_id = new_id("sweep")
    holds.add(connection, sweep_id, needs)
    row = {"id": sweep_id, "status": "running", **columns}
    connection.execute(sweeps.insert().values(created_at=Now()), row)
    return sweep_id


def get(connection: Connection, sweep_id: str, *, locked: bool = False) -> Row:
    query = select(sweeps).where(sweeps.c.id == sweep_id)
    if sweep := one(connection, query.with_for_update() if locked else query):
        return sweep
    raise NotFound(f"There is no sweep {sweep_id!r}. GET /v1/sweeps lists them.")


def page(connection: Connection, paging: Paging) -> RowPage:
    return newest_first(connection, select(sweeps), sweeps.c.seq, paging)


def running(connection: Connection) -> Sequence[str]:
    query = select(sweeps.c.id).where(sweeps.c.status == "running").order_by(sweeps.c.seq)
    return connection.scalars(query).all()


def end(connection: Connection, sweep_id: str, status: SweepStatus, **columns: Any) -> None:
    holds.release(connection, sweep_id)
    ended = sweeps.update().where(sweeps.c.id == sweep_id)
    connection.execute(ended.values(status=status, finished_at=Now(), **columns))
    sweep = get(connection, sweep_id)
    outbox.add(connection, f"sweep.{status}", {name: sweep[name] for name in outbox.OF_ENDED})


def delete(connection: Connection, sweep_id: str) -> None:
    idempotency.forget(connection, sweep_id)
    connection.execute(sweeps.delete().where(sweeps.c.id == sweep_id))


def add_trial(connection: Connection, sweep_id: str, number: int, **columns: Any) -> None:
    connection.execute(trials.insert(), {"sweep_id": sweep_id, "number": number, **columns})


def update_trial(connection: Connection, job_id: str, /, **columns: Any) -> None:
    connection.execute(trials.update().where(trials.c.job_id == job_id).values(columns))


def trials_of(connection: Connection, sweep_id: str) -> Sequence[Row]:
    query = _trials.where(trials.c.sweep_id == sweep_id).order_by(trials.c.number)
    return connection.execute(query).mappings().all()


def count_trials(connection: Connection, sweep_id: str) -> int:
    last = select(func.max(trials.c.number)).where(trials.c.sweep_id == sweep_id)
    return connection.scalar(last) or 0


def rungs(connection: Connection, sweep_id: str) -> Sequence[list[float]]:
    """Each trial's scores at the rungs that it has reached, oldest trial first."""
    query = select(trials.c.rungs).where(trials.c.sweep_id == sweep_id).order_by(trials.c.number)
    return connection.scalars(query).all()


def rungs_of(connection: Connection, job_id: str) -> list[float]:
    return connection.scalar(select(trials.c.rungs).where(trials.c.job_id == job_id)) or []


def unfinished_jobs(connection: Connection, sweep_id: str) -> Sequence[str]:
    query = select(work.c.id).where(work.c.sweep_id == sweep_id, work.c.status.not_in(ENDED))
    return connection.scalars(query.order_by(work.c.seq)).all()


def seconds_running(connection: Connection, sweep_id: str) -> float:
    """The time since the first trial started."""
    query = select(Now() - func.min(work.c.started_at)).where(work.c.sweep_id == sweep_id)
    return connection.scalar(query) or 0


def model_ids(connection: Connection, sweep_id: str) -> Sequence[str]:
    query = select(models.c.id).join(work).where(work.c.sweep_id == sweep_id)
    return connection.scalars(query).all()


def detach_job(connection: Connection, job: Row) -> None:
    """Before a trial's job is deleted: keep its outcome for the leaderboard."""
    if get(connection, job["sweep_id"])["status"] == "running":
        raise Conflict(
            f"{job['id']} is a trial of {job['sweep_id']}, which is running. "
            "Cancel that sweep, or wait for it to end."
        )
    kept = {
        name: func.coalesce(trials.c[name], job[name]) for name in _OUTCOME if job[name] is not None
    }
    update_trial(connection, job["id"], job_id=None, **kept)
