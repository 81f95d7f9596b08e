"""Makes a repeated submission return what the first one created."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import orjson
from pydantic import BaseModel
from sqlalchemy import Connection, select

from epochal.errors import Conflict
from epochal.server.store.schema import idempotency_keys
from epochal.server.store.sql import lock, one


@dataclass(frozen=True)
class Submission:
    """A request, and the `Idempotency-Key` that came with it, if any."""

    key: str | None
    request: BaseModel

    def earlier(self, connection: Connection) -> str | None:
        """The id of what this key created. In a transaction, its repeats wait for the end."""
        if self.key is None:
            return None
        lock(connection, f"key {self.key}")
        row = one(connection, select(idempotency_keys).where(idempotency_keys.c.key == self.key))
        if row and row["request_sha256"] != self._digest():
            raise Conflict("This Idempotency-Key was used with another body. Use a new key.")
        return row["resource_id"] if row else None

    def once(self, connection: Connection, create: Callable[[], str]) -> str:
        """The id of what `create` makes, unless this key has created something before."""
        if earlier := self.earlier(connection):
            return earlier
        resource_id = create()
        if self.key is not None:
            row = {"key": self.key, "request_sha256": self._digest(), "resource_id": resource_id}
            connection.execute(idempotency_keys.insert(), row)
        return resource_id

    def _digest(self) -> str:
        given = self.request.model_dump(mode="json", exclude_unset=True)
        return hashlib.sha256(orjson.dumps(given, option=orjson.OPT_SORT_KEYS)).hexdigest()


def forget(connection: Connection, resource_id: str) -> None:
    keys = idempotency_keys
    connection.execute(keys.delete().where(keys.c.resource_id == resource_id))
