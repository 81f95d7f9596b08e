"""Claims jobs and sees each attempt to an end, whatever goes wrong in it."""

import threading
from collections.abc import Callable
from contextlib import suppress

from cachetools import LRUCache, cached
from structlog.contextvars import bound_contextvars

from epochal.data.dataset import Dataset
from epochal.errors import EpochalError, Outage
from epochal.server.logs import log
from epochal.server.operations.datasets import load_dataset
from epochal.server.operations.service import Service
from epochal.server.operations.sweeps_progress import advance_sweep
from epochal.server.store import queue
from epochal.server.store.sql import Row
from epochal_worker.lease import Lease, LeaseLost
from epochal_worker.scoring_job import score
from epochal_worker.training_job import train
from epochal_worker.trial import forget_problem

RETRY_SECONDS = 0.5

# Work returns True once it has ended its job, and False if `lease.should_stop` came first.
Work = Callable[[Service, Lease, Callable[[str], Dataset]], bool]
WORK: dict[str, Work] = {"job": train, "scoring": score}


class Runner:
    def __init__(self, service: Service, slot: queue.Slot, draining: threading.Event) -> None:
        self._service, self._slot, self._draining = service, slot, draining
        self._database = service.database
        # Jobs in a row mostly share their data: sweeps, and people trying things.
        self._load = cached(LRUCache(1))(lambda dataset_id: load_dataset(service, dataset_id))

    def run_queued_jobs(self) -> None:
        while not self._draining.is_set():
            try:
                job = self._claim()
                if job is None or not job["sweep_id"]:
                    forget_problem()
                if job is None:
                    return
                with bound_contextvars(job_id=job["id"], attempt=job["attempts"]):
                    self._attempt(job)
                if job["sweep_id"]:
                    advance_sweep(self._service, job["sweep_id"])
            except Outage:
                self._sit_out_outage()

    def _claim(self) -> Row | None:
        with self._database.read() as connection:
            if not queue.has_queued(connection):
                return None
        with self._database.write() as connection:
            return queue.claim(connection, self._slot, self._service.settings.lease_seconds)

    def _attempt(self, job: Row) -> None:
        log.info("job started")
        with suppress(LeaseLost), Lease(self._service, job, self._draining) as lease:
            try:
                if not WORK[job["kind"]](self._service, lease, self._load):
                    self._hand_back()
            except (Outage, LeaseLost):
                raise
            except Exception as error:
                with lease.transaction() as connection:
                    queue.settle(connection, job["id"], "failed", error=_explain(error))

    def _hand_back(self) -> None:
        with self._database.write() as connection:
            queue.release(connection, queue.on_slot(self._slot), crashed=False)

    def _sit_out_outage(self) -> None:
        """Whether the last commit went through is unknown, so the job starts over from SQL."""
        while not self._draining.wait(RETRY_SECONDS):
            with suppress(Outage):
                self._hand_back()
                return


def _explain(error: Exception) -> str:
    if isinstance(error, EpochalError):
        return str(error).replace("\0", "")
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Try a smaller model, batch or dataset."
    log.error("job raised", exc_info=error)
    return f"Epochal met a fault of its own ({type(error).__name__}). The worker's log has more."
