"""Stored files, read a chunk at a time, so that a slow download holds little and no connection."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from epochal.errors import NotFound
from epochal.server.operations.service import Service
from epochal.server.store import blobs


class Download(NamedTuple):
    chunks: Iterator[bytes]
    size: int


def open_download(service: Service, connection: Connection, owner_id: str) -> Download:
    def read(number: int) -> bytes:
        with service.database.read() as later:
            if (chunk := blobs.get_chunk(later, owner_id, number)) is None:
                raise NotFound(f"{owner_id} was deleted during the download.")
            return chunk

    count, size = blobs.measure(connection, owner_id)
    return Download(map(read, range(count)), size)
