"""From a posted sweep spec to a running sweep."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection

from epochal.errors import Invalid, Outage
from epochal.learning.planning.checks import can_be_judged
from epochal.learning.planning.defaults.held_out import SMALL_VALIDATION
from epochal.learning.planning.defaults.searches import (
    DEFAULT_TRIALS,
    WITHOUT_FOLDS,
    beside_the_default,
    default_space,
    luck_warnings,
)
from epochal.learning.search.sampling import random_draws
from epochal.learning.search.space import SHARED, check_space, grid_points, varied, with_params
from epochal.limits import Limits
from epochal.server.operations.jobs.submit import PlannedJob, check_job, plan_job
from epochal.server.operations.service import Service
from epochal.server.operations.sweeps.advance import advance_sweep
from epochal.server.operations.sweeps.manage import get_sweep
from epochal.server.operations.work import check_queue_length
from epochal.server.store import sweeps
from epochal.server.store.idempotency import Submission
from epochal.specs.job import JobSpec
from epochal.specs.sweep import Space, Sweep, SweepSpec

PROBES = 50


def submit_sweep(service: Service, request: SweepSpec, idempotency_key: str | None = None) -> Sweep:
    submission = Submission(idempotency_key, request)
    with service.database.read() as connection:
        earlier = submission.earlier(connection)
    sweep_id = earlier or _add(service, request, submission)
    with suppress(Outage):  # The sweep is stored, so a reconciler will start it.
        advance_sweep(service, sweep_id)
    return get_sweep(service, sweep_id)


def _add(service: Service, request: SweepSpec, submission: Submission) -> str:
    limits = service.settings
    with service.database.read() as connection:  # Too slow for a transaction.
        base, plan = _plan_base(connection, request, limits)
        spec, warnings = _resolve(request, base, plan, limits)
        _check_some_trial_is_valid(connection, spec, limits)
    with _within_base():
        check_job(service, plan)
    stored = spec.model_dump(mode="json")
    stored["base"] = spec.base.model_dump(mode="json", exclude_unset=True)
    columns = {"name": spec.name, "dataset_name": plan.dataset.name, "spec": stored}

    def add() -> str:
        check_queue_length(connection, limits)
        return sweeps.add(connection, plan.needs, warnings=warnings, **columns)

    with service.database.write() as connection:
        return submission.once(connection, add)


def _plan_base(
    connection: Connection, request: SweepSpec, limits: Limits
) -> tuple[JobSpec, PlannedJob]:
    """Fix what trials must share. The rest stays open, for defaults to follow a trial's values."""
    base = request.base
    if base.alias:
        raise Invalid(
            "trials can't take an alias. When the sweep ends, PUT its best_model_id to "
            "/v1/aliases, or post the best job's spec with this alias to contest it.",
            "base.alias",
        )
    with _within_base():
        is_open = "folds" not in base.model_fields_set and not base.init_from
        if is_open and varied(request.space or {}) & WITHOUT_FOLDS:
            base = with_params(base, {"folds": 0})
        plan = plan_job(connection, base, limits)
        if not can_be_judged(plan.spec, plan.dataset.outline):
            if "validation" in base.model_fields_set or base.init_from:
                raise Invalid("validation rows choose the winner. Hold some out.", "validation")
            base = with_params(base, {"validation": SMALL_VALIDATION})
            plan = plan_job(connection, base, limits)
    shared = {
        name: value for name in SHARED if (value := getattr(plan.spec, name)) not in (None, [])
    }
    return with_params(base, shared), plan


@contextmanager
def _within_base() -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        field = f"base.{error.field}" if error.field else "base"
        raise Invalid(str(error).removeprefix(f"{error.field}: "), field) from None


def _resolve(
    request: SweepSpec, base: JobSpec, plan: PlannedJob, limits: Limits
) -> tuple[SweepSpec, list[str]]:
    if request.sampler == "grid" and not request.space:
        raise Invalid("a grid has no default space. List each field's `choices`.", "space")
    space: Space = request.space or default_space(base, plan.spec, plan.dataset.outline.traits)
    is_open = not (request.space or base.init_from or "portfolio" in base.model_fields_set)
    if is_open and plan.spec.portfolio:
        base = with_params(base, {"portfolio": beside_the_default(plan.spec, space)})
    space, trials = check_space(space, base), request.trials or DEFAULT_TRIALS
    warnings = luck_warnings(request.base, plan.spec, plan.dataset.outline)
    if request.sampler == "grid":
        size = math.prod(map(len, grid_points(space, limits.max_trials).values()))
        limits.check("max_trials", size, "Points in the grid of space, at least")
        if request.trials and request.trials > size:
            warnings.append(f"The grid has only {size} points, so there are {size} trials.")
        trials = min(size, request.trials or size)
    limits.check("max_trials", trials, "trials")
    return request.model_copy(update={"base": base, "space": space, "trials": trials}), warnings


def _check_some_trial_is_valid(connection: Connection, spec: SweepSpec, limits: Limits) -> None:
    """Values that are each valid may not fit the base, the dataset or the limits."""
    assert spec.space
    for params in itertools.islice(random_draws(spec.space, spec.seed), PROBES):
        try:
            plan_job(connection, with_params(spec.base, params), limits)
            return
        except Invalid as error:
            refusal = error
    field = f"space.{refusal.field}" if refusal.field in spec.space else "space"
    raise Invalid(f"none of {PROBES} draws gave a valid job. The last: {refusal}", field)
