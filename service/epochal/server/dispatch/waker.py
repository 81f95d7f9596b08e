"""Publishes wake-ups without ever making the caller wait for the broker."""

import threading
from contextlib import suppress
from queue import Full, Queue

from epochal.server.dispatch.celery_app import RUN_NEXT_JOB, create_celery
from epochal.server.logs import log
from epochal.settings import Settings


class Waker:
    """Best effort: a lost wake-up only delays a job until the reconciler's next round."""

    def __init__(self, settings: Settings) -> None:
        self._celery = create_celery(settings)
        self._celery.conf.broker_transport_options["max_retries"] = 0
        self._pending: Queue[None] = Queue(maxsize=64)
        threading.Thread(target=self._publish, name="waker", daemon=True).start()

    def wake(self, slots: int = 1) -> None:
        with suppress(Full):
            for _ in range(slots):
                self._pending.put_nowait(None)

    def _publish(self) -> None:
        reachable = True
        while True:
            self._pending.get()
            try:
                self._celery.send_task(RUN_NEXT_JOB)
                reachable = True
            except Exception as error:
                if reachable:
                    log.warning("broker unavailable; jobs wait in SQL", cause=_explain(error))
                reachable = False


def _explain(error: Exception) -> str:
    if "CERTIFICATE_VERIFY_FAILED" not in str(error):
        return str(error)
    return (
        f"{error} In EPOCHAL_BROKER_URL, use the host that the certificate names, "
        "and name a private authority with ?ssl_ca_certs=FILE."
    )
