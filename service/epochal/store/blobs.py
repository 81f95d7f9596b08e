"""Large content, in chunks, apart from the rows that lists read."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from epochal.store.schema import blobs

CHUNK_BYTES = 4 << 20


def put(connection: Connection, owner_id: str, content: bytes) -> None:
    for chunk, start in enumerate(range(0, len(content), CHUNK_BYTES)):
        piece = memoryview(content)[start : start + CHUNK_BYTES]
        connection.execute(blobs.insert(), {"owner_id": owner_id, "chunk": chunk, "content": piece})


def get(connection: Connection, owner_id: str) -> bytes | None:
    query = select(blobs.c.content).where(blobs.c.owner_id == owner_id).order_by(blobs.c.chunk)
    return b"".join(connection.scalars(query)) or None


def delete(connection: Connection, owner_ids: Collection[str]) -> None:
    if owner_ids:
        connection.execute(blobs.delete().where(blobs.c.owner_id.in_(owner_ids)))
