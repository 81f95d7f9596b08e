"""Cancelling, pausing and resuming."""

from typing import Literal

from sqlalchemy import Connection

from epochal.errors import Conflict
from epochal.server.operations.service import Service
from epochal.server.operations.waiting import wait_for
from epochal.server.store import jobs, queue
from epochal.server.store.sql import Row
from epochal.specs.resources import ENDED

Stopped = Literal["cancelled", "paused"]

# How long a slot gets to store its latest work before the job is taken from it.
GRACE_SECONDS = 0.7


def request_stop(connection: Connection, job: Row, status: Stopped) -> None:
    """Stop a locked, unfinished job, or ask its slot to. A cancel outranks a pause."""
    if job["status"] != "running":
        queue.settle(connection, job["id"], status)
    elif job["requested"] != "cancelled":
        queue.update(connection, job["id"], requested=status)


def stop_job(service: Service, job_id: str, status: Stopped, kind: jobs.Kind = "job") -> None:
    """Returns once the job has stopped, whether or not its slot answers."""
    database = service.database
    with database.write() as connection:
        job = jobs.get(connection, job_id, kind, locked=True)
        if job["status"] in (*ENDED, status):
            raise Conflict(f"{job_id} is already {job['status']}, so it cannot be {status}.")
        request_stop(connection, job, status)

    def has_stopped() -> bool:
        with database.read() as connection:
            return jobs.get(connection, job_id, kind)["requested"] is None

    if not wait_for(service.job_watch, job_id, GRACE_SECONDS, has_stopped, bool):
        with database.write() as connection:
            queue.release(connection, queue.owned(job), crashed=False)


def resume_job(service: Service, job_id: str) -> None:
    with service.database.write() as connection:
        job = jobs.get(connection, job_id, locked=True)
        if job["status"] != "paused":
            raise Conflict(f"{job_id} is {job['status']}. Only a paused job can be resumed.")
        queue.settle(connection, job_id, "queued")
    service.waker.wake()
