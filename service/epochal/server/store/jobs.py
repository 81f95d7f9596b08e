"""Job rows: creating, finding and deleting them. `queue` moves them between statuses."""

from collections.abc import Collection
from typing import Any, Literal

from sqlalchemy import Connection, func, or_, select

from epochal.errors import NotFound
from epochal.server.store import blobs, holds, idempotency
from epochal.server.store.schema import checkpoints, datasets, jobs, tags
from epochal.server.store.sql import Now, Row, RowPage, new_id, newest_first, one
from epochal.specs.queries import JobFilter

Kind = Literal["job", "scoring"]


def add(
    connection: Connection,
    kind: Kind,
    *,
    needs: Collection[str],
    tag_names: Collection[str] = (),
    **columns: Any,
) -> Row:
    """Queue a job that holds the datasets and models in `needs` until it ends."""
    job_id = new_id(kind)
    holds.add(connection, job_id, needs)
    insert = jobs.insert().values(created_at=Now()).returning(jobs)
    values = {"id": job_id, "kind": kind, "status": "queued", **columns}
    job = connection.execute(insert, values).mappings().one()
    if tag_names:
        connection.execute(tags.insert(), [{"job_seq": job["seq"], "tag": t} for t in {*tag_names}])
    return job


def get(connection: Connection, job_id: str, kind: Kind = "job", *, locked: bool = False) -> Row:
    query = select(jobs).where(jobs.c.id == job_id, jobs.c.kind == kind)
    job = one(connection, query.with_for_update() if locked else query)
    if job is None:
        raise NotFound(f"There is no {kind} {job_id!r}. GET /v1/{kind}s lists them.")
    return job


def page(connection: Connection, wanted: JobFilter, kind: Kind = "job") -> RowPage:
    query, seq = select(jobs).where(jobs.c.kind == kind), jobs.c.seq
    for name in ("status", "name", "sweep_id"):
        if (value := getattr(wanted, name)) is not None:
            query = query.where(jobs.c[name] == value)
    if wanted.dataset:
        named = or_(datasets.c.name == wanted.dataset, datasets.c.id == wanted.dataset)
        dataset_id = connection.scalar(select(datasets.c.id).where(named))
        query = query.where(jobs.c.dataset_id == (dataset_id or wanted.dataset))
    if wanted.tag:
        query, seq = query.join(tags).where(tags.c.tag == wanted.tag), tags.c.job_seq
    return newest_first(connection, query, seq, wanted)


def count(connection: Connection, status: str) -> int:
    return connection.execute(select(func.count()).where(jobs.c.status == status)).scalar_one()


def count_by_status(connection: Connection) -> dict[str, int]:
    rows = connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status))
    return dict(rows.all())


def delete(connection: Connection, job_id: str) -> None:
    """Delete an ended job, whose models are gone, with its metrics and checkpoint."""
    stored = connection.scalars(select(checkpoints.c.id).where(checkpoints.c.job_id == job_id))
    blobs.delete(connection, [job_id, *stored])
    idempotency.forget(connection, job_id)
    connection.execute(jobs.delete().where(jobs.c.id == job_id))
