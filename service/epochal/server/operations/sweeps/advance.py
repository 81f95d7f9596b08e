"""Moves sweeps on: queues their next trials, and ends them. Any process may, at any time.

A sweep's row is locked for each change, and its trials are numbered, so none is added twice.
Optuna is imported only where a trial is sampled, and never runs inside a transaction.
"""

from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection

from epochal.errors import Invalid, NotFound, Outage
from epochal.learning.search.ranking import winner
from epochal.learning.search.sampling import propose
from epochal.learning.search.space import with_params
from epochal.server.logs import log
from epochal.server.operations.jobs.submit import plan_job
from epochal.server.operations.service import Service
from epochal.server.store import queue, sweeps, work, workers
from epochal.server.store.sql import Row
from epochal.specs.resources import ENDED
from epochal.specs.sweep import Params, SweepSpec, Trial

# Refused specs take no slot, so a run of them could keep one caller for long.
MOST_STEPS = 100


class _Needs(NamedTuple):
    """What a sweep is waiting for. At most one is true."""

    trial: bool = False
    stop: bool = False
    end: bool = False


def advance_sweep(service: Service, sweep_id: str) -> None:
    try:
        for _ in range(MOST_STEPS):
            if not _step(service, sweep_id):
                return
    except NotFound:
        return  # It has been cancelled and deleted.
    except Outage:
        raise
    except Exception as error:
        # Else the sweep would meet the same fault every second, and show `running` for ever.
        log.exception("sweep raised", sweep_id=sweep_id)
        fault = f"Epochal met a fault of its own ({type(error).__name__}). The log has more."
        with suppress(NotFound), service.database.write() as connection:
            if sweeps.get(connection, sweep_id, locked=True)["status"] == "running":
                cancel_trials(connection, sweep_id)
                sweeps.end(connection, sweep_id, "failed", error=fault)


def read_trials(connection: Connection, sweep_id: str) -> list[Trial]:
    return [Trial.model_validate(dict(row)) for row in sweeps.trials_of(connection, sweep_id)]


def cancel_trials(connection: Connection, sweep_id: str) -> None:
    for job_id in sweeps.unfinished_jobs(connection, sweep_id):
        job = work.get(connection, "job", job_id, locked=True)
        if job["status"] not in ENDED:
            queue.request_stop(connection, job, "cancelled")


def _step(service: Service, sweep_id: str) -> bool:
    """Make one change, and return whether another may be due."""
    with service.database.read() as connection:
        sweep = sweeps.get(connection, sweep_id)
        spec = SweepSpec.model_validate(sweep["spec"])
        needs = _needs(connection, sweep, spec)
        if not any(needs):
            return False
        earlier = read_trials(connection, sweep_id)
        usual = None
        if not earlier:
            with suppress(Invalid):  # This process may have lower limits than the API had.
                usual = plan_job(connection, spec.base, service.settings).spec
    params: Params = {}
    if needs.trial:
        params = propose(spec, earlier, usual)
    with service.database.write() as connection:
        sweep = sweeps.get(connection, sweep_id, locked=True)
        if needs != _needs(connection, sweep, spec):
            return True
        if needs.end:
            _end(connection, sweep, spec)
        elif needs.stop:
            cancel_trials(connection, sweep_id)
            return not sweeps.unfinished_jobs(connection, sweep_id)
        elif sweeps.count_trials(connection, sweep_id) == len(earlier):
            _add_trial(service, connection, sweep_id, spec, len(earlier) + 1, params)
    if needs.trial:
        service.waker.wake()
    return True


def _needs(connection: Connection, sweep: Row, spec: SweepSpec) -> _Needs:
    if sweep["status"] != "running":
        return _Needs()
    unfinished = len(sweeps.unfinished_jobs(connection, sweep["id"]))
    if _is_late(connection, sweep, spec):
        return _Needs(stop=unfinished > 0, end=not unfinished)
    if sweeps.count_trials(connection, sweep["id"]) == spec.trials:
        return _Needs(end=not unfinished)
    # No more than can run, so that each new trial queues behind the jobs that are waiting.
    slots = max(1, workers.live_slots(connection))
    return _Needs(trial=unfinished < min(slots, spec.parallel or slots))


def _is_late(connection: Connection, sweep: Row, spec: SweepSpec) -> bool:
    budget = spec.max_seconds
    return budget is not None and sweeps.seconds_running(connection, sweep["id"]) >= budget


def _add_trial(
    service: Service,
    connection: Connection,
    sweep_id: str,
    spec: SweepSpec,
    number: int,
    params: Params,
) -> None:
    name = spec.base.name or f"{spec.name or 'Sweep':.180}, trial {number}"
    try:
        request = with_params(spec.base, params | {"name": name})
        plan = plan_job(connection, request, service.settings)
    except Invalid as error:
        outcome = {"status": "failed", "error": str(error)}
    else:
        outcome = {"job_id": work.add(connection, "job", plan.order(sweep_id))}
    sweeps.add_trial(connection, sweep_id, number, params=params, **outcome)


def _end(connection: Connection, sweep: Row, spec: SweepSpec) -> None:
    trials, warnings = read_trials(connection, sweep["id"]), sweep["warnings"]
    done = sum(trial.status != "cancelled" for trial in trials)
    cause = "They were cancelled, or no rows could be spared for validation."
    if _is_late(connection, sweep, spec) and done != spec.trials:
        stopped = (
            f"Stopped by max_seconds ({spec.max_seconds:g}) after {done} of {spec.trials} trials."
        )
        warnings, cause = [*warnings, stopped], "Raise max_seconds."
    if winner(trials, spec.base.metric):
        sweeps.end(connection, sweep["id"], "succeeded", warnings=warnings)
    else:
        causes = (f"Trial {trial.number} failed: {trial.error}" for trial in trials if trial.error)
        error = f"No trial ended with a validation score. {next(causes, cause)}"
        sweeps.end(connection, sweep["id"], "failed", warnings=warnings, error=error)
