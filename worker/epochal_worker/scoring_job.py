"""Runs a scoring job. Each part of the result is stored with its progress, so it can resume."""

import time
from collections.abc import Callable

from epochal.data.dataset import Dataset
from epochal.data.protocols import Inputs
from epochal.model.trained import Model
from epochal.server.operations.service import Service
from epochal.server.store import blobs, models, queue
from epochal.specs.scoring import ScoringSpec
from epochal_worker.lease import Lease

# A part is a fraction of a second's work, and a few megabytes.
PART_ROWS = 20_000
PART_CELLS = 500_000
PART_MULTIPLICATIONS = 10**10
MAX_WARNINGS = 30


def score(service: Service, lease: Lease, load: Callable[[str], Dataset]) -> bool:
    # These load Polars, which a slot may never need.
    from epochal.server.serving import results
    from epochal.server.serving.csv_output import to_csv

    job = lease.job
    started = time.monotonic() - job["seconds"]
    spec = ScoringSpec.model_validate(job["spec"])
    with service.database.read() as connection:
        model = Model.from_bytes(models.content(connection, spec.model))
    dataset = load(spec.dataset)
    inputs = model.encoding.read(dataset)
    kept = dataset.shown(spec.keep or [])
    total, step = dataset.info.rows, _part_rows(model, kept.width)
    warnings = _first_warnings(inputs.warnings)

    for start in range(job["epoch"], total, step):
        if lease.should_stop:
            return False
        rows = slice(start, min(start + step, total))
        prediction = model.answer(Inputs(inputs.values[rows], []))
        frame = results.results_frame(prediction, kept[rows])
        if spec.format == "csv":
            part = to_csv(results.with_short_times(frame), spec.verbatim, header=start == 0)
        else:
            part = results.to_parquet(frame)
        with lease.transaction() as connection:
            blobs.append_chunk(connection, job["id"], part)
            progress = {"epoch": rows.stop, "fraction": rows.stop / total, "warnings": warnings}
            seconds = time.monotonic() - started
            queue.update(connection, job["id"], seconds=seconds, crashes=0, **progress)

    joined = None
    if spec.format == "parquet":  # Parts of a CSV file join up as they are.
        with service.database.read() as connection:
            parts = blobs.get_chunks(connection, job["id"])
        joined = results.join_parquet(parts)
    with lease.transaction() as connection:
        if joined:
            blobs.delete(connection, [job["id"]])
            blobs.put(connection, job["id"], joined)
        queue.settle(connection, job["id"], "succeeded", seconds=time.monotonic() - started)
    return True


def _part_rows(model: Model, kept_columns: int) -> int:
    by_size = PART_CELLS // (kept_columns + model.decoding.width)
    by_work = PART_MULTIPLICATIONS // model.network.parameters.size
    return max(1, min(PART_ROWS, by_size, by_work))


def _first_warnings(warnings: list[str]) -> list[str]:
    if len(warnings) <= MAX_WARNINGS:
        return warnings
    return [*warnings[:MAX_WARNINGS], "Other columns have warnings too."]
