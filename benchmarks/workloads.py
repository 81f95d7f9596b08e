"""The networks and data on which training speed is compared."""

import io
import os
import time
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np

from epochal.data.builtin import BUILTIN, load_builtin

VALIDATION = 0.05
CORES = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Workload:
    name: str
    data: str
    """A built-in dataset, or one of the kinds that `make_data` invents."""
    rows: int
    hidden: tuple[int, ...]
    batch: int | str
    activation: str = "relu"
    output: str = "softmax"
    optimizer: str = "adam"
    rate: float = 0.001
    dropout: float = 0.0
    epochs: int = 4
    """Enough to time. The first is left out, as a warm-up."""

    @property
    def loss(self):
        return "cross_entropy" if self.output == "softmax" else "squared_error"

    @property
    def widths(self):
        x, y = load(self.data, self.rows)
        return (x.shape[1], *self.hidden, 1 if self.output == "linear" else int(y.max()) + 1)

    @property
    def description(self):
        layers = "-".join(map(str, self.widths))
        if len(self.hidden) > 3:
            layers = f"{self.widths[0]}-{len(self.hidden)}x{self.hidden[0]}-{self.widths[-1]}"
        return (
            f"{layers} {self.activation}, batch {self.batch}, {self.optimizer}, {self.rows:,} rows"
        )

    @property
    def dense_flops(self):
        """Operations in an epoch's matrix products, if no zero were skipped."""
        train, _, validation, _ = map(len, self.split())
        sizes = [inputs * outputs for inputs, outputs in pairwise(self.widths)]
        return 2 * (train * (3 * sum(sizes) - sizes[0]) + validation * sum(sizes))

    def split(self):
        """Training inputs and targets, then validation ones, as many as a job has of each."""
        x, y = load(self.data, self.rows)
        held_out = round(VALIDATION * len(x))
        count = min(self.rows, len(x) - held_out)
        return x[:count], y[:count], x[-held_out:], y[-held_out:]

    def spec(self, dataset, threads=1):
        model = {
            "hidden": list(self.hidden),
            "activation": self.activation,
            "output": self.output,
            "loss": self.loss,
            "dropout": self.dropout,
            "init": "glorot",
            "ensemble": 1,
        }
        training = {
            "epochs": self.epochs,
            "batch_size": self.batch,
            "optimizer": self.optimizer,
            "learning_rate": self.rate,
            "schedule": "constant",
            "weight_decay": 0.0,
            "label_smoothing": 0.0,
            "averaging": 0.0,
            "early_stopping": None,
            "threads": threads,
        }
        spec = {"dataset": dataset, "model": model, "training": training, "validation": VALIDATION}
        if self.data in BUILTIN:
            return spec | ({"samples_per_class": self.rows // 10} if self.rows < 60_000 else {})
        return spec | {"test": 0.0} | ({"target": "y"} if self.data == "table" else {})

    def upload(self):
        """The invented data, as a user's file."""
        x, y = load(self.data, self.rows)
        file = io.BytesIO()
        if self.data == "table":
            cells = np.column_stack([x.reshape(len(x), 20, 30).argmax(axis=2), y])
            header = ",".join([*(f"x{i}" for i in range(20)), "y"])
            np.savetxt(file, cells, "level%d", ",", header=header, comments="")
        else:
            np.savez(file, x=x, y=y)
        return file.getvalue()


def time_job(api, work, threads=1):
    """The median seconds of a job's epochs after the first, and its time from submit to finish."""
    dataset = work.data if work.data in BUILTIN else api.upload(work.upload())["id"]
    start = time.perf_counter()
    job = api.train(work.spec(dataset, threads))
    whole = time.perf_counter() - start
    epochs = api.items(f"/v1/jobs/{job['id']}/metrics")
    return median(epoch["seconds"] for epoch in epochs[1:]), whole


@cache
def load_images(name):
    """Training and test images alike, as float32 rows from 0 to 1, and their labels."""
    folder = Path(os.environ["EPOCHAL_DATA_DIR"])
    arrays = load_builtin(name, folder, folder)
    pixels = arrays.inputs.reshape(len(arrays.inputs), -1)
    return np.divide(pixels, 255, dtype=np.float32), arrays.targets.astype(np.int32)


def load(data, rows):
    if data in BUILTIN:
        return tuple(array[:60_000] for array in load_images(data))
    return make_data(data, rows)


@cache
def make_data(kind, rows):
    """20 normal columns, or for "table" 20 one-hot columns of 30 levels, and a noisy target."""
    random = np.random.default_rng(0)
    if kind == "table":
        x = np.eye(30, dtype=np.float32)[random.integers(30, size=(rows, 20))].reshape(rows, -1)
    else:
        x = random.standard_normal((rows, 20), np.float32)
    y = np.tanh(x @ random.normal(0, 0.3, (x.shape[1], 8))).sum(axis=1) + random.normal(size=rows)
    y = (y - y.mean()) / y.std()
    return x, y.astype(np.float32) if kind == "values" else (y > 0).astype(np.int32)


ONLINE = Workload("online", "mnist", 10_000, (20,), 1, optimizer="sgd", rate=0.01, epochs=8)
FULL = Workload(
    "full", "mnist", 60_000, (16, 16), "full", "sigmoid", "sigmoid", "sgd", 1.0, epochs=8
)
MINI = Workload("mini", "mnist", 60_000, (256,), 128)
SMALL = Workload("small", "classes", 50_000, (64, 64), 64, epochs=8)
WIDE = Workload("wide", "mnist", 20_000, (1024, 512), 256)
WORKLOADS = [ONLINE, FULL, MINI, SMALL, WIDE]

_DIGITS = replace(MINI, rows=10_000, epochs=3)
_NUMBERS = replace(SMALL, rows=20_000, epochs=4)
SHAPES = [
    replace(_DIGITS, name="odd widths", hidden=(300, 77), batch=100),
    replace(_NUMBERS, name="odd widths, dense", hidden=(50, 33), batch=37),
    replace(_NUMBERS, name="deep and narrow", hidden=(24,) * 10),
    replace(_NUMBERS, name="batch 1", rows=5000, batch=1),
    replace(_DIGITS, name="batch 1, wide", rows=1000, batch=1, optimizer="sgd"),
    replace(_DIGITS, name="batch 8", rows=2000, batch=8),
    replace(_DIGITS, name="batch 2,048", batch=2048),
    replace(_NUMBERS, name="full batch, dense", hidden=(128, 128), batch="full"),
    replace(_NUMBERS, name="tanh", activation="tanh"),
    replace(
        _NUMBERS, name="tanh, wide", rows=10_000, hidden=(512, 512), activation="tanh", batch=256
    ),
    replace(_DIGITS, name="dropout", hidden=(256, 128), dropout=0.2),
    replace(_NUMBERS, name="regression", data="values", hidden=(128, 64), output="linear"),
    replace(_DIGITS, name="dense images", data="fashion-mnist", hidden=(256, 128)),
    replace(_NUMBERS, name="encoded table", data="table", hidden=(128, 128), batch=256),
    replace(_NUMBERS, name="ten times the rows", rows=500_000, epochs=2),
]
