"""Jobs as a kind of work, and what only they have: metrics, checkpoints and models."""

from typing import Any

from sqlalchemy import Connection

from epochal.errors import Conflict
from epochal.server.operations.models import get_model
from epochal.server.operations.service import Service
from epochal.server.operations.work import Kind
from epochal.server.store import holds, models, progress, sweeps, work
from epochal.server.store.sql import Row
from epochal.specs.queries import MetricsQuery
from epochal.specs.resources import ENDED, Checkpoint, EpochMetrics, Job, Page, StoredModel


def _discard(connection: Connection, job: Row) -> None:
    if job["sweep_id"]:
        sweeps.detach_job(connection, job)
    models.delete(connection, models.of_job(connection, job["id"]))


def _derived(job: Row) -> dict[str, Any]:
    so_far = {} if job["score"] is None else {"validation": job["score"]}
    return {"epochs": job["spec"]["training"]["epochs"], "scores": job["scores"] or so_far}


JOBS = Kind("job", Job, _derived, _discard)


def keep_best(service: Service, job_id: str) -> StoredModel:
    """The job holds the model until it ends, and after that it drops none."""
    with service.database.write() as connection:
        job = work.get(connection, "job", job_id, locked=True)
        if not (model_id := job["model_id"]):
            raise Conflict(f"{job_id} is {job['status']}, and has no model.")
        if job["status"] not in ENDED and model_id not in holds.of(connection, job_id):
            holds.add(connection, job_id, [model_id])
    return get_model(service, model_id)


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
