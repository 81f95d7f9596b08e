"""Uploaded datasets. Names with the same content share one copy of it."""

import hashlib
from typing import Any

from sqlalchemy import Connection, or_, select

from epochal.errors import NotFound
from epochal.server.store import blobs, holds
from epochal.server.store.schema import datasets
from epochal.server.store.sql import Now, Row, RowPage, lock, new_id, newest_first, one
from epochal.specs.queries import Paging


def find(connection: Connection, ref: str) -> Row | None:
    return one(
        connection, select(datasets).where(or_(datasets.c.id == ref, datasets.c.name == ref))
    )


def get(connection: Connection, ref: str) -> Row:
    if dataset := find(connection, ref):
        return dataset
    raise NotFound(f"There is no dataset {ref!r}. GET /v1/datasets lists them.")


class Content:
    """Hashing takes long, so make this outside a transaction."""

    def __init__(self, info: dict[str, Any], rows: bytes, original: bytes | None) -> None:
        self.blobs = {"sha256": rows} | ({"original": original} if original else {})
        self.columns: dict[str, Any] = {
            "info": info,
            "bytes": sum(map(len, self.blobs.values())),
            **{name: hashlib.sha256(blob).hexdigest() for name, blob in self.blobs.items()},
        }


def lock_names(connection: Connection) -> None:
    """Whoever adds or deletes a dataset takes this lock first."""
    lock(connection, "datasets")


def add(connection: Connection, name: str, content: Content) -> Row:
    _store_blobs(connection, content)
    row = {"id": new_id("dataset"), "name": name, **content.columns}
    connection.execute(datasets.insert().values(created_at=Now()), row)
    return get(connection, name)


def complete(connection: Connection, name: str, content: Content) -> Row:
    """Give a dataset that was stored without its file that file. Its rows must be the same."""
    _store_blobs(connection, content)
    connection.execute(datasets.update().where(datasets.c.name == name), content.columns)
    return get(connection, name)


def _store_blobs(connection: Connection, content: Content) -> None:
    for column, blob in content.blobs.items():
        if not _is_used(connection, column, content.columns[column]):
            blobs.put(connection, content.columns[column], blob)


def page(connection: Connection, paging: Paging) -> RowPage:
    return newest_first(connection, select(datasets), datasets.c.seq, paging)


def delete(connection: Connection, ref: str) -> None:
    lock_names(connection)
    dataset = get(connection, ref)
    holds.refuse_if_held(connection, [dataset["id"]])
    connection.execute(datasets.delete().where(datasets.c.id == dataset["id"]))
    for column in ("sha256", "original"):
        if dataset[column] and not _is_used(connection, column, dataset[column]):
            blobs.delete(connection, [dataset[column]])


def _is_used(connection: Connection, column: str, digest: str) -> bool:
    return one(connection, select(datasets.c.seq).where(datasets.c[column] == digest)) is not None
