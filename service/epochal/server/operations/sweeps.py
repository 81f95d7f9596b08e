"""Reading, cancelling and deleting sweeps."""

from collections import Counter
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection

from epochal.errors import Conflict, NotFound
from epochal.learning.search.ranking import ranked, winner
from epochal.server.operations.control import stop_job
from epochal.server.operations.jobs import delete_job
from epochal.server.operations.service import Service
from epochal.server.operations.sweeps_progress import cancel_trials, read_trials
from epochal.server.operations.waiting import wait_for
from epochal.server.store import models, sweeps, workers
from epochal.server.store.sql import Row
from epochal.specs.queries import Paging
from epochal.specs.resources import ENDED, Page
from epochal.specs.sweep import Sweep, SweepSummary

NO_WORKER = "No worker is alive, so this sweep is waiting. Start one with `epochal worker`."
PAUSED = "A trial is paused and keeps its place. Resume or cancel its job, for the sweep to end."


def get_sweep(service: Service, sweep_id: str, wait: float = 0) -> Sweep:
    def read() -> Sweep:
        with service.database.read() as connection:
            return Sweep(**_describe(connection, sweeps.get(connection, sweep_id)))

    return wait_for(service.sweep_watch, sweep_id, wait, read, lambda sweep: sweep.status in ENDED)


def list_sweeps(service: Service, paging: Paging) -> Page[SweepSummary]:
    with service.database.read() as connection:
        rows, cursor = sweeps.page(connection, paging)
        items = [SweepSummary(**_describe(connection, sweep)) for sweep in rows]
    return Page[SweepSummary](items=items, next=cursor)


def cancel_sweep(service: Service, sweep_id: str) -> None:
    """Returns once every trial has stopped. The sweep keeps its best model."""
    with service.database.write() as connection:
        status = sweeps.get(connection, sweep_id, locked=True)["status"]
        if status in ENDED:
            raise Conflict(f"{sweep_id} is already {status}, so it cannot be cancelled.")
        cancel_trials(connection, sweep_id)
        sweeps.end(connection, sweep_id, "cancelled")
        stopping = sweeps.unfinished_jobs(connection, sweep_id)
    for job_id in stopping:
        with suppress(Conflict, NotFound):  # It has stopped meanwhile.
            stop_job(service, job_id, "cancelled")


def delete_sweep(service: Service, sweep_id: str) -> None:
    """Delete an ended sweep, with its trials' jobs and models."""
    with service.database.write() as connection:
        if sweeps.get(connection, sweep_id)["status"] not in ENDED:
            raise Conflict(f"{sweep_id} is running. Cancel it, or wait for it to end.")
        models.refuse_if_in_use(connection, sweeps.model_ids(connection, sweep_id))
        job_ids = [trial["job_id"] for trial in sweeps.trials_of(connection, sweep_id)]
    # A transaction for each, since a large sweep holds gigabytes and others need to write too.
    for job_id in filter(None, job_ids):
        with suppress(NotFound):
            delete_job(service, job_id)
    with service.database.write() as connection:
        sweeps.delete(connection, sweep_id)


def _describe(connection: Connection, sweep: Row) -> dict[str, Any]:
    metric = sweep["spec"]["base"]["metric"]
    trials = ranked(read_trials(connection, sweep["id"]), metric)
    counts = Counter(trial.status for trial in trials)
    warnings = [*sweep["warnings"], *[PAUSED] * bool(counts["paused"])]
    if sweep["status"] == "running" and not workers.live_slots(connection):
        warnings.append(NO_WORKER)
    best = winner(trials, metric)
    return {
        **sweep,
        "metric": metric,
        "progress": {
            "trials": sweep["spec"]["trials"],
            "ended": counts["pruned"] + sum(counts[status] for status in ENDED),
            "pruned": counts["pruned"],
            "failed": counts["failed"],
        },
        "best_job_id": best and best.job_id,
        "best_model_id": best and best.model_id,
        "best_score": best and best.score,
        "warnings": warnings,
        "trials": trials,
    }
