"""What every operation needs, made once in each process."""

from epochal.server.dispatch.waker import Waker
from epochal.server.store.database import Database
from epochal.server.store.schema import sweeps, work
from epochal.server.store.watch import Watch
from epochal.settings import Settings


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.waker = Waker(settings)
        self.work_watch = Watch(
            self.database, work.c.id, work.c.status, work.c.requested, work.c.fraction
        )
        self.sweep_watch = Watch(self.database, sweeps.c.id, sweeps.c.status)
