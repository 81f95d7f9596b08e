"""The command line and the Python client, on small and large inputs."""

import time

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.service import print_table, running_service
from epochal import Client

LARGE_ROWS = 200_000


def seconds(work, repeats=1):
    """The least wall-clock time of several runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def make_table(rows):
    random = np.random.default_rng(0)
    columns = {f"x{number}": random.normal(size=rows).round(3) for number in range(16)}
    columns |= {f"kind{number}": random.choice(list("abcdefgh"), rows) for number in range(3)}
    return pl.DataFrame(columns).with_columns(label=pl.col("x0") + pl.col("x1") > 0)


def time_client(client, table, folder):
    pandas_table = pd.DataFrame({name: table[name].to_numpy() for name in table.columns})
    model = client.train(table.head(2000), target="label", alias="table", training={"epochs": 2})
    pixels = np.random.default_rng(0).integers(0, 256, (10_000, 28, 28), np.uint8)
    images = client.train((pixels[:500], np.arange(500) % 10), training={"epochs": 1})
    row, large = table.row(0, named=True), f"{len(table):,} x {table.width}"
    model.predict(row)
    yield "predict, one row", seconds(lambda: model.predict(row), 200)
    yield "predict, 10,000 images in an array", seconds(lambda: images.predict(pixels))
    yield f"predict, a frame of {large}", seconds(lambda: model.predict(table))
    yield f"upload, a pandas frame of {large}", seconds(lambda: client.upload(pandas_table))
    for which in ("", ", again"):
        label = f"upload, a CSV of {large}{which}"
        yield label, seconds(lambda: client.upload(folder / "large.csv"))


def time_commands(stack):
    def run(line, repeats):
        words = line.split()
        return seconds(lambda: stack.run(*words, cwd=stack.folder, check=True), repeats)

    for line, repeats in {
        "--help": 10,
        "jobs": 10,
        "train xor": 3,
        "predict table small.csv": 3,
        "predict table large.csv -o results.csv": 1,
    }.items():
        yield f"`epochal {line}`", run(line, repeats)


def main():
    table = make_table(LARGE_ROWS)
    with running_service() as stack, Client(stack.url) as client:
        table.head(20).write_csv(stack.folder / "small.csv")
        table.write_csv(stack.folder / "large.csv")
        for _ in range(20):
            client.train("xor", progress=False)
        rows = [*time_client(client, table, stack.folder), *time_commands(stack)]
    print_table(["Call", "Seconds"], [(label, f"{value:.3g}") for label, value in rows])


if __name__ == "__main__":
    main()
