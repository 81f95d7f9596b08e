"""Models in memory, so that a warm prediction never touches the database."""

import threading
import time
from collections.abc import Collection
from typing import NamedTuple

from cachetools import LRUCache

from epochal.data.builtin import class_names
from epochal.errors import Outage
from epochal.model.trained import Model
from epochal.server.logs import log
from epochal.server.store import aliases, models
from epochal.server.store.database import Database

REFRESH_SECONDS = 0.25
MAX_REFS = 2000
LARGE_BYTES = 10_000_000
PLOT_BYTES = 300_000
"""Room for the plots that may be drawn of a model."""


class Served(NamedTuple):
    id: str
    model: Model
    plots: dict[tuple[str, str], bytes]
    """Those drawn so far, by kind and theme."""
    class_names: list[str] | None = None


class ModelCache:
    """Weights never change under an id, but an alias can move, and any ref can be deleted.

    This process's commits announce such changes. A thread looks for those of other processes.
    """

    def __init__(self, database: Database, max_bytes: int) -> None:
        self._database = database
        # A model larger than the whole cache takes all of it, rather than loading each time.
        self._models: LRUCache[str, Served] = LRUCache(
            max_bytes, lambda served: min(served.model.nbytes + PLOT_BYTES, max_bytes)
        )
        self._ids: LRUCache[str, str] = LRUCache(MAX_REFS)
        self._drops = 0
        self._memory = threading.Lock()
        self._loading = threading.Lock(), threading.Lock()
        database.listeners.append(self._drop)
        threading.Thread(target=self._keep_fresh, name="model-cache", daemon=True).start()

    def get(self, ref: str) -> Served:
        """The id that `ref` stands for, with that very model."""
        return self.cached(ref) or self._load(ref)

    def cached(self, ref: str) -> Served | None:
        with self._memory:
            try:
                return self._models[self._ids[ref]]
            except KeyError:
                return None

    def _load(self, ref: str) -> Served:
        drops = self._drops
        with self._database.read() as connection:
            row = models.get(connection, ref)
        # Loading takes several times a model's size, but a small one need not wait for a large one.
        with self._loading[row["bytes"] > LARGE_BYTES]:
            with self._memory:
                served = self._models.get(row["id"])
            if served is None:
                with self._database.read() as connection:
                    content = models.content(connection, row["id"])
                names = class_names(row["dataset_name"], row["classes"])
                served = Served(row["id"], Model.from_bytes(content), {}, names)
            with self._memory:
                self._models[served.id] = served
                if self._drops == drops:  # Else what was read may be stale already.
                    self._ids[ref] = self._ids[served.id] = served.id
            return served

    def _drop(self, refs: Collection[str]) -> None:
        with self._memory:
            self._drops += 1
            for ref in refs:
                self._ids.pop(ref, None)
                self._models.pop(ref, None)

    def _keep_fresh(self) -> None:
        while True:
            time.sleep(REFRESH_SECONDS)
            try:
                self._refresh()
            except Outage:
                pass  # While the database is down nothing can change, so warm models go on serving.
            except Exception:
                log.exception("checking aliases failed")

    def _refresh(self) -> None:
        """Also learns every alias of the models in memory, for when the database is down."""
        with self._memory:
            known, loaded, drops = dict(self._ids), list(self._models), self._drops
        if not loaded:
            return
        with self._database.read() as connection:
            current = models.resolve_all(connection, {*known, *loaded})
            named = aliases.names_by_model(connection, loaded)
        with self._memory:
            if self._drops == drops:
                self._ids.update({name: id for id in loaded for name in named[id]})
        known |= {id: id for id in loaded}
        if changed := [ref for ref, model_id in known.items() if current.get(ref) != model_id]:
            self._drop(changed)
