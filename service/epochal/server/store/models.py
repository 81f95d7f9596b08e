"""Stored models. An id always means the same weights."""

import hashlib
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, exists, select, union_all

from epochal.errors import Conflict, NotFound
from epochal.server.store import blobs, holds, schema, search
from epochal.server.store.database import announce
from epochal.server.store.schema import aliases, jobs, models, work
from epochal.server.store.sql import Now, Row, RowPage, new_id, newest_first, one
from epochal.specs.queries import ModelFilter

KEPT_PER_JOB = 4

_shown = (column for column in models.c if column.name not in ("insight", "summary"))
_of_job = (
    work.c.name.label("job_name"),
    work.c.status.label("job_status"),
    work.c.dataset_name,
    work.c.spec["target"].as_string().label("target"),
)
_listed = select(*_shown, *_of_job).select_from(models.join(work).join(jobs))


def add(connection: Connection, content: bytes, **columns: Any) -> str:
    model_id = new_id("model")
    row = {"id": model_id, "bytes": len(content), **columns}
    connection.execute(models.insert().values(created_at=Now()), row)
    blobs.put(connection, model_id, content)
    return model_id


def update(connection: Connection, model_id: str, **columns: Any) -> None:
    connection.execute(models.update().where(models.c.id == model_id).values(columns))


def resolve_all(connection: Connection, refs: Collection[str]) -> dict[str, str]:
    """The model id behind each id or alias that exists."""
    by_id = select(models.c.id, models.c.id.label("model_id")).where(models.c.id.in_(refs))
    by_alias = select(aliases.c.id, aliases.c.model_id).where(aliases.c.id.in_(refs))
    return dict(connection.execute(union_all(by_id, by_alias)).all())


def missing(ref: str) -> NotFound:
    return NotFound(f"There is no model or alias {ref!r}. GET /v1/models lists them.")


def get(connection: Connection, ref: str) -> Row:
    model_id = resolve_all(connection, [ref]).get(ref)
    if model := one(connection, _listed.where(models.c.id == model_id)):
        return model
    raise missing(ref)


def content(connection: Connection, model_id: str) -> bytes:
    if stored := blobs.get(connection, model_id):
        return stored
    raise missing(model_id)


def record(connection: Connection, model_id: str) -> bytes | None:
    digest = get(connection, model_id)["record"]
    return blobs.get(connection, digest) if digest else None


def attach_record(connection: Connection, model_id: str, content: bytes) -> None:
    digest = hashlib.sha256(content).hexdigest()
    holds.lock_references(connection)
    is_stored = _records_among(connection, [digest])
    update(connection, model_id, record=digest)
    if not is_stored and _records_among(connection, [digest]):
        blobs.put(connection, digest, content)


def _records_among(connection: Connection, digests: Collection[str]) -> set[str]:
    """Those that a model has."""
    query = select(models.c.record).where(models.c.record.in_(digests)).distinct()
    return set(connection.scalars(query))


def insight(connection: Connection, model_id: str) -> dict[str, Any]:
    return connection.scalar(select(models.c.insight).where(models.c.id == model_id)) or {}


def summary(connection: Connection, model_id: str) -> Any:
    """None if the model was stored without one."""
    return connection.scalar(select(models.c.summary).where(models.c.id == model_id))


def page(connection: Connection, wanted: ModelFilter) -> RowPage:
    of_job = wanted.model_dump(exclude={"limit", "cursor", "job_id", "final"}, exclude_none=True)
    query = search.narrowed(connection, _listed.with_only_columns(models.c.seq), **of_job)
    if wanted.job_id:
        query = query.where(models.c.job_id == wanted.job_id)
    if wanted.final:
        query = query.where(jobs.c.model_id == models.c.id)
    # A filter on jobs makes the database sort all that it finds, which whole rows would slow.
    found, cursor = newest_first(connection, query, models.c.seq, wanted)
    whole = _listed.where(models.c.seq.in_([row["seq"] for row in found]))
    return newest_first(connection, whole, models.c.seq, wanted)[0], cursor


def of_job(connection: Connection, job_id: str) -> Sequence[str]:
    """Ids, newest first."""
    query = select(models.c.id).where(models.c.job_id == job_id).order_by(models.c.seq.desc())
    return connection.scalars(query).all()


def refuse_if_in_use(connection: Connection, model_ids: Collection[str]) -> None:
    holds.refuse_if_held(connection, model_ids)
    if alias := one(connection, select(aliases).where(aliases.c.model_id.in_(model_ids))):
        raise Conflict(
            f"{alias['model_id']} holds the alias {alias['id']!r}. Move or delete the alias first."
        )


def delete(connection: Connection, model_ids: Collection[str]) -> None:
    refuse_if_in_use(connection, model_ids)
    deleted = models.delete().where(models.c.id.in_(model_ids)).returning(models.c.record)
    records = {*filter(None, connection.scalars(deleted))}
    blobs.delete(connection, [*model_ids, *(records - _records_among(connection, records))])
    announce(connection, model_ids)


def prune(connection: Connection, job_id: str) -> None:
    """Make way for a job's next model, which then takes the pages of the oldest that is unused."""
    if old := of_job(connection, job_id)[KEPT_PER_JOB - 1 :]:
        holds.lock_references(connection)
        unused = select(models.c.id).where(
            models.c.id.in_(old),
            ~exists().where(aliases.c.model_id == models.c.id),
            ~exists().where(schema.holds.c.held_id == models.c.id),
        )
        delete(connection, connection.scalars(unused).all())
