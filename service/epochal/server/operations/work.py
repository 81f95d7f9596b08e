"""The rules that every kind of queued work follows, from its submission to its deletion."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel
from sqlalchemy import Connection

from epochal.errors import Busy, Conflict
from epochal.limits import Limits
from epochal.server.operations.service import Service
from epochal.server.store import queue, work, workers
from epochal.server.store.idempotency import Submission
from epochal.server.store.sql import Row
from epochal.specs.queries import Paging
from epochal.specs.resources import ENDED, Page

Reply = TypeVar("Reply", bound=BaseModel)

# How long a slot gets to store its latest progress before the work is taken from it.
GRACE_SECONDS = 0.7


@dataclass(frozen=True)
class Kind(Generic[Reply]):
    name: str
    """As in `schema.STATES`."""
    reply: type[Reply]
    """It and its `progress` take their fields from the row, by name."""
    derived: Callable[[Row], dict[str, Any]] = lambda row: {}
    """The reply's fields that are no column."""
    discard: Callable[[Connection, Row], None] = lambda connection, row: None
    """Deletes what the work has stored under other ids than its own, or refuses to."""

    def submit(
        self, service: Service, submission: Submission, order: Callable[[], work.Order]
    ) -> Reply:
        """`order` may have to read whole datasets, so it runs outside the transaction."""
        if submission.key:
            with service.database.read() as connection:
                earlier = submission.earlier(connection)
            if earlier:
                return self.get(service, self._own(earlier))
        ordered = order()

        def add() -> str:
            check_queue_length(connection, service.settings)
            return work.add(connection, self.name, ordered)

        with service.database.write() as connection:
            row = work.get(connection, self.name, self._own(submission.once(connection, add)))
            (reply,) = self._describe(connection, [row])
        service.waker.wake()
        return reply

    def get(self, service: Service, work_id: str) -> Reply:
        with service.database.read() as connection:
            return self._describe(connection, [work.get(connection, self.name, work_id)])[0]

    def page(self, service: Service, wanted: Paging) -> Page[Reply]:
        with service.database.read() as connection:
            rows, cursor = work.page(connection, self.name, wanted)
            return Page(items=self._describe(connection, rows), next=cursor)

    def stop(self, service: Service, work_id: str, status: Literal["cancelled", "paused"]) -> Reply:
        """Returns once the work has stopped, whether or not its slot answers."""
        database = service.database
        with database.write() as connection:
            row = work.get(connection, self.name, work_id, locked=True)
            check_stoppable(row, status)
            queue.request_stop(connection, row, status)

        stopped = threading.Event()

        def hear(latest: Row | None) -> None:
            if latest and latest["requested"] is None:
                stopped.set()

        with service.work_watch.telling(hear, work_id):
            has_stopped = row["status"] != "running" or stopped.wait(GRACE_SECONDS)
        if not has_stopped:
            with database.write() as connection:
                queue.release(connection, queue.owned(row), crashed=False)
        return self.get(service, work_id)

    def resume(self, service: Service, work_id: str) -> Reply:
        with service.database.write() as connection:
            status = work.get(connection, self.name, work_id, locked=True)["status"]
            if status != "paused":
                raise Conflict(f"{work_id} is {status}. Only a paused {self.name} can be resumed.")
            queue.settle(connection, work_id, "queued")
        service.waker.wake()
        return self.get(service, work_id)

    def delete(self, service: Service, work_id: str) -> None:
        with service.database.write() as connection:
            row = work.get(connection, self.name, work_id)
            check_ended(row)
            self.discard(connection, row)
            work.delete(connection, work_id)

    def _own(self, work_id: str) -> str:
        """Two kinds may be asked for with the very same body."""
        if not work_id.startswith(f"{self.name}_"):
            raise Conflict(f"This Idempotency-Key was used for {work_id}. Use a new key.")
        return work_id

    def _describe(self, connection: Connection, rows: Sequence[Row]) -> list[Reply]:
        any_queued = any(row["status"] == "queued" for row in rows)
        stranded = no_worker_warning(connection, self.name) if any_queued else []
        replies = []
        for row in rows:
            fields = {**row, "seconds_left": _seconds_left(row), **self.derived(row)}
            if row["status"] == "queued":
                fields["warnings"] = [*row["warnings"], *stranded]
            replies.append(self.reply.model_validate(fields | {"progress": fields}))
        return replies


def check_queue_length(connection: Connection, limits: Limits) -> None:
    limits.check("max_queued_jobs", work.count(connection, "queued") + 1, "Queued jobs", Busy)


def check_stoppable(row: Row, status: str) -> None:
    if row["status"] in (*ENDED, status):
        raise Conflict(f"{row['id']} is already {row['status']}, so it cannot be {status}.")


def check_ended(row: Row) -> None:
    if row["status"] not in ENDED:
        raise Conflict(f"{row['id']} is {row['status']}. Cancel it, or wait for it to end.")


def no_worker_warning(connection: Connection, waiting: str) -> list[str]:
    if workers.live_slots(connection):
        return []
    return [f"No worker is alive, so this {waiting} is waiting. Start one with `epochal worker`."]


def _seconds_left(row: Row) -> float | None:
    """The time that the rest takes at the pace so far. Early stopping can only shorten it."""
    if row["status"] != "running" or not row["fraction"]:
        return None
    left: float = row["seconds"] * (1 - row["fraction"]) / row["fraction"]
    if limit := row["spec"].get("max_seconds"):
        left = min(left, max(0, limit - row["seconds"]))
    return round(left, 1)
