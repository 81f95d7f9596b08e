"""A job as a stream of events."""

from collections.abc import Iterator

from epochal.server.operations.jobs.manage import JOBS, list_metrics
from epochal.server.operations.service import Service
from epochal.server.operations.waiting import single_file
from epochal.specs.queries import MetricsQuery
from epochal.specs.resources import ENDED, EpochMetrics, Job

QUIET_SECONDS = 5
EPOCHS_AT_ONCE = 200


def follow_job(service: Service, job_id: str, epoch: int) -> Iterator[list[EpochMetrics | Job]]:
    """Batches of the epochs after `epoch` and of the job's changes, until it has ended.

    An empty batch comes when nothing has happened for a while.
    """
    shown = None
    with service.work_watch.changes(job_id) as changed:
        while shown is None or shown.status not in ENDED:
            changed.clear()
            with single_file:
                # The job is read first: if it has ended, all its epochs are stored.
                job = JOBS.get(service, job_id)
                wanted = MetricsQuery(cursor=str(epoch), limit=EPOCHS_AT_ONCE)
                page = list_metrics(service, job_id, wanted)
            batch: list[EpochMetrics | Job] = [*page.items]
            epoch = page.items[-1].epoch if page.items else epoch
            if job != shown and not (page.next and job.status in ENDED):
                batch.append(job)
                shown = job
            yield batch
            if not page.next and job.status not in ENDED:
                changed.wait(QUIET_SECONDS)
