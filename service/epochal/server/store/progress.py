"""What a job stores as it trains: a row of metrics an epoch, and its latest checkpoint."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, or_, select

from epochal.server.store import blobs
from epochal.server.store.schema import checkpoints, metrics, work
from epochal.server.store.sql import Now, Row, RowPage, cut_page, new_id, one
from epochal.specs.queries import MetricsQuery
from epochal.specs.resources import ENDED


def add_metrics(connection: Connection, job_id: str, epochs: Iterable[Sequence[Any]]) -> None:
    """Each of `epochs` holds the table's columns after `job_id`, in order."""
    names = metrics.c.keys()
    if rows := [dict(zip(names, (job_id, *epoch), strict=True)) for epoch in epochs]:
        connection.execute(metrics.insert(), rows)


def delete_metrics(connection: Connection, job_id: str) -> None:
    connection.execute(metrics.delete().where(metrics.c.job_id == job_id))


def metrics_page(connection: Connection, job: Row, wanted: MetricsQuery) -> RowPage:
    epoch = metrics.c.epoch
    after = min(int(wanted.cursor or 0), job["epoch"])
    query = select(metrics).where(metrics.c.job_id == job["id"], epoch > after)
    if wanted.every > 1:
        query = query.where(or_((epoch - 1) % wanted.every == 0, epoch == job["epoch"]))
    rows = connection.execute(query.order_by(epoch).limit(wanted.limit + 1)).mappings().all()
    return cut_page(rows, "epoch", wanted.limit)


def replace_checkpoint(
    connection: Connection, job_id: str, content: bytes, epoch: int, platform: str
) -> None:
    """One checkpoint is enough, because a transaction stores all of it or none."""
    delete_checkpoint(connection, job_id)
    checkpoint_id = new_id("checkpoint")
    row = {"id": checkpoint_id, "job_id": job_id, "epoch": epoch, "platform": platform}
    connection.execute(checkpoints.insert().values(created_at=Now()), row | {"bytes": len(content)})
    blobs.put(connection, checkpoint_id, content)


def delete_checkpoint(connection: Connection, job_id: str) -> None:
    old = checkpoints.delete().where(checkpoints.c.job_id == job_id).returning(checkpoints.c.id)
    blobs.delete(connection, connection.scalars(old).all())


def delete_checkpoints_of_ended(connection: Connection) -> None:
    """0.1.0 kept them."""
    ended = select(checkpoints.c.job_id).join(work).where(work.c.status.in_(ENDED))
    for job_id in connection.scalars(ended).all():
        delete_checkpoint(connection, job_id)


def checkpoint(connection: Connection, job_id: str) -> Row | None:
    return one(connection, select(checkpoints).where(checkpoints.c.job_id == job_id))
