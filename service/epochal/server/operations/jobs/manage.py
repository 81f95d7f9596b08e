"""Jobs as a kind of work, and what only they have: metrics, checkpoints and models."""

from typing import Any

from sqlalchemy import Connection

from epochal.server.operations.service import Service
from epochal.server.operations.work import Kind
from epochal.server.store import models, progress, sweeps, work
from epochal.server.store.sql import Row
from epochal.specs.queries import MetricsQuery
from epochal.specs.resources import Checkpoint, EpochMetrics, Job, Page


def _discard(connection: Connection, job: Row) -> None:
    if job["sweep_id"]:
        sweeps.detach_job(connection, job)
    models.delete(connection, models.of_job(connection, job["id"]))


def _derived(job: Row) -> dict[str, Any]:
    so_far = {} if job["score"] is None else {"validation": job["score"]}
    return {"epochs": job["spec"]["training"]["epochs"], "scores": job["scores"] or so_far}


JOBS = Kind("job", Job, _derived, _discard)


def list_metrics(service: Service, job_id: str, wanted: MetricsQuery) -> Page[EpochMetrics]:
    with service.database.read() as connection:
        job = work.get(connection, "job", job_id)
        rows, cursor = progress.metrics_page(connection, job, wanted)
    return Page[EpochMetrics].model_validate({"items": rows, "next": cursor})


def list_checkpoints(service: Service, job_id: str) -> Page[Checkpoint]:
    with service.database.read() as connection:
        work.get(connection, "job", job_id)
        stored = progress.checkpoint(connection, job_id)
    return Page[Checkpoint].model_validate({"items": [stored] if stored else [], "next": None})
