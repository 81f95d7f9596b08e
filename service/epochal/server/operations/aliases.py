"""Pointing stable names at models."""

import re

from epochal.errors import Conflict, Invalid
from epochal.server.operations.models import find_model
from epochal.server.operations.service import Service
from epochal.server.store import aliases, holds, models
from epochal.server.store.sql import Row
from epochal.specs.queries import Paging
from epochal.specs.resources import Alias, AliasChange, Page


def check_alias_name(name: str, field: str) -> None:
    if re.fullmatch("model_[0-9a-f]{16}", name):
        raise Invalid("an alias cannot have the form of a model id.", field)


def set_alias(service: Service, name: str, ref: str) -> Alias:
    check_alias_name(name, "name")
    with service.database.write() as connection:
        holds.lock_references(connection)
        model_id = find_model(connection, ref, "model_id")["id"]
        current = aliases.find(connection, name)
        if current is None or current["model_id"] != model_id:
            aliases.point(connection, name, model_id, "set")
        return _describe(aliases.get(connection, name))


def roll_back_alias(service: Service, name: str) -> Alias:
    """Undo the latest change that is not undone yet, so that repeats walk further back."""
    with service.database.write() as connection:
        holds.lock_references(connection)
        aliases.get(connection, name)
        holders: list[str] = []
        for change in aliases.history(connection, name):
            if change["cause"] == "rollback":
                holders.pop()
            else:
                holders.append(change["model_id"])
        if len(holders) < 2:
            raise Conflict(f"The alias {name!r} has no earlier model to roll back to.")
        if not models.resolve_all(connection, [holders[-2]]):
            raise Conflict(f"The earlier model, {holders[-2]}, is deleted. PUT another instead.")
        aliases.point(connection, name, holders[-2], "rollback")
        return _describe(aliases.get(connection, name))


def get_alias(service: Service, name: str) -> Alias:
    with service.database.read() as connection:
        return _describe(aliases.get(connection, name))


def list_aliases(service: Service, paging: Paging) -> Page[Alias]:
    with service.database.read() as connection:
        rows, cursor = aliases.page(connection, paging)
    return Page[Alias](items=[_describe(row) for row in rows], next=cursor)


def list_alias_changes(service: Service, name: str, paging: Paging) -> Page[AliasChange]:
    with service.database.read() as connection:
        aliases.get(connection, name)
        rows, cursor = aliases.history_page(connection, name, paging)
    return Page[AliasChange].model_validate({"items": rows, "next": cursor})


def delete_alias(service: Service, name: str) -> None:
    with service.database.write() as connection:
        holds.lock_references(connection)
        aliases.get(connection, name)
        aliases.delete(connection, name)


def _describe(row: Row) -> Alias:
    return Alias.model_validate({**row, "name": row["id"]})
