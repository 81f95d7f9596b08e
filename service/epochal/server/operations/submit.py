"""From a posted spec to a queued job."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from epochal.data.builtin import BUILTIN
from epochal.errors import Busy
from epochal.learning.planning.resolve import Parent, resolve
from epochal.limits import Limits
from epochal.server.operations.aliases import check_alias_name
from epochal.server.operations.datasets import DatasetRef, find_dataset
from epochal.server.operations.jobs import describe
from epochal.server.operations.models import find_model
from epochal.server.operations.service import Service
from epochal.server.store import jobs
from epochal.server.store.idempotency import Submission
from epochal.server.store.sql import Row
from epochal.specs.job import JobSpec
from epochal.specs.resources import Job


@dataclass(frozen=True)
class Plan:
    """A resolved spec that is within the limits."""

    spec: JobSpec
    dataset: DatasetRef

    @property
    def needs(self) -> set[str]:
        """The stored datasets and models that the job reads."""
        spec = self.spec
        refs = (spec.dataset, spec.validation_dataset, spec.test_dataset, spec.init_from)
        return {ref for ref in refs if ref and ref not in BUILTIN}


def plan_job(connection: Connection, request: JobSpec, limits: Limits) -> Plan:
    """Replace names by ids, fill in the defaults and check the limits."""
    named = {"dataset": request.dataset, **request.held_out}
    found = {field: find_dataset(connection, ref, field) for field, ref in named.items()}
    ids, parent = {field: dataset.id for field, dataset in found.items()}, None
    if request.init_from:
        model = find_model(connection, request.init_from, "init_from")
        ids["init_from"] = model["id"]
        parent_spec = JobSpec.model_validate(jobs.get(connection, model["job_id"])["spec"])
        parent = Parent(parent_spec, model["inputs"])
    if request.alias:
        check_alias_name(request.alias, "alias")
    outlines = {dataset.id: dataset.outline for dataset in found.values()}
    plan = resolve(request.model_copy(update=ids), outlines, parent)
    spec = plan.spec
    limits.check("max_epochs", spec.training.epochs, "training.epochs")
    limits.check("max_threads", spec.training.threads, "training.threads")
    limits.check("max_parameters", plan.parameters, "Parameters of model.hidden and model.ensemble")
    limits.check("max_job_memory_bytes", plan.memory_bytes, "Estimated memory, in bytes")
    return Plan(spec, found["dataset"])


def check_queue_length(connection: Connection, limits: Limits) -> None:
    limits.check("max_queued_jobs", jobs.count(connection, "queued") + 1, "Queued jobs", Busy)


def enqueue(connection: Connection, plan: Plan, sweep_id: str | None = None) -> Row:
    spec = plan.spec
    return jobs.add(
        connection,
        "job",
        needs=plan.needs,
        tag_names=spec.tags,
        name=spec.name,
        spec=spec.model_dump(mode="json"),
        dataset_id=plan.dataset.id,
        dataset_name=plan.dataset.name,
        sweep_id=sweep_id,
        priority=spec.priority,
        threads=spec.training.threads,
    )


def queue_once(
    connection: Connection, submission: Submission, kind: jobs.Kind, add: Callable[[], Row]
) -> Row:
    """The job that `add` queues, or the one that this submission has queued before."""
    if job_id := submission.earlier(connection):
        return jobs.get(connection, job_id, kind)
    job = add()
    submission.remember(connection, job["id"])
    return job


def submit_job(service: Service, request: JobSpec, idempotency_key: str | None = None) -> Job:
    def add() -> Row:
        plan = plan_job(connection, request, service.settings)
        check_queue_length(connection, service.settings)
        return enqueue(connection, plan)

    with service.database.write() as connection:
        job = queue_once(connection, Submission(idempotency_key, request), "job", add)
        reply = describe(connection, [job])[0]
    service.waker.wake()
    return reply
