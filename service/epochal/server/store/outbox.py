"""Events on their way to the operator's webhook, each added by the transaction that causes it."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, or_, select

from epochal.server.store.schema import outbox, subscription
from epochal.server.store.sql import Now, Row, lock, new_id, one

KEEP_SECONDS = 3 * 86_400
MAX_EVENTS = 100_000
# The fields that an event holds.
OF_ENDED = ("id", "name", "status", "error", "dataset_name")
OF_ENDED_JOB = (*OF_ENDED, "sweep_id", "model_id", "score", "promotion")

_subscribed = select(subscription.c.expires_at).where(subscription.c.expires_at > Now())
_next = select(outbox).where(outbox.c.due_at <= Now()).order_by(outbox.c.due_at, outbox.c.seq)
_one = outbox.c.id == bindparam("event_id")


def subscribe(connection: Connection) -> None:
    """Have every process add events, whatever its own settings, for as long as they are kept."""
    lock(connection, "subscription")
    until = {"expires_at": Now() + KEEP_SECONDS}
    if not connection.execute(subscription.update().values(until)).rowcount:
        connection.execute(subscription.insert().values(until))


def is_subscribed(connection: Connection) -> bool:
    return connection.scalar(_subscribed) is not None


def add(connection: Connection, event_type: str, data: dict[str, Any]) -> None:
    if is_subscribed(connection):
        event = {"id": new_id("event"), "type": event_type, "data": data}
        connection.execute(outbox.insert().values(created_at=Now(), due_at=Now()), event)


def has_due(connection: Connection) -> bool:
    return one(connection, _next.limit(1)) is not None


def claim(connection: Connection, seconds: float) -> Row | None:
    """The next event that is due. It is due again after `seconds`, in case its sender dies."""
    if event := one(connection, _next.limit(1).with_for_update(skip_locked=True)):
        _update(connection, event, due_at=Now() + seconds)
    return event


def postpone(connection: Connection, event: Row, seconds: float) -> None:
    _update(connection, event, due_at=Now() + seconds, failures=outbox.c.failures + 1)


def delete(connection: Connection, event: Row) -> None:
    connection.execute(outbox.delete().where(_one), {"event_id": event["id"]})


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(outbox)).scalar_one()


def has_excess(connection: Connection) -> bool:
    return connection.scalar(select(outbox.c.seq).where(_excess()).limit(1)) is not None


def drop_excess(connection: Connection) -> int:
    lock(connection, "outbox")
    return connection.execute(outbox.delete().where(_excess())).rowcount


def _excess() -> ColumnElement[bool]:
    seq = outbox.alias().c.seq
    newest_too_many = select(seq).order_by(seq.desc()).offset(MAX_EVENTS).limit(1)
    too_old = outbox.c.created_at < Now() - KEEP_SECONDS
    return or_(too_old, outbox.c.seq <= newest_too_many.scalar_subquery())


def _update(connection: Connection, event: Row, **columns: Any) -> None:
    connection.execute(outbox.update().where(_one).values(columns), {"event_id": event["id"]})
