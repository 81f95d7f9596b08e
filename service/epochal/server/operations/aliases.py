"""Pointing stable names at models."""

import re
from collections.abc import Sequence
from itertools import takewhile

from sqlalchemy import Connection

from epochal.errors import Conflict, Invalid
from epochal.server.operations.models import find_model
from epochal.server.operations.service import Service
from epochal.server.store import aliases, holds
from epochal.server.store.sql import Row
from epochal.specs.queries import Paging, Rollback
from epochal.specs.resources import Alias, AliasChange, Page

NO_MODEL = "none"


def check_alias_name(name: str, field: str) -> None:
    if re.fullmatch("model_[0-9a-f]{16}", name):
        raise Invalid("an alias cannot have the form of a model id.", field)


def set_alias(service: Service, name: str, ref: str, expected: str | None = None) -> Alias:
    """An alias that has the model already is left alone, so that a request can be repeated."""
    check_alias_name(name, "name")
    with service.database.write() as connection:
        holds.lock_references(connection)
        model_id = find_model(connection, ref, "model_id")["id"]
        if (holder_id := aliases.holder_id(connection, name)) != model_id:
            _check_holder(name, holder_id, expected)
            aliases.point(connection, name, model_id, "set")
        return _current(connection, name)


def roll_back_alias(service: Service, name: str, wanted: Rollback) -> Alias:
    """Undo the latest change that is not undone yet, so that repeats walk further back."""
    with service.database.write() as connection:
        holds.lock_references(connection)
        _check_holder(name, aliases.get(connection, name)["model_id"], wanted.expect)
        if not (earlier := aliases.earlier(connection, [name])[name]):
            raise Conflict(f"The alias {name!r} has no earlier model to roll back to.")
        model_id = earlier[0]["model_id"]
        if not earlier[0]["is_stored"]:
            raise Conflict(
                f"The earlier model, {model_id}, is deleted. Point the alias at another instead."
            )
        if wanted.to not in (None, model_id):
            raise Conflict(
                f"A rollback of {name!r} now leads to {model_id}, not {wanted.to}, "
                "so nothing was changed."
            )
        aliases.point(connection, name, model_id, "rollback")
        return _current(connection, name)


def get_alias(service: Service, name: str) -> Alias:
    with service.database.read() as connection:
        return _current(connection, name)


def list_aliases(service: Service, paging: Paging) -> Page[Alias]:
    with service.database.read() as connection:
        rows, cursor = aliases.page(connection, paging)
        return Page[Alias](items=_describe(connection, rows), next=cursor)


def list_alias_changes(service: Service, name: str, paging: Paging) -> Page[AliasChange]:
    with service.database.read() as connection:
        aliases.get(connection, name)
        rows, cursor = aliases.history_page(connection, name, paging)
    return Page[AliasChange].model_validate({"items": rows, "next": cursor})


def delete_alias(service: Service, name: str, expected: str | None = None) -> None:
    with service.database.write() as connection:
        holds.lock_references(connection)
        _check_holder(name, aliases.get(connection, name)["model_id"], expected)
        aliases.delete(connection, name)


def _check_holder(name: str, holder_id: str | None, expected: str | None) -> None:
    if expected not in (None, holder_id or NO_MODEL):
        found = f"now names {holder_id}" if holder_id else "does not exist"
        hoped = "be new" if expected == NO_MODEL else f"name {expected}"
        raise Conflict(
            f"The alias {name!r} {found}, and was expected to {hoped}. Nothing was changed."
        )


def _current(connection: Connection, name: str) -> Alias:
    return _describe(connection, [aliases.get(connection, name)])[0]


def _describe(connection: Connection, rows: Sequence[Row]) -> list[Alias]:
    earlier = aliases.earlier(connection, [row["id"] for row in rows])

    def rollbacks(name: str) -> list[str]:
        return [item["model_id"] for item in takewhile(lambda it: it["is_stored"], earlier[name])]

    return [Alias(**row, name=row["id"], rollbacks=rollbacks(row["id"])) for row in rows]
