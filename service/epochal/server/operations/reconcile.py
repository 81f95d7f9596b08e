"""Repairs what crashes and lost messages leave behind. Every supervisor runs it, with no leader."""

import threading
import time

from epochal.errors import Outage
from epochal.server.logs import log
from epochal.server.operations.service import Service
from epochal.server.store import queue, sweeps, work, workers

# After an outage, slots that lived through it get this long to hand their jobs back
# themselves. Else the outage would count against those jobs as a crash.
AFTER_OUTAGE_SECONDS = 3


class Reconciler:
    def __init__(self, service: Service, worker_id: str, slots: int) -> None:
        self._service, self._worker_id, self._slots = service, worker_id, slots
        self._lease_seconds = service.settings.lease_seconds
        self._announce_at = self._expire_from = 0.0

    def run_until(self, stopping: threading.Event) -> None:
        while not stopping.wait(min(1, self._lease_seconds / 4)):
            self.run_once()

    def run_once(self) -> None:
        try:
            self._announce()
            self._free_expired_leases()
            self._wake_idle_slots()
            self._advance_sweeps()
        except Outage:
            self._expire_from = time.monotonic() + AFTER_OUTAGE_SECONDS
        except Exception:
            log.exception("reconciling failed")

    def _announce(self) -> None:
        if self._slots and time.monotonic() >= self._announce_at:
            with self._service.database.write() as connection:
                workers.announce(connection, self._worker_id, self._slots, self._lease_seconds)
            self._announce_at = time.monotonic() + self._lease_seconds / 4

    def _free_expired_leases(self) -> None:
        with self._service.database.read() as connection:
            any_expired = queue.has_expired(connection)
        if any_expired and time.monotonic() >= self._expire_from:
            with self._service.database.write() as connection:
                queue.release(connection, queue.expired(), crashed=True)

    def _wake_idle_slots(self) -> None:
        with self._service.database.read() as connection:
            if queued := work.count(connection, "queued"):
                idle = workers.live_slots(connection) - work.count(connection, "running")
                self._service.waker.wake(min(queued, idle))

    def _advance_sweeps(self) -> None:
        with self._service.database.read() as connection:
            running = sweeps.running(connection)
        for sweep_id in running:
            # Planning a trial loads the engine, which a supervisor otherwise never needs.
            from epochal.server.operations.sweeps.advance import advance_sweep

            advance_sweep(self._service, sweep_id)
