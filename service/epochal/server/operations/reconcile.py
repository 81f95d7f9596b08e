"""Repairs what crashes and lost messages leave behind. Every supervisor runs it, with no leader."""

import threading
import time
from collections.abc import Callable

from epochal.errors import Outage
from epochal.server.logs import log
from epochal.server.operations.service import Service
from epochal.server.store import outbox, queue, sweeps, work, workers

# After an outage, slots that lived through it get this long to hand their jobs back
# themselves. Else the outage would count against those jobs as a crash.
AFTER_OUTAGE_SECONDS = 3
TRIM_SECONDS = 60


class Reconciler:
    def __init__(
        self, service: Service, worker_id: str, count_slots: Callable[[], int] | None
    ) -> None:
        """`count_slots` gives the number that respond, in a process that has slots."""
        self._service, self._worker_id, self._count_slots = service, worker_id, count_slots
        self._lease_seconds = service.settings.lease_seconds
        self._announce_at = self._expire_from = self._trim_at = 0.0
        self._announced, self._looked_at = 0, time.time()

    def run_until(self, stopping: threading.Event) -> None:
        while not stopping.wait(min(1, self._lease_seconds / 4)):
            self.run_once()

    def run_once(self) -> None:
        try:
            self._announce()
            self._free_expired_leases()
            self._wake_idle_slots()
            self._advance_sweeps()
            self._trim_outbox()
        except Outage:
            self._expire_from = time.monotonic() + AFTER_OUTAGE_SECONDS
        except Exception:
            log.exception("reconciling failed")

    def _announce(self) -> None:
        if self._count_slots is None:
            return
        slots = self._count_slots()
        if slots != self._announced or time.monotonic() >= self._announce_at:
            with self._service.database.write() as connection:
                workers.announce(connection, self._worker_id, slots, self._lease_seconds)
            self._announced = slots
            self._announce_at = time.monotonic() + self._lease_seconds / 4

    def _free_expired_leases(self) -> None:
        with self._service.database.read() as connection:
            any_expired = queue.has_expired(connection)
        self._allow_for_sleep()
        if any_expired and time.monotonic() >= self._expire_from:
            with self._service.database.write() as connection:
                queue.release(connection, queue.expired(), crashed=True)

    def _allow_for_sleep(self) -> None:
        """Slots that stood still with this machine get time to renew their leases."""
        before, self._looked_at = self._looked_at, time.time()
        if self._looked_at - before > 0.75 * self._lease_seconds:
            self._expire_from = max(self._expire_from, time.monotonic() + self._lease_seconds / 2)
            self._announce_at = 0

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

    def _trim_outbox(self) -> None:
        """Here and not where events are sent, since the webhook may have been taken away."""
        if time.monotonic() < self._trim_at:
            return
        self._trim_at = time.monotonic() + TRIM_SECONDS
        with self._service.database.read() as connection:
            if not outbox.has_excess(connection):
                return
        with self._service.database.write() as connection:
            dropped = outbox.drop_excess(connection)
        if dropped:
            log.error("webhook events dropped", count=dropped)
