"""A job as a stream of events."""

from collections.abc import Iterator
from typing import NamedTuple

from epochal.server.operations.jobs.manage import JOBS, list_metrics
from epochal.server.operations.service import Service
from epochal.specs.queries import MetricsQuery
from epochal.specs.resources import ENDED, EpochMetrics, Job

EPOCHS_AT_ONCE = 200


class Batch(NamedTuple):
    events: list[EpochMetrics | Job]
    is_latest: bool
    """The job goes on, and there is no more until it changes."""


def follow_job(service: Service, job_id: str, epoch: int) -> Iterator[Batch]:
    """The epochs after `epoch` and the job's changes, until it has ended."""
    shown = None
    while shown is None or shown.status not in ENDED:
        # The job is read first: if it has ended, all its epochs are stored.
        job = JOBS.get(service, job_id)
        page = list_metrics(service, job_id, MetricsQuery(cursor=str(epoch), limit=EPOCHS_AT_ONCE))
        events: list[EpochMetrics | Job] = [*page.items]
        epoch = page.items[-1].epoch if page.items else epoch
        if job != shown and not (page.next and job.status in ENDED):
            events.append(job)
            shown = job
        yield Batch(events, not page.next and job.status not in ENDED)
