"""Large content, in chunks, apart from the rows that lists read."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, Select, func, select

from epochal.server.store.backends.base import need_room
from epochal.server.store.schema import blobs

CHUNK_BYTES = 4 << 20


def put(connection: Connection, owner_id: str, content: bytes) -> None:
    need_room(connection, len(content))
    for chunk, start in enumerate(range(0, len(content), CHUNK_BYTES)):
        piece = memoryview(content)[start : start + CHUNK_BYTES]
        connection.execute(blobs.insert(), {"owner_id": owner_id, "chunk": chunk, "content": piece})


def append_chunk(connection: Connection, owner_id: str, content: bytes) -> None:
    need_room(connection, len(content))
    chunk, _ = measure(connection, owner_id)
    connection.execute(blobs.insert(), {"owner_id": owner_id, "chunk": chunk, "content": content})


def measure(connection: Connection, owner_id: str) -> tuple[int, int]:
    """The number of chunks, and of bytes in them."""
    query = select(func.count(), func.sum(func.length(blobs.c.content)))
    count, size = connection.execute(query.where(blobs.c.owner_id == owner_id)).one()
    return count, size or 0


def get(connection: Connection, owner_id: str) -> bytes | None:
    return b"".join(get_chunks(connection, owner_id)) or None


def get_chunks(connection: Connection, owner_id: str) -> Sequence[bytes]:
    return connection.scalars(_content(owner_id).order_by(blobs.c.chunk)).all()


def get_chunk(connection: Connection, owner_id: str, chunk: int) -> bytes | None:
    return connection.scalar(_content(owner_id).where(blobs.c.chunk == chunk))


def _content(owner_id: str) -> Select[bytes]:
    return select(blobs.c.content).where(blobs.c.owner_id == owner_id)


def delete(connection: Connection, owner_ids: Collection[str]) -> None:
    if owner_ids:
        connection.execute(blobs.delete().where(blobs.c.owner_id.in_(owner_ids)))
