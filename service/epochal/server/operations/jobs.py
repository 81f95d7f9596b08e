"""Reading and deleting jobs."""

from collections.abc import Sequence

from sqlalchemy import Connection

from epochal.errors import Conflict
from epochal.server.operations.service import Service
from epochal.server.operations.waiting import wait_for
from epochal.server.store import jobs, models, progress, sweeps, workers
from epochal.server.store.sql import Row
from epochal.specs.queries import JobFilter, MetricsQuery
from epochal.specs.resources import ENDED, Checkpoint, EpochMetrics, Job, Page

NO_WORKER = "No worker is alive, so this job is waiting. Start one with `epochal worker`."


def seconds_left(job: Row) -> float | None:
    """The time that the rest takes at the pace so far. Early stopping can only shorten it."""
    if job["status"] != "running" or not job["fraction"]:
        return None
    left: float = job["seconds"] * (1 - job["fraction"]) / job["fraction"]
    if limit := job["spec"].get("max_seconds"):
        left = min(left, max(0, limit - job["seconds"]))
    return round(left, 1)


def warnings_of(connection: Connection, rows: Sequence[Row]) -> list[list[str]]:
    """Each job's stored warnings, and whether it waits for a worker that isn't there."""
    queued = [job["status"] == "queued" for job in rows]
    stranded = any(queued) and not workers.live_slots(connection)
    return [
        [*job["warnings"], NO_WORKER] if waits and stranded else job["warnings"]
        for job, waits in zip(rows, queued, strict=True)
    ]


def describe(connection: Connection, rows: Sequence[Row]) -> list[Job]:
    described = []
    for job, warnings in zip(rows, warnings_of(connection, rows), strict=True):
        columns = dict(job)
        pace = {"epochs": job["spec"]["training"]["epochs"], "seconds_left": seconds_left(job)}
        shown = {"progress": columns | pace, "warnings": warnings}
        described.append(Job.model_validate(columns | shown))
    return described


def get_job(service: Service, job_id: str, wait: float = 0) -> Job:
    def read() -> Job:
        with service.database.read() as connection:
            return describe(connection, [jobs.get(connection, job_id)])[0]

    return wait_for(service.job_watch, job_id, wait, read, lambda job: job.status in ENDED)


def list_jobs(service: Service, wanted: JobFilter) -> Page[Job]:
    with service.database.read() as connection:
        rows, cursor = jobs.page(connection, wanted)
        return Page[Job](items=describe(connection, rows), next=cursor)


def list_metrics(service: Service, job_id: str, wanted: MetricsQuery) -> Page[EpochMetrics]:
    with service.database.read() as connection:
        rows, cursor = progress.metrics_page(connection, jobs.get(connection, job_id), wanted)
    return Page[EpochMetrics].model_validate({"items": rows, "next": cursor})


def list_checkpoints(service: Service, job_id: str) -> Page[Checkpoint]:
    with service.database.read() as connection:
        jobs.get(connection, job_id)
        stored = progress.checkpoint(connection, job_id)
    return Page[Checkpoint].model_validate({"items": [stored] if stored else [], "next": None})


def delete_job(service: Service, job_id: str, kind: jobs.Kind = "job") -> None:
    """Delete an ended job and all that it stored, its models too."""
    with service.database.write() as connection:
        job = jobs.get(connection, job_id, kind)
        if job["status"] not in ENDED:
            raise Conflict(f"{job_id} is {job['status']}. Cancel it, or wait for it to end.")
        if job["sweep_id"]:
            sweeps.detach_job(connection, job)
        models.delete(connection, models.of_job(connection, job_id))
        jobs.delete(connection, job_id)
