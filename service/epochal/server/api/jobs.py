"""/v1/jobs"""

from collections.abc import Callable, Iterator
from contextlib import suppress

from flask import Response
from pydantic import Field

from epochal.errors import EpochalError
from epochal.server.api.access import request_guard
from epochal.server.api.context import service
from epochal.server.api.deferrals import Pause
from epochal.server.api.routing import (
    Headers,
    Id,
    Idempotency,
    blueprint,
    no_content,
    reply,
    reply_when_ended,
)
from epochal.server.operations.jobs import manage, submit
from epochal.server.operations.jobs.events import Batch, follow_job
from epochal.server.operations.jobs.manage import JOBS
from epochal.specs.job import JobSpec
from epochal.specs.queries import JobFilter, MetricsQuery, Paging, Wait
from epochal.specs.resources import ENDED, Checkpoint, EpochMetrics, Job, Page, StoredModel

routes = blueprint("jobs", "/v1/jobs")

QUIET_SECONDS = 5


class LastEvent(Headers):
    epoch: int = Field(0, alias="Last-Event-ID", ge=0, lt=10**18)
    """Send only the epochs after this one."""


@routes.post("", responses={202: Job})
def submit_job(body: JobSpec, header: Idempotency) -> Response:
    """Submit a job"""
    job = submit.submit_job(service(), body, header.key)
    return reply(job, 202, f"/v1/jobs/{job.id}")


@routes.get("", responses={200: Page[Job]})
def list_jobs(query: JobFilter) -> Response:
    """List jobs, newest first"""
    return reply(JOBS.page(service(), query))


@routes.get("/<id>", responses={200: Job})
def get_job(path: Id, query: Wait) -> Response:
    """Get a job, or wait for it to end"""
    return reply_when_ended(JOBS.get(service(), path.id), service().work_watch, query)


@routes.delete("/<id>", responses={204: None})
def delete_job(path: Id) -> Response:
    """Delete an ended job, with its metrics and models"""
    JOBS.delete(service(), path.id)
    return no_content()


@routes.get("/<id>/metrics", responses={200: Page[EpochMetrics]})
def list_metrics(path: Id, query: MetricsQuery) -> Response:
    """List a job's losses and scores, by epoch"""
    return reply(manage.list_metrics(service(), path.id, query))


@routes.get("/<id>/checkpoints", responses={200: Page[Checkpoint]})
def list_checkpoints(path: Id, query: Paging) -> Response:
    """List a job's stored checkpoints"""
    return reply(manage.list_checkpoints(service(), path.id))


@routes.post("/<id>/cancel", responses={200: Job})
def cancel_job(path: Id) -> Response:
    """Cancel a job, which keeps its best model"""
    return reply(JOBS.stop(service(), path.id, "cancelled"))


@routes.post("/<id>/pause", responses={200: Job})
def pause_job(path: Id) -> Response:
    """Pause a job and free its slot"""
    return reply(JOBS.stop(service(), path.id, "paused"))


@routes.post("/<id>/resume", responses={200: Job})
def resume_job(path: Id) -> Response:
    """Put a paused job back in the queue"""
    return reply(JOBS.resume(service(), path.id))


@routes.post("/<id>/keep", responses={200: StoredModel})
def keep_best_model(path: Id) -> Response:
    """Get a job's best model so far, which the job then keeps although it finds better ones"""
    return reply(manage.keep_best(service(), path.id))


@routes.get("/<id>/events", responses={200: {"content": {"text/event-stream": {}}}, 204: None})
def stream_events(path: Id, header: LastEvent) -> Response:
    """Follow a job as server-sent events

    A `metrics` event for each epoch, whose id is the epoch, and a `job` event at each change.
    The stream ends with the job, on an event whose id is past the last epoch. Giving that id back
    gets a 204, which stops an EventSource from reconnecting.
    """
    job = JOBS.get(service(), path.id)
    if job.status in ENDED and header.epoch > job.progress.epoch:
        return no_content()
    pause = Pause(service().work_watch, path.id, QUIET_SECONDS)
    batches = follow_job(service(), path.id, header.epoch)
    return Response(
        _event_stream(batches, pause, request_guard()),  # type: ignore[arg-type]
        mimetype="text/event-stream",
        headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
    )


def _event_stream(
    batches: Iterator[Batch], pause: Pause, guard: Callable[[], None]
) -> Iterator[str | Pause]:
    # The status line has gone out, so an outage or a sign-out can only end the stream.
    with suppress(EpochalError):
        for events, is_latest in batches:
            guard()
            yield "".join(map(_event, events)) or ": waiting\n\n"
            if is_latest:
                yield pause


def _event(item: EpochMetrics | Job) -> str:
    if isinstance(item, Job):
        head = f"id: {item.progress.epoch + 1}\n" * (item.status in ENDED) + "event: job"
    else:
        head = f"id: {item.epoch}\nevent: metrics"
    return f"{head}\ndata: {item.model_dump_json()}\n\n"
