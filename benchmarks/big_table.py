"""Upload and train on a CSV of 30 columns, at two sizes, while a client keeps predicting.

Each size gets a new service, with default settings. Peak memory is each process's highest
resident size, as Linux records it. To choose the sizes: `python -m benchmarks.big_table 50000`.
"""

import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.service import megabytes, print_table, running_service

SIZES = (100_000, 1_000_000)
PAUSE_SECONDS = 0.02


def write_table(path, rows):
    """20 numbers with 2% missing, 7 categories of 3 to 2,187 values, a time, an id and a target."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(20, rows))
    codes = [random.integers(3**power, size=rows) for power in range(1, 8)]
    columns = {"id": "customer-" + pl.Series(np.arange(rows)).cast(pl.String)}
    for index, values in enumerate(numbers):
        missing = random.random(rows) < 0.02
        columns[f"number_{index}"] = np.where(missing, np.nan, (values * 100).round(4))
    for index, values in enumerate(codes):
        columns[f"category_{index}"] = "level " + pl.Series(values).cast(pl.String)
    columns["seen"] = random.integers(1.5e9, 1.7e9, rows).astype("M8[s]").astype("M8[ms]")
    score = numbers[0] + numbers[1] * numbers[2] + (codes[0] - 1) + random.normal(size=rows) / 2
    columns["churn"] = np.where(score > 0, "yes", "no")
    pl.DataFrame(columns, nan_to_null=True).write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


@contextmanager
def predicting(url, model_id):
    """Gives a list that fills with each prediction's seconds, or NaN where one fails."""
    latencies, done = [], threading.Event()

    def keep_asking():
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            while not done.wait(PAUSE_SECONDS):
                start = time.perf_counter()
                try:
                    path = f"/v1/models/{model_id}/predict"
                    client.post(path, json={"inputs": [[0, 1]]}).raise_for_status()
                    latencies.append(time.perf_counter() - start)
                except httpx.HTTPError:
                    latencies.append(np.nan)

    thread = threading.Thread(target=keep_asking)
    thread.start()
    try:
        yield latencies
    finally:
        done.set()
        thread.join()


def peak_megabytes(processes):
    return max(megabytes(process, "VmHWM") for process in processes)


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measure(path, rows):
    """One row of results, and a row of prediction latencies for each phase."""
    with running_service() as stack:
        api, slots = stack.api, stack.server.slots()
        others = [process for process in stack.server.descendants() if process not in slots]
        small_model = api.train({"dataset": "xor"})["model_id"]
        api.predict(small_model, [[0, 1]])
        phases = []

        def timed(phase, processes, work):
            with predicting(stack.url, small_model) as latencies:
                start, cpu = time.perf_counter(), cpu_seconds(processes)
                result = work()
                seconds, cpu = time.perf_counter() - start, cpu_seconds(processes) - cpu
            spread = np.nanpercentile(latencies, [50, 99, 100]) * 1000
            failed = np.isnan(latencies).sum()
            phases.append([f"{rows:,}", phase, len(latencies), failed, *spread.round(1)])
            return result, f"{seconds:.1f} ({cpu:.1f})"

        with path.open("rb") as file:
            dataset, upload = timed("upload", others, lambda: api.upload(file, name="big"))
        assert (dataset["rows"], len(dataset["columns"])) == (rows, 30), dataset
        spec = {"dataset": "big", "target": "churn"}
        job, training = timed("training", slots, lambda: api.train(spec, seconds=600))
        size = round(path.stat().st_size / 1e6)
        memory = peak_megabytes(others), peak_megabytes(slots)
        accuracy = f"{api.model(job)['metrics']['test']['accuracy']:.4f}"
        return [f"{rows:,}", size, upload, training, *memory, accuracy], phases


def main():
    results, latencies = [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "big.csv"
        for rows in map(int, sys.argv[1:] or SIZES):
            write_table(path, rows)
            result, phases = measure(path, rows)
            results.append(result)
            latencies += phases
    times = ["Upload, s (CPU s)", "Job, s (CPU s)"]
    print_table(["Rows", "CSV, MB", *times, "API peak, MB", "Slot peak, MB", "Accuracy"], results)
    spread = ["Median, ms", "99th percentile, ms", "Slowest, ms"]
    print_table(["Rows", "During", "Predictions", "Failed", *spread], latencies)


if __name__ == "__main__":
    main()
