"""The state of the service as a whole."""

from contextlib import suppress

from epochal.errors import Outage
from epochal.server.operations.service import Service
from epochal.server.store import work, workers
from epochal.specs.queries import Paging
from epochal.specs.resources import Page, Worker


def list_workers(service: Service, paging: Paging) -> Page[Worker]:
    with service.database.read() as connection:
        rows, cursor = workers.page(connection, paging)
        running = workers.running_work(connection)
    items = [
        {
            **worker,
            "started_at": worker["created_at"],
            "jobs": [job["id"] for job in running if job["worker_id"] == worker["id"]],
        }
        for worker in rows
    ]
    return Page[Worker].model_validate({"items": items, "next": cursor})


def census(service: Service) -> tuple[dict[str, int], int] | None:
    """The number of jobs in each status, and of live slots. None in an outage."""
    with suppress(Outage), service.database.read() as connection:
        return work.count_by_status(connection), workers.live_slots(connection)
    return None


def check_database(service: Service) -> None:
    with service.database.read() as connection:
        workers.live_slots(connection)
