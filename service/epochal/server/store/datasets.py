"""Uploaded datasets. Names with the same content share one copy of it."""

import hashlib
from typing import Any

from sqlalchemy import Connection, or_, select

from epochal.errors import Conflict, NotFound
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


def add(connection: Connection, name: str | None, info: dict[str, Any], content: bytes) -> Row:
    """Store a dataset, or return the one that has this name and content already."""
    sha256 = hashlib.sha256(content).hexdigest()
    name = name or f"upload-{sha256[:12]}"
    lock(connection, "datasets")
    if existing := find(connection, name):
        if (existing["sha256"], existing["info"]["columns"]) != (sha256, info["columns"]):
            raise Conflict(
                f"The name {name!r} already holds other content. Choose another name, "
                f"or delete {existing['id']} first."
            )
        return existing
    if not _has_content(connection, sha256):
        blobs.put(connection, sha256, content)
    row = {"id": new_id("dataset"), "name": name, "sha256": sha256, "bytes": len(content)}
    connection.execute(datasets.insert().values(created_at=Now()), row | {"info": info})
    return get(connection, name)


def page(connection: Connection, paging: Paging) -> RowPage:
    return newest_first(connection, select(datasets), datasets.c.seq, paging)


def delete(connection: Connection, ref: str) -> None:
    lock(connection, "datasets")
    dataset = get(connection, ref)
    holds.refuse_if_held(connection, [dataset["id"]])
    connection.execute(datasets.delete().where(datasets.c.id == dataset["id"]))
    if not _has_content(connection, dataset["sha256"]):
        blobs.delete(connection, [dataset["sha256"]])


def _has_content(connection: Connection, sha256: str) -> bool:
    return one(connection, select(datasets.c.seq).where(datasets.c.sha256 == sha256)) is not None
