"""What `Database` asks of a backend."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import msgspec
import orjson
from sqlalchemy import URL, Connection, Engine, create_engine

from epochal.errors import Outage

BUSY_SECONDS = 10
POOL_SIZE = 10


class DiskFull(Outage):
    def __init__(self, needed: int | None = None) -> None:
        super().__init__(
            "The database is out of disk space. Nothing stored is lost. "
            "Delete jobs, models or datasets, or make room on its disk, and try again."
        )
        self.needed = needed
        """The free bytes with which the write would succeed, where that can be told."""


class Backend(ABC):
    engine: Engine

    @abstractmethod
    def transaction(self, connection: Connection) -> AbstractContextManager[None]:
        """Begins, and commits unless its body raises."""

    @abstractmethod
    def explain(self, error: BaseException) -> Outage | None:
        """The outage behind a driver's error, if its cause is one that has a remedy."""

    @abstractmethod
    def tidy(self) -> None:
        """Give back the space of what has been deleted."""

    def turn(self) -> AbstractContextManager[None]:
        """Held around a transaction, from before it has a connection."""
        return nullcontext()

    def starting(self) -> AbstractContextManager[None]:
        """Held around the migration."""
        return nullcontext()

    def is_down(self) -> bool:
        """Whether its server is away or starting, unlike one that refuses a wrong password."""
        return False

    def free_bytes(self) -> int | None:
        """The room for new content. None if the disk is another machine's."""
        return None


def make_engine(url: URL, **options: Any) -> Engine:
    return create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        pool_size=POOL_SIZE,
        max_overflow=0,
        pool_timeout=BUSY_SECONDS,
        pool_use_lifo=True,
        hide_parameters=True,
        json_serializer=lambda value: orjson.dumps(value).decode(),
        json_deserializer=msgspec.json.decode,
        **options,
    )


def need_room(connection: Connection, size: int) -> None:
    """Call this before adding content, which must leave the room that deletes and cancels need."""
    if admit := connection.info.get("admit"):
        admit(size)
