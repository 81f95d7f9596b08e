"""/v1/jobs"""

from collections.abc import Iterator
from contextlib import ExitStack, suppress

from flask import Response
from pydantic import Field

from epochal.errors import EpochalError
from epochal.server.api.context import context, service
from epochal.server.api.routing import (
    Headers,
    Id,
    Idempotency,
    blueprint,
    no_content,
    reply,
    waiting,
)
from epochal.server.operations.jobs import manage, submit
from epochal.server.operations.jobs.events import follow_job
from epochal.server.operations.jobs.manage import JOBS
from epochal.specs.job import JobSpec
from epochal.specs.queries import JobFilter, MetricsQuery, Paging, Wait
from epochal.specs.resources import Checkpoint, EpochMetrics, Job, Page

routes = blueprint("jobs", "/v1/jobs")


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
    with waiting(query):
        return reply(JOBS.get(service(), path.id, query.wait))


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


@routes.get("/<id>/events", responses={200: {"content": {"text/event-stream": {}}}})
def stream_events(path: Id, header: LastEvent) -> Response:
    """Follow a job as server-sent events

    A `metrics` event for each epoch, whose id is the epoch, and a `job` event at each change.
    The stream ends with the job.
    """
    JOBS.get(service(), path.id)
    counted = ExitStack()
    counted.enter_context(context().waiting_client())
    response = Response(
        _event_stream(follow_job(service(), path.id, header.epoch)),
        mimetype="text/event-stream",
        headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
    )
    response.call_on_close(counted.close)
    return response


def _event_stream(batches: Iterator[list[EpochMetrics | Job]]) -> Iterator[str]:
    # The status line has gone out, so an outage can only end the stream. Clients reconnect.
    with suppress(EpochalError):
        for batch in batches:
            yield "".join(map(_event, batch)) or ": waiting\n\n"


def _event(item: EpochMetrics | Job) -> str:
    head = "event: job" if isinstance(item, Job) else f"id: {item.epoch}\nevent: metrics"
    return f"{head}\ndata: {item.model_dump_json()}\n\n"
