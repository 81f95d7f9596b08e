"""Rows of work, each joined with the state of its kind. `queue` moves them between statuses."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from epochal.errors import NotFound
from epochal.server.store import blobs, holds, idempotency, search
from epochal.server.store.backends.base import need_room
from epochal.server.store.schema import STATES, is_run, tags, work
from epochal.server.store.sql import Now, Row, RowPage, new_id, newest_first
from epochal.specs.queries import Paging

_of_kind = {
    kind: select(work, *(c for c in state.c if c.name != "id"))
    .join(state)
    .where(work.c.kind == kind)
    for kind, state in STATES.items()
}
# Built once, since building a statement takes longer than running it.
_by_id = {kind: query.where(work.c.id == bindparam("id")) for kind, query in _of_kind.items()}
_insert = work.insert().values(created_at=Now()).returning(work.c.seq)
_count = select(func.count()).where(work.c.status == bindparam("status"))


@dataclass(frozen=True)
class Order:
    """What the queue is told of new work."""

    spec: dict[str, Any]
    dataset_id: str
    dataset_name: str
    needs: Collection[str] = ()
    """The stored datasets and models that it holds until it ends."""
    name: str | None = None
    tags: Collection[str] = ()
    sweep_id: str | None = None
    priority: int = 0
    threads: int = 1


def add(connection: Connection, kind: str, order: Order) -> str:
    need_room(connection, 1)
    work_id = new_id(kind)
    holds.add(connection, work_id, order.needs)
    row = {name: value for name, value in vars(order).items() if name in work.c}
    row |= {"id": work_id, "kind": kind, "status": "queued"}
    seq = connection.scalar(_insert, row)
    connection.execute(STATES[kind].insert(), {"id": work_id})
    if order.tags:
        connection.execute(tags.insert(), [{"job_seq": seq, "tag": tag} for tag in {*order.tags}])
    return work_id


def get(connection: Connection, kind: str, work_id: str, *, locked: bool = False) -> Row:
    query = _by_id[kind].with_for_update() if locked else _by_id[kind]
    if row := connection.execute(query, {"id": work_id}).mappings().first():
        return row
    raise NotFound(f"There is no {kind} {work_id!r}. GET /v1/{kind}s lists them.")


def page(connection: Connection, kind: str, wanted: Paging) -> RowPage:
    """What `wanted` adds to `Paging` are the filters of `search.narrowed`."""
    filters = wanted.model_dump(exclude=set(Paging.model_fields), exclude_none=True)
    query = search.narrowed(connection, _of_kind[kind], **filters)
    if kind != "job":
        query = query.where(is_run)
    seq = tags.c.job_seq if "tag" in filters else work.c.seq
    return newest_first(connection, query, seq, wanted)


def set_state(connection: Connection, kind: str, work_id: str, **columns: Any) -> None:
    state = STATES[kind]
    connection.execute(state.update().where(state.c.id == work_id), columns)


def count(connection: Connection, status: str) -> int:
    return connection.execute(_count, {"status": status}).scalar_one()


def count_by_status(connection: Connection) -> dict[str, int]:
    rows = connection.execute(select(work.c.status, func.count()).group_by(work.c.status))
    return dict(rows.all())


def delete(connection: Connection, work_id: str) -> None:
    """Delete ended work, with the rows that refer to it and the content under its id."""
    blobs.delete(connection, [work_id])
    idempotency.forget(connection, work_id)
    connection.execute(work.delete().where(work.c.id == work_id))
