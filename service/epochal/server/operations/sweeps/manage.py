"""Reading, cancelling and deleting sweeps."""

from collections import Counter
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection

from epochal.errors import Conflict, NotFound
from epochal.learning.search.ranking import ranked, winner
from epochal.server.operations.jobs.manage import JOBS
from epochal.server.operations.service import Service
from epochal.server.operations.sweeps.advance import cancel_trials, read_trials
from epochal.server.operations.work import check_ended, check_stoppable, no_worker_warning
from epochal.server.store import models, sweeps
from epochal.server.store.sql import Row
from epochal.specs.job import Metric
from epochal.specs.queries import Paging
from epochal.specs.resources import ENDED, Page
from epochal.specs.sweep import Sweep, SweepSummary

PAUSED = "A trial is paused and keeps its place. Resume or cancel its job, for the sweep to end."


def get_sweep(service: Service, sweep_id: str) -> Sweep:
    with service.database.read() as connection:
        return Sweep(**_describe(connection, sweeps.get(connection, sweep_id)))


def list_sweeps(service: Service, paging: Paging) -> Page[SweepSummary]:
    with service.database.read() as connection:
        rows, cursor = sweeps.page(connection, paging)
        items = [SweepSummary(**_describe(connection, sweep)) for sweep in rows]
    return Page[SweepSummary](items=items, next=cursor)


def cancel_sweep(service: Service, sweep_id: str) -> None:
    """Returns once every trial has stopped. The sweep keeps its best model."""
    with service.database.write() as connection:
        check_stoppable(sweeps.get(connection, sweep_id, locked=True), "cancelled")
        cancel_trials(connection, sweep_id)
        sweeps.end(connection, sweep_id, "cancelled")
        stopping = sweeps.unfinished_jobs(connection, sweep_id)
    for job_id in stopping:
        with suppress(Conflict, NotFound):  # It has stopped meanwhile.
            JOBS.stop(service, job_id, "cancelled")


def delete_sweep(service: Service, sweep_id: str) -> None:
    """Delete an ended sweep, with its trials' jobs and models."""
    with service.database.write() as connection:
        check_ended(sweeps.get(connection, sweep_id))
        models.refuse_if_in_use(connection, sweeps.model_ids(connection, sweep_id))
        job_ids = [trial["job_id"] for trial in sweeps.trials_of(connection, sweep_id)]
    # A transaction for each, since a large sweep holds gigabytes and others need to write too.
    for job_id in filter(None, job_ids):
        with suppress(NotFound):
            JOBS.delete(service, job_id)
    with service.database.write() as connection:
        sweeps.delete(connection, sweep_id)


def _describe(connection: Connection, sweep: Row) -> dict[str, Any]:
    metric = sweep["spec"]["base"]["metric"]
    trials = ranked(read_trials(connection, sweep["id"]), metric)
    counts = Counter(trial.status for trial in trials)
    warnings = [*sweep["warnings"], *[PAUSED] * bool(counts["paused"])]
    if sweep["status"] == "running":
        warnings += no_worker_warning(connection, "sweep")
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
        "test_score": best and _test_score(connection, best.model_id, metric),
        "warnings": warnings,
        "trials": trials,
    }


def _test_score(connection: Connection, model_id: str | None, metric: Metric) -> float | None:
    with suppress(NotFound):  # The model has been deleted.
        if model_id and (figures := models.get(connection, model_id)["metrics"]["test"]):
            score: float | None = figures.get(metric)
            return score
    return None
