"""Claims work and sees each attempt to an end, whatever goes wrong in it."""

import threading
from contextlib import suppress

from structlog.contextvars import bound_contextvars

from epochal.errors import EpochalError, Outage
from epochal.server.logs import log
from epochal.server.operations.attempt import RunFunction, SlotCache
from epochal.server.operations.evaluations import run_evaluation
from epochal.server.operations.jobs.train import train
from epochal.server.operations.scorings import score
from epochal.server.operations.service import Service
from epochal.server.operations.sweeps.advance import advance_sweep
from epochal.server.store import parking, queue
from epochal.server.store.backends.base import DiskFull
from epochal.server.store.sql import Row
from epochal_worker.lease import Lease, LeaseLost
from epochal_worker.parked import ParkedWatch

RETRY_SECONDS = 0.5

RUN: dict[str, RunFunction] = {"job": train, "scoring": score, "evaluation": run_evaluation}


class Runner:
    def __init__(self, service: Service, slot: queue.Slot, draining: threading.Event) -> None:
        self._service, self._slot, self._draining = service, slot, draining
        self._database = service.database
        self._cache = SlotCache(service)
        self._parked = ParkedWatch(service)
        self._parked.look()

    def run_queued_work(self) -> None:
        while not self._draining.is_set():
            try:
                work = self._claim()
                if work is None or not work["sweep_id"]:
                    self._cache.problems.clear()
                if work is None:
                    return
                with bound_contextvars(job_id=work["id"], attempt=work["attempts"]):
                    self._attempt(work)
                if work["sweep_id"]:
                    advance_sweep(self._service, work["sweep_id"])
            except Outage:
                self._sit_out_outage()

    def _claim(self) -> Row | None:
        with self._database.read() as connection:
            if not queue.has_queued(connection):
                return None
        with self._database.write() as connection:
            work = queue.claim(connection, self._slot, self._service.settings.lease_seconds)
            return work and parking.forget(connection, work)

    def _attempt(self, work: Row) -> None:
        log.info("job started")
        with suppress(LeaseLost), Lease(self._service, work, self._draining) as lease:
            try:
                if not RUN[work["kind"]](self._service, lease, self._cache):
                    self._hand_back()
            except DiskFull as full:
                # Another attempt would end the same way, and keep other work waiting.
                with lease.transaction() as connection:
                    parking.park(connection, work, full.needed)
                self._parked.look()
            except (Outage, LeaseLost):
                raise
            except Exception as error:
                with lease.transaction() as connection:
                    queue.settle(connection, work["id"], "failed", error=_explain(error))

    def _hand_back(self) -> None:
        with self._database.write() as connection:
            queue.release(connection, queue.on_slot(self._slot), crashed=False)

    def _sit_out_outage(self) -> None:
        """Whether the last commit went through is unknown, so the work starts over from SQL."""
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
