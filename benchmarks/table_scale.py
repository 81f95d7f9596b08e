"""CPU time and peak memory of a default job on large tables, each in a fresh process.

python -m benchmarks.table_scale [ROWS ...]
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.service import print_table
from benchmarks.table_sets import upload
from epochal.data.kinds import outline_of, restore_dataset
from epochal.learning.planning.resolve import resolve
from epochal.learning.preparation.problem import prepare
from epochal.learning.stages.programme import Programme
from epochal.learning.warm import warm_up
from epochal.specs.dataset import DatasetInfo
from epochal.specs.job import JobSpec


def store(rows: int, path: Path) -> DatasetInfo:
    """30 columns: 24 numbers, four categories, a date and the label."""
    random = np.random.default_rng(0)
    x = random.normal(size=(24, rows)).round(4)
    kinds = random.zipf(1.5, (4, rows)) % [[3], [10], [50], [1000]]
    signal = x[0] * x[1] + np.sin(3 * x[2]) + x[3] + kinds[1] % 2 + random.normal(0, 0.5, rows)
    columns = {f"x{i}": values for i, values in enumerate(x)}
    columns |= {f"kind{i}": "k" + pl.Series(codes).cast(str) for i, codes in enumerate(kinds)}
    columns["day"] = np.datetime64("2020-01-01") + random.integers(0, 1500, rows)
    table = upload(pl.DataFrame(columns | {"y": (signal > 0.5).astype(int)}))
    path.write_bytes(table.dump())
    return table.info


def train(info: DatasetInfo, path: Path) -> list[str]:
    warm_up()
    plan = resolve(JobSpec(dataset="large", target="y"), outline_of(info))
    spec = plan.spec
    times = [time.process_time()]
    problem = prepare(spec, lambda _: restore_dataset(info, path.read_bytes()))
    times.append(time.process_time())
    programme = Programme(problem, probing=False)
    course = programme.start()
    while not course.finished:
        course.advance(60)
    times.append(time.process_time())
    figures = programme.conclude(course).metrics["test"]
    times.append(time.process_time())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB
    return [
        f"{info.rows:,}",
        f"{spec.training.epochs}",
        *(f"{seconds:.1f}" for seconds in np.diff(times)),
        f"{peak / 1e6:,.0f}",
        f"{plan.memory_bytes / 1e6:,.0f}",
        f"{figures['auc']:.3f}",
    ]


def main() -> None:
    header = ["Rows", "Epochs", "Load and encode, s", "Train, s", "Report, s"]
    header += ["Peak MB", "Estimated MB", "AUC"]
    results = []
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as fresh,
    ):
        path = Path(folder) / "stored"
        for rows in [*map(int, sys.argv[1:])] or [100_000, 1_000_000]:
            info = fresh.submit(store, rows, path).result()
            results.append(fresh.submit(train, info, path).result())
    print_table(header, results)


if __name__ == "__main__":
    main()
