"""The dashboard's sessions, each known only by a digest of its cookie."""

from sqlalchemy import Connection, or_, select

from epochal.server.store.schema import sessions
from epochal.server.store.sql import Now

_expired = sessions.c.expires_at <= Now()


def add(connection: Connection, digest: str, seconds: float) -> None:
    connection.execute(sessions.insert().values(id=digest, expires_at=Now() + seconds))


def is_live(connection: Connection, digest: str) -> bool:
    live = select(sessions.c.id).where(sessions.c.id == digest, ~_expired)
    return connection.scalar(live) is not None


def remove(connection: Connection, digest: str) -> None:
    """Remove this session, and all that have expired."""
    connection.execute(sessions.delete().where(or_(sessions.c.id == digest, _expired)))
