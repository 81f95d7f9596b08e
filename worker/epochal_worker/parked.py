"""Watches for the room that parked work is waiting for."""

import threading
import time

from epochal.errors import Outage
from epochal.server.operations.service import Service
from epochal.server.store import parking

CHECK_SECONDS = 1


class ParkedWatch:
    """Its thread runs only while some work is parked, so an idle slot needs no connection."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._wanted = threading.Event()
        threading.Thread(target=self._watch, name="parked", daemon=True).start()

    def look(self) -> None:
        self._wanted.set()

    def _watch(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            try:
                if self._resume_what_fits():
                    self.look()
            except Outage:
                self.look()
            time.sleep(CHECK_SECONDS)

    def _resume_what_fits(self) -> bool:
        database = self._service.database
        with database.read() as connection:
            parked = parking.parked(connection, database.backend.free_bytes())
        for work_id in filter(parked.get, parked):
            with database.write() as connection:
                parking.resume(connection, work_id)
            self._service.waker.wake()
        return bool(parked)
