"""Scoring runs: the kind of work that predicts every row of a dataset."""

import time
from contextlib import suppress

from epochal.data.tables.reading.names import match_names
from epochal.errors import Conflict, Invalid, blaming
from epochal.server.operations.attempt import Attempt, SlotCache
from epochal.server.operations.datasets import DatasetRef, find_dataset
from epochal.server.operations.downloads import Download, open_download
from epochal.server.operations.models import find_model, load_model
from epochal.server.operations.service import Service
from epochal.server.operations.uploads import reading_rows
from epochal.server.operations.work import Kind
from epochal.server.serving.parts import predict_in_parts
from epochal.server.store import blobs, queue, work
from epochal.server.store.idempotency import Submission
from epochal.server.store.sql import Row
from epochal.specs.resources import ENDED
from epochal.specs.scoring import Scoring, ScoringSpec
from epochal.wording import first_warnings

SCORINGS = Kind("scoring", Scoring)


def submit_scoring(service: Service, request: ScoringSpec, idempotency_key: str | None) -> Scoring:
    def order() -> work.Order:
        with service.database.read() as connection:
            model = find_model(connection, request.model, "model")
            dataset = find_dataset(connection, request.dataset, "dataset")
        if request.coverage or request.explain:
            loaded = load_model(service, model["id"])
            loaded.check_coverage(request.coverage)
            loaded.check_explain(request.explain)
        keep = _columns_to_keep(service, request.keep, dataset, model)
        resolved = {"model": model["id"], "dataset": dataset.id, "keep": keep}
        spec = request.model_dump(mode="json") | resolved
        return work.Order(spec, dataset.id, dataset.name, dataset.needs | {model["id"]})

    return SCORINGS.submit(service, Submission(idempotency_key, request), order)


def _columns_to_keep(
    service: Service, asked: list[str] | None, dataset: DatasetRef, model: Row
) -> list[str]:
    """Refuses a dataset in which the model does not find its columns."""
    asked = asked and list(dict.fromkeys(asked))
    with suppress(Invalid):
        dataset.outline.offering(model["inputs"])
        own = dict.fromkeys(column.name for column in dataset.outline.info.columns)
        return list(own) if asked is None else match_names(asked, own)
    # The model may yet find them: by position, or in the encoding of its training file.
    with reading_rows:
        rows = dataset.load(service).as_sent()
        with blaming("dataset"):
            load_model(service, model["id"]).encoding.read(rows)
        with blaming("keep"):
            return rows.shown(asked).columns


def score(service: Service, attempt: Attempt, cache: SlotCache) -> bool:
    """Each part of the result is stored with the count of rows so far, so a run can resume."""
    # These load Polars, which a slot may never need.
    from epochal.server.serving import results
    from epochal.server.serving.csv_output import to_csv

    run = attempt.work
    started = time.monotonic() - run["seconds"]
    spec = ScoringSpec.model_validate(run["spec"])
    model, sent = load_model(service, spec.model), cache.load(spec.dataset).as_sent()
    inputs = model.encoding.read(sent)
    kept = sent.shown(spec.keep or [])
    del sent
    if not spec.explain:
        inputs = inputs._replace(quote=None)  # It holds every cell as it was written.
    total, rows = len(inputs.values), slice(0, run["rows"])
    warnings = first_warnings(inputs.warnings)

    predictions = predict_in_parts(
        model, inputs, rows.stop, kept.width, coverage=spec.coverage, explain=spec.explain
    )
    for prediction in predictions:
        if attempt.should_stop:
            return False
        rows = slice(rows.stop, rows.stop + len(prediction.predictions))
        frame = results.results_frame(prediction, kept[rows], spec.format)
        if spec.format == "csv":
            part = to_csv(results.with_short_times(frame), spec.verbatim, header=rows.start == 0)
        else:
            part = results.to_parquet(frame)
        with attempt.transaction() as connection:
            blobs.append_chunk(connection, run["id"], part)
            queue.record_progress(
                connection,
                run,
                fraction=rows.stop / total,
                seconds=time.monotonic() - started,
                warnings=warnings,
                rows=rows.stop,
            )

    joined = None
    if spec.format == "parquet":  # Parts of a CSV file join up as they are.
        with service.database.read() as connection:
            parts = blobs.get_chunks(connection, run["id"])
        joined = results.join_parquet(parts)
    with attempt.transaction() as connection:
        if joined:
            blobs.delete(connection, [run["id"]])
            blobs.put(connection, run["id"], joined)
        queue.settle(connection, run["id"], "succeeded", seconds=time.monotonic() - started)
    return True


def open_result(service: Service, scoring_id: str) -> tuple[str, Download]:
    """The file, after its format."""
    with service.database.read() as connection:
        run = work.get(connection, "scoring", scoring_id)
        if run["status"] != "succeeded":
            remedy = "Submit it again." if run["status"] in ENDED else "Wait for it with ?wait=60."
            raise Conflict(f"{scoring_id} is {run['status']}, so it has no result. {remedy}")
        return run["spec"]["format"], open_download(service, connection, scoring_id)
