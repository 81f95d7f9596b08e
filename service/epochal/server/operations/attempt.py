"""What a slot gives the function that runs a kind of work."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Protocol

from cachetools import LRUCache
from sqlalchemy import Connection

from epochal.data.dataset import Dataset
from epochal.learning.preparation.problem import Problem
from epochal.server.operations.datasets import find_dataset
from epochal.server.operations.service import Service
from epochal.server.store.sql import Row


class Attempt(Protocol):
    """One go at some work, which any other slot may have begun, and may have to finish."""

    work: Row
    """As it was when claimed."""

    @property
    def should_stop(self) -> bool:
        """Time to store the progress so far and return."""

    def transaction(self) -> AbstractContextManager[Connection]:
        """A transaction that runs only while this attempt has the work."""


class SlotCache:
    """Work in a row mostly shares its data: sweeps, and people trying things."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._datasets: LRUCache[Hashable, Dataset] = LRUCache(1)
        self.problems: dict[Hashable, Problem] = {}
        """The latest trial's encoded rows. The slot clears them when no trial comes next."""

    def load(self, dataset_id: str) -> Dataset:
        with self._service.database.read() as connection:
            found = find_dataset(connection, dataset_id)
        if (key := (found.id, found.original)) not in self._datasets:
            self._datasets[key] = found.load(self._service)
        return self._datasets[key]


RunFunction = Callable[[Service, Attempt, SlotCache], bool]
"""Returns True once it has ended its work, and False if `should_stop` came first."""
