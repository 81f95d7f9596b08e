"""Aliases and their history. An alias's `id` is its name."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, select

from epochal.errors import NotFound
from epochal.server.store import outbox
from epochal.server.store.database import announce
from epochal.server.store.schema import alias_changes, aliases, models
from epochal.server.store.sql import Now, Row, RowPage, new_id, newest_first, one
from epochal.specs.queries import Paging


def find(connection: Connection, name: str) -> Row | None:
    return one(connection, select(aliases).where(aliases.c.id == name))


def holder_id(connection: Connection, name: str) -> str | None:
    alias = find(connection, name)
    return alias["model_id"] if alias else None


def get(connection: Connection, name: str) -> Row:
    if alias := find(connection, name):
        return alias
    raise NotFound(f"There is no alias {name!r}. GET /v1/aliases lists them.")


def point(connection: Connection, name: str, model_id: str, cause: str) -> None:
    """Create or move an alias. The caller holds the references lock."""
    _tell(connection, "alias.changed", name, model_id=model_id, cause=cause)
    target = {"model_id": model_id, "updated_at": Now()}
    if not connection.execute(aliases.update().where(aliases.c.id == name).values(target)).rowcount:
        connection.execute(aliases.insert().values(id=name, created_at=Now(), **target))
    change = {"id": new_id("change"), "alias": name, "model_id": model_id, "cause": cause}
    connection.execute(alias_changes.insert().values(created_at=Now()), change)
    announce(connection, [name])


def page(connection: Connection, paging: Paging) -> RowPage:
    return newest_first(connection, select(aliases), aliases.c.seq, paging)


def history_page(connection: Connection, name: str, paging: Paging) -> RowPage:
    query = select(alias_changes).where(alias_changes.c.alias == name)
    return newest_first(connection, query, alias_changes.c.seq, paging)


def earlier(connection: Connection, names: Collection[str]) -> dict[str, list[Row]]:
    """For each alias, the changes that rollbacks would return to, the next one first.

    Each has its `model_id`, and whether that `is_stored`.
    """
    query = (
        select(alias_changes, models.c.id.is_not(None).label("is_stored"))
        .outerjoin(models, models.c.id == alias_changes.c.model_id)
        .where(alias_changes.c.alias.in_(names))
        .order_by(alias_changes.c.seq)
    )
    standing: dict[str, list[Row]] = {name: [] for name in names}
    for change in connection.execute(query).mappings():
        if change["cause"] == "rollback":
            standing[change["alias"]].pop()
        else:
            standing[change["alias"]].append(change)
    return {name: changes[-2::-1] for name, changes in standing.items()}


def names_by_model(connection: Connection, model_ids: Collection[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    query = select(aliases).where(aliases.c.model_id.in_(model_ids)).order_by(aliases.c.id)
    for alias in connection.execute(query):
        names[alias.model_id].append(alias.id)
    return names


def delete(connection: Connection, name: str) -> None:
    _tell(connection, "alias.deleted", name)
    connection.execute(aliases.delete().where(aliases.c.id == name))
    announce(connection, [name])


def _tell(connection: Connection, event_type: str, name: str, **change: str) -> None:
    """Called before the change is made."""
    data = {"name": name, **change, "previous_model_id": holder_id(connection, name)}
    outbox.add(connection, event_type, data)
