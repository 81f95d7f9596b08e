"""Takes events from the outbox to the webhook, in every supervisor that has its address."""

import random
import threading
import time
from contextlib import suppress

from epochal.errors import Outage
from epochal.server.logs import log
from epochal.server.operations.service import Service
from epochal.server.processes.webhook import Undelivered, Webhook
from epochal.server.store import outbox
from epochal.server.store.sql import Row

# Also the pause after a failure, so that a dead receiver costs the database few writes.
POLL_SECONDS = 0.25
SUBSCRIBE_SECONDS = 600
LONGEST_RETRY_SECONDS = 600


def retry_seconds(earlier_failures: int) -> float:
    return min(2.0 ** min(earlier_failures, 20), LONGEST_RETRY_SECONDS) * random.uniform(0.8, 1)


class Courier:
    def __init__(self, service: Service, webhook: Webhook) -> None:
        self._database, self._webhook = service.database, webhook
        self._lease_seconds = service.settings.lease_seconds
        self._subscribe_at = 0.0

    def subscribe(self) -> None:
        if time.time() >= self._subscribe_at:  # Unlike the monotonic clock, this counts a sleep.
            with suppress(Outage):
                with self._database.write() as connection:
                    outbox.subscribe(connection)
                self._subscribe_at = time.time() + SUBSCRIBE_SECONDS

    def run_until(self, stopping: threading.Event) -> None:
        while not stopping.wait(POLL_SECONDS):
            try:
                self.subscribe()
                while not stopping.is_set() and self.deliver_next():
                    pass
            except Outage:
                stopping.wait(1)
            except Exception:
                log.exception("delivering events failed")

    def deliver_next(self) -> bool:
        """Whether an event was delivered. No transaction is open while the receiver has it."""
        if (event := self._claim()) is None:
            return False
        try:
            self._webhook.send(event)
        except Undelivered as cause:
            self._postpone(event, str(cause))
            return False
        with self._database.write() as connection:
            outbox.delete(connection, event)
        return True

    def _claim(self) -> Row | None:
        with self._database.read() as connection:
            if not outbox.has_due(connection):
                return None
        with self._database.write() as connection:
            return outbox.claim(connection, self._lease_seconds)

    def _postpone(self, event: Row, cause: str) -> None:
        with self._database.write() as connection:
            outbox.postpone(connection, event, retry_seconds(event["failures"]))
        with self._database.read() as connection:
            waiting = outbox.count(connection)
        facts = {"event_id": event["id"], "failures": event["failures"] + 1, "waiting": waiting}
        log.warning("webhook failed", cause=cause, **facts)
