"""Submitting and reading scoring runs: jobs of their own kind, whose `epoch` counts rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection

from epochal.data.builtin import BUILTIN
from epochal.data.tables.reading.names import match_names
from epochal.errors import Conflict, Invalid, Outage
from epochal.server.operations.datasets import find_dataset
from epochal.server.operations.jobs import seconds_left, warnings_of
from epochal.server.operations.models import find_model
from epochal.server.operations.service import Service
from epochal.server.operations.submit import check_queue_length, queue_once
from epochal.server.operations.waiting import wait_for
from epochal.server.store import blobs, jobs
from epochal.server.store.idempotency import Submission
from epochal.server.store.sql import Row
from epochal.specs.dataset import DatasetInfo
from epochal.specs.queries import JobFilter
from epochal.specs.resources import ENDED, Page
from epochal.specs.scoring import Scoring, ScoringFilter, ScoringSpec


class Result(NamedTuple):
    format: str
    size: int
    chunks: Iterator[bytes]


def submit_scoring(service: Service, request: ScoringSpec, idempotency_key: str | None) -> Scoring:
    submission = Submission(idempotency_key, request)
    with service.database.write() as connection:
        job = queue_once(
            connection, submission, "scoring", lambda: _enqueue(connection, request, service)
        )
        scoring = _describe(connection, [job])[0]
    service.waker.wake()
    return scoring


def _enqueue(connection: Connection, request: ScoringSpec, service: Service) -> Row:
    model = find_model(connection, request.model, "model")
    dataset = find_dataset(connection, request.dataset, "dataset")
    dataset.outline.check_offers(model["inputs"], "dataset")
    keep = _columns_to_keep(request.keep, dataset.outline.info)
    spec = request.model_copy(update={"model": model["id"], "dataset": dataset.id, "keep": keep})
    check_queue_length(connection, service.settings)
    return jobs.add(
        connection,
        "scoring",
        needs={spec.model, spec.dataset}.difference(BUILTIN),
        spec=spec.model_dump(mode="json"),
        dataset_id=dataset.id,
        dataset_name=dataset.name,
        priority=0,
        threads=1,
    )


def _columns_to_keep(asked: list[str] | None, info: DatasetInfo) -> list[str]:
    if asked is None:
        return [column.name for column in info.columns]
    return _match(list(dict.fromkeys(asked)), info, "keep")


def _match(names: list[str], info: DatasetInfo, field: str) -> list[str]:
    given = dict.fromkeys(column.name for column in info.columns)
    try:
        return match_names(names, given, where="the dataset")
    except Invalid as error:
        raise Invalid(str(error), field) from None


def get_scoring(service: Service, scoring_id: str, wait: float = 0) -> Scoring:
    def read() -> Scoring:
        with service.database.read() as connection:
            return _describe(connection, [jobs.get(connection, scoring_id, "scoring")])[0]

    return wait_for(service.job_watch, scoring_id, wait, read, lambda run: run.status in ENDED)


def list_scorings(service: Service, wanted: ScoringFilter) -> Page[Scoring]:
    with service.database.read() as connection:
        rows, cursor = jobs.page(connection, JobFilter(**wanted.model_dump()), "scoring")
        return Page[Scoring](items=_describe(connection, rows), next=cursor)


def open_result(service: Service, scoring_id: str) -> Result:
    with service.database.read() as connection:
        job = jobs.get(connection, scoring_id, "scoring")
        if job["status"] != "succeeded":
            remedy = "Submit it again." if job["status"] in ENDED else "Wait for it with ?wait=60."
            raise Conflict(f"{scoring_id} is {job['status']}, so it has no result. {remedy}")
        count, size = blobs.measure(connection, scoring_id)
    return Result(job["spec"]["format"], size, _read_chunks(service, scoring_id, count))


def _read_chunks(service: Service, scoring_id: str, count: int) -> Iterator[bytes]:
    """After a deletion or in an outage these end early, short of the size that was announced."""
    with suppress(Outage):
        for number in range(count):
            with service.database.read() as connection:  # A slow download holds no connection.
                chunk = blobs.get_chunk(connection, scoring_id, number)
            if chunk is None:
                return
            yield chunk


def _describe(connection: Connection, rows: Sequence[Row]) -> list[Scoring]:
    described = []
    for job, warnings in zip(rows, warnings_of(connection, rows), strict=True):
        progress = {**job, "rows": job["epoch"], "seconds_left": seconds_left(job)}
        shown = {"progress": progress, "warnings": warnings}
        described.append(Scoring.model_validate({**job, **shown}))
    return described
