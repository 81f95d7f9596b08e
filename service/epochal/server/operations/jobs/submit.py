"""From a posted spec to a queued job."""

from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from epochal.learning.planning.resolve import Parent, resolve
from epochal.learning.preparation.gathering import check_rows
from epochal.limits import Limits
from epochal.server.operations.aliases import check_alias_name
from epochal.server.operations.datasets import DatasetRef, find_dataset, load_dataset
from epochal.server.operations.jobs.manage import JOBS
from epochal.server.operations.models import find_model, load_model, spec_of
from epochal.server.operations.service import Service
from epochal.server.operations.uploads import reading_rows
from epochal.server.store import aliases, models, work
from epochal.server.store.idempotency import Submission
from epochal.specs.job import Fields, JobSpec
from epochal.specs.resources import Job


@dataclass(frozen=True)
class PlannedJob:
    """A resolved spec that is within the limits."""

    spec: JobSpec
    dataset: DatasetRef
    needs: set[str]
    """The stored datasets and models that the job reads."""

    def order(self, sweep_id: str | None = None) -> work.Order:
        spec = self.spec
        return work.Order(
            spec.model_dump(mode="json"),
            self.dataset.id,
            self.dataset.name,
            self.needs,
            name=spec.name,
            tags=spec.tags,
            sweep_id=sweep_id,
            priority=spec.priority,
            threads=spec.training.threads,
        )


def plan_job(connection: Connection, request: JobSpec, limits: Limits) -> PlannedJob:
    """Replace names by ids, fill in the defaults and check the limits."""
    named = {"dataset": request.dataset, **request.held_out}
    found = {field: find_dataset(connection, ref, field) for field, ref in named.items()}
    ids: Fields = {field: dataset.id for field, dataset in found.items()}
    parent = None
    if request.init_from:
        model = find_model(connection, request.init_from, "init_from")
        ids["init_from"] = model["id"]
        parent = Parent(spec_of(connection, model), model["inputs"])
    if request.alias:
        check_alias_name(request.alias, "alias")
        holder_id = aliases.holder_id(connection, request.alias)
        if holder_id and request.split_seed is None and not parent:
            # Another split would hold out mostly rows that the holder was trained on.
            ids["split_seed"] = spec_of(connection, models.get(connection, holder_id)).split_seed
    plan = resolve(request.model_copy(update=ids), found["dataset"].outline, parent)
    spec = plan.spec
    limits.check("max_epochs", max(it.training.epochs for it in spec.settings), "training.epochs")
    limits.check("max_threads", spec.training.threads, "training.threads")
    layers = "model.convolutions, " * bool(plan.spec.model.convolutions) + "model.hidden"
    limits.check("max_parameters", plan.parameters, f"Parameters of {layers} and model.ensemble")
    limits.check("max_job_memory_bytes", plan.memory_bytes, "Estimated memory, in bytes")
    for field, ref in spec.held_out.items():  # A parent may have passed some on.
        found[field] = found.get(field) or find_dataset(connection, ref, field)
    needs = {held for dataset in found.values() for held in dataset.needs}
    return PlannedJob(spec, found["dataset"], needs | {*filter(None, [spec.init_from])})


def check_job(service: Service, planned: PlannedJob) -> None:
    """Refuse now what only the rows can show, rather than fail later."""
    spec = planned.spec
    if not (spec.init_from or spec.held_out or spec.named_classes):
        return
    parent = load_model(service, spec.init_from) if spec.init_from else None
    with reading_rows:
        check_rows(spec, planned.dataset.outline, partial(load_dataset, service), parent)


def submit_job(service: Service, request: JobSpec, idempotency_key: str | None = None) -> Job:
    def order() -> work.Order:
        with service.database.read() as connection:
            planned = plan_job(connection, request, service.settings)
        check_job(service, planned)
        return planned.order()

    return JOBS.submit(service, Submission(idempotency_key, request), order)
