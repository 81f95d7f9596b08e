"""Models in memory, so that a warm prediction never touches the database."""

import threading
import time
from typing import NamedTuple

from cachetools import LRUCache

from epochal.errors import Outage
from epochal.model.trained import Model
from epochal.server.logs import log
from epochal.server.operations.service import Service
from epochal.server.store import models

REFRESH_SECONDS = 0.25
MAX_REFS = 1000


class Served(NamedTuple):
    id: str
    model: Model
    dataset_name: str


class ModelCache:
    """Weights never change under an id. What a ref means can, so a thread keeps checking it."""

    def __init__(self, service: Service) -> None:
        self._database = service.database
        limit = service.settings.model_cache_bytes
        # A model larger than the whole cache takes all of it, rather than loading each time.
        self._models: LRUCache[str, Served] = LRUCache(limit, lambda s: min(s.model.nbytes, limit))
        self._ids: LRUCache[str, str] = LRUCache(MAX_REFS)
        self._memory = threading.Lock()
        self._loading = threading.Lock()
        threading.Thread(target=self._keep_fresh, name="model-cache", daemon=True).start()

    def get(self, ref: str) -> Served:
        """The id that `ref` stands for, with that very model."""
        return self._cached(ref) or self._load(ref)

    def forget_refs(self) -> None:
        """After a change made by this process, which its next request must see."""
        with self._loading, self._memory:
            self._ids.clear()

    def _cached(self, ref: str) -> Served | None:
        with self._memory:
            try:
                return self._models[self._ids[ref]]
            except KeyError:
                return None

    def _load(self, ref: str) -> Served:
        with self._loading:
            if served := self._cached(ref):
                return served
            with self._database.read() as connection:
                row = models.get(connection, ref)
                with self._memory:
                    served = self._models.get(row["id"])
                if served is None:
                    model = Model.from_bytes(models.content(connection, row["id"]))
                    served = Served(row["id"], model, row["dataset_name"])
            with self._memory:
                self._ids[ref], self._models[served.id] = served.id, served
            return served

    def _keep_fresh(self) -> None:
        while True:
            time.sleep(REFRESH_SECONDS)
            try:
                self._drop_changed_refs()
            except Outage:
                pass  # While the database is down nothing can change, so warm models go on serving.
            except Exception:
                log.exception("checking aliases failed")

    def _drop_changed_refs(self) -> None:
        with self._memory:
            known = dict(self._ids)
        if known:
            with self._database.read() as connection:
                current = models.resolve_all(connection, list(known))
            with self._memory:
                for ref, _ in known.items() - current.items():
                    self._ids.pop(ref, None)
