"""Keeps datasets and models from being deleted while unfinished work needs them."""

from collections.abc import Collection

from sqlalchemy import Connection, select, union_all

from epochal.errors import Conflict
from epochal.server.store.schema import datasets, holds, models
from epochal.server.store.sql import lock


def lock_references(connection: Connection) -> None:
    """Whoever adds a hold or an alias, or deletes what could have one, takes this lock first."""
    lock(connection, "references")


def add(connection: Connection, holder_id: str, held_ids: Collection[str]) -> None:
    if not held_ids:
        return
    lock_references(connection)
    stored = union_all(*(select(t.c.id).where(t.c.id.in_(held_ids)) for t in (datasets, models)))
    if gone := set(held_ids).difference(connection.scalars(stored)):
        raise Conflict(f"{min(gone)} has just been deleted.")
    rows = [{"holder_id": holder_id, "held_id": held_id} for held_id in set(held_ids)]
    connection.execute(holds.insert(), rows)


def of(connection: Connection, holder_id: str) -> Collection[str]:
    return connection.scalars(select(holds.c.held_id).where(holds.c.holder_id == holder_id)).all()


def release(connection: Connection, holder_id: str) -> None:
    connection.execute(holds.delete().where(holds.c.holder_id == holder_id))


def refuse_if_held(connection: Connection, held_ids: Collection[str]) -> None:
    lock_references(connection)
    hold = connection.execute(select(holds).where(holds.c.held_id.in_(held_ids))).first()
    if hold:
        raise Conflict(
            f"{hold.held_id} is in use by {hold.holder_id}. Wait for that to end, or cancel it."
        )
