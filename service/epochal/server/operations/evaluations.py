"""Evaluations: the kind of work that scores stored models on a dataset, and looks for drift."""

import time

import msgspec
import numpy as np
from pydantic_core import to_jsonable_python

from epochal.data.dataset import Outline
from epochal.data.tables.reading.names import loosely
from epochal.errors import Invalid, NotFound, blaming
from epochal.learning.evaluation.appraisal import Entrant, appraise, read_for
from epochal.learning.evaluation.summary import Summary, summarize
from epochal.learning.labelled import Labelled
from epochal.server.operations.attempt import Attempt, SlotCache
from epochal.server.operations.datasets import find_dataset, load_dataset
from epochal.server.operations.lineage import learned_by
from epochal.server.operations.models import find_model, load_model, spec_of
from epochal.server.operations.service import Service
from epochal.server.operations.uploads import reading_rows
from epochal.server.operations.work import Kind
from epochal.server.store import models, queue, work
from epochal.server.store.idempotency import Submission
from epochal.server.store.sql import Row
from epochal.specs.evaluation import Evaluation, EvaluationSpec
from epochal.specs.job import JobSpec

EVALUATIONS = Kind("evaluation", Evaluation, derived=lambda row: row["findings"])


def submit_evaluation(
    service: Service, request: EvaluationSpec, idempotency_key: str | None
) -> Evaluation:
    def order() -> work.Order:
        refs = request.model_dump(exclude={"dataset"}, exclude_none=True)
        with service.database.read() as connection:
            found = {field: find_model(connection, ref, field) for field, ref in refs.items()}
            dataset = find_dataset(connection, request.dataset, "dataset")
            specs = {field: spec_of(connection, model) for field, model in found.items()}
        if request.against:
            _check_alike(specs["model"], specs["against"])
        for field, model in found.items():
            if not _plainly_fits(dataset.outline, model, specs[field]):  # It may yet be readable.
                with reading_rows, blaming("dataset" if field == "model" else field):
                    read_for(load_model(service, model["id"]), dataset.load(service))
        ids = {field: model["id"] for field, model in found.items()}
        spec = ids | {"dataset": dataset.id}
        return work.Order(spec, dataset.id, dataset.name, dataset.needs | {*ids.values()})

    return EVALUATIONS.submit(service, Submission(idempotency_key, request), order)


def _check_alike(own: JobSpec, other: JobSpec) -> None:
    if own.task != other.task:
        raise Invalid(f"it is for {other.task}, and the model for {own.task}.", "against")
    if loosely(own.target) != loosely(other.target):
        raise Invalid(f"it predicts {other.target!r}, and the model {own.target!r}.", "against")


def _plainly_fits(outline: Outline, model: Row, spec: JobSpec) -> bool:
    """Whether the dataset has the model's columns, with numbers and dates where it needs them."""
    try:
        outline.offering(model["inputs"])
    except Invalid:
        return False
    found = {  # A model may refuse the cells that the upload took as missing, such as inf.
        loosely(column.name): None if column.notation.faults else column.type
        for column in outline.info.columns
    }
    needed = [(column["name"], column["type"]) for column in model["inputs"].get("columns", [])]
    needed += [(spec.target, "number")] * (spec.task == "regression")
    return all(
        found.get(loosely(name), kind) == kind
        for name, kind in needed
        if kind in ("number", "date")
    )


def run_evaluation(service: Service, attempt: Attempt, cache: SlotCache) -> bool:
    """It is one pass over the rows, so an attempt that is cut short starts again."""
    started, spec = time.monotonic(), EvaluationSpec.model_validate(attempt.work["spec"])
    entrants = [_entrant(service, ref) for ref in (spec.model, spec.against) if ref]
    summary = _summary(service, entrants[0])
    dataset = cache.load(spec.dataset)
    if attempt.should_stop:
        return False
    findings = to_jsonable_python(appraise(dataset, entrants, summary)._asdict())
    with attempt.transaction() as connection:
        queue.record_progress(
            connection,
            attempt.work,
            fraction=1,
            seconds=time.monotonic() - started,
            warnings=findings.pop("warnings"),
            findings=findings,
        )
        queue.settle(connection, attempt.work["id"], "succeeded")
    return True


def _entrant(service: Service, model_id: str) -> Entrant:
    with service.database.read() as connection:
        spec = spec_of(connection, models.get(connection, model_id))
    return Entrant(model_id, load_model(service, model_id), spec, learned_by(service, model_id))


def _summary(service: Service, entrant: Entrant) -> Summary | None:
    """Only a job's final model is stored with one. For the others, their dataset stands in."""
    with service.database.read() as connection:
        if stored := models.summary(connection, entrant.id):
            return msgspec.convert(stored, Summary)
    encoding = entrant.model.encoding
    try:
        dataset, _ = load_dataset(service, entrant.spec.dataset).read_as(encoding.schema)
    except (Invalid, NotFound):
        return None
    everything = np.arange(dataset.info.rows)
    return summarize(encoding, Labelled(dataset, everything, everything, None), entrant.spec)
