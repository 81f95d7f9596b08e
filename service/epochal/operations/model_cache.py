"""Models in memory, so that a warm prediction never touches the database."""

import threading
import time
from contextlib import suppress

from cachetools import LRUCache

from epochal.errors import Outage
from epochal.model import Model
from epochal.operations.service import Service
from epochal.store import models

REFRESH_SECONDS = 0.25
MAX_REFS = 1000


class ModelCache:
    """Weights never change under an id. What a ref means can, so a thread keeps checking it."""

    def __init__(self, service: Service) -> None:
        self._database = service.database
        limit = service.settings.model_cache_bytes
        # A model larger than the whole cache takes all of it, rather than loading each time.
        self._models: LRUCache[str, Model] = LRUCache(limit, lambda m: min(m.nbytes, limit))
        self._ids: LRUCache[str, str] = LRUCache(MAX_REFS)
        self._memory = threading.Lock()
        self._loading = threading.Lock()
        threading.Thread(target=self._refresh, name="model-cache", daemon=True).start()

    def get(self, ref: str) -> tuple[str, Model]:
        """The id that `ref` stands for, with that very model."""
        return self._cached(ref) or self._load(ref)

    def forget_refs(self) -> None:
        """After a change made by this process, which its next request must see."""
        with self._loading, self._memory:
            self._ids.clear()

    def _cached(self, ref: str) -> tuple[str, Model] | None:
        with self._memory:
            model_id = self._ids.get(ref, "")
            model = self._models.get(model_id)
        return None if model is None else (model_id, model)

    def _load(self, ref: str) -> tuple[str, Model]:
        with self._loading:
            if cached := self._cached(ref):
                return cached
            with self._database.read() as connection:
                model_id = models.get(connection, ref)["id"]
                with self._memory:
                    model = self._models.get(model_id)
                if model is None:
                    model = Model.from_bytes(models.content(connection, model_id))
            with self._memory:
                self._ids[ref], self._models[model_id] = model_id, model
            return model_id, model

    def _refresh(self) -> None:
        while True:
            time.sleep(REFRESH_SECONDS)
            with self._memory:
                known = dict(self._ids)
            if not known:
                continue
            # While the database is down nothing can change, so warm models go on serving.
            with suppress(Outage):
                with self._database.read() as connection:
                    current = models.resolve_all(connection, list(known))
                with self._memory:
                    for ref, _ in known.items() - current.items():
                        self._ids.pop(ref, None)
