"""Convolutions through a posted job, beside PyTorch and JAX on the same core.

python -m benchmarks.convolutions speed shapes accuracy
"""

import argparse
import io
import os
import tarfile
import time
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import mean, median

import numpy as np
from PIL import Image

from benchmarks.convolving_peers import jax_epochs, pytorch_epochs
from benchmarks.peers import seconds_of
from benchmarks.service import print_table, running_service
from benchmarks.workloads import CORES
from epochal.data.builtin import load_builtin

DATA = Path(os.environ["EPOCHAL_DATA_DIR"])
CIFAR = DATA / "cifar-10-jpeg.tar.gz"


def stage(filters, kernel=3, pool=2, norm=True):
    return {"filters": filters, "kernel": kernel, "pool": pool, "norm": norm}


@dataclass(frozen=True)
class Net:
    name: str
    data: str | tuple[int, ...]
    """A public dataset, or the shape of pictures of noise."""
    stages: list[dict]
    hidden: tuple[int, ...] = (128,)
    epochs: int = 0
    """Of a whole run."""
    batch: int = 128
    rows: int = 2560
    """Of a timed epoch."""
    activation: str = "relu"

    @property
    def description(self):
        stages = (
            f"{it['filters']}"
            + f" ({it['kernel']}x{it['kernel']})" * (it["kernel"] != 3)
            + f" (pool {it['pool']})" * (it["pool"] != 2)
            for it in self.stages
        )
        norm = ", normalised" * self.stages[0]["norm"]
        return f"{', '.join(stages)}{norm}; {'-'.join(map(str, self.hidden)) or 'none'}"


SMALL = Net("MNIST, small", "mnist", [stage(16, 5, norm=False), stage(32, norm=False)], epochs=2)
REFERENCES = [
    SMALL,
    Net("MNIST", "mnist", [stage(32), stage(64), stage(64)], epochs=8),
    Net("Fashion-MNIST", "fashion-mnist", [stage(32), stage(64), stage(128)], epochs=10),
    Net("CIFAR-10", "cifar", [stage(32), stage(64), stage(128, pool=1), stage(128)], (), 10),
]
_USUAL = Net("", (32, 32, 3), [stage(32), stage(64)], rows=1024)
SHAPES = [
    replace(_USUAL, name="batch 1", batch=1, rows=200),
    replace(_USUAL, name="batch 8", batch=8, rows=400),
    replace(_USUAL, name="batch 1,024", batch=1024),
    replace(_USUAL, name="tanh", activation="tanh"),
    replace(_USUAL, name="5x5", stages=[stage(32, 5), stage(64, 5)]),
    replace(_USUAL, name="7x7", stages=[stage(32, 7), stage(32, 7)], rows=512),
    replace(_USUAL, name="1x1", stages=[stage(64), stage(128, 1), stage(64, 1)]),
    replace(_USUAL, name="few filters", stages=[stage(6, 5, norm=False), stage(4, norm=False)]),
    replace(_USUAL, name="odd sizes", data=(37, 45, 3), stages=[stage(20, pool=3), stage(50, 4)]),
    replace(_USUAL, name="not pooled", stages=[stage(32, pool=1)] * 2, hidden=(), rows=512),
    replace(_USUAL, name="wide", stages=[stage(n) for n in (64, 128, 256, 512)], rows=384),
    replace(
        _USUAL,
        name="128x128",
        data=(128, 128, 3),
        stages=[stage(n) for n in (16, 32, 64, 64)],
        batch=32,
        rows=192,
    ),
]
QUICK = {
    "dataset": "mnist",
    "model": {"convolutions": [{"filters": 16, "kernel": 5, "pool": 3}, {"filters": 48}]},
    "training": {
        "epochs": 2,
        "batch_size": 64,
        "learning_rate": 0.008,
        "label_smoothing": 0.1,
        "augmentation": {"rotation": 8, "shear": 0, "scale": 0.08, "elastic": 0, "fade": 1},
    },
}


@cache
def load(data):
    """Training pictures and labels, then test ones."""
    if isinstance(data, tuple):
        random = np.random.default_rng(0)
        x, y = random.integers(256, size=(1200, *data), dtype=np.uint8), np.arange(1200) % 10
        return x, y, x, y
    if data != "cifar":
        arrays = load_builtin(data, DATA, DATA)
        x, y = arrays.inputs, arrays.targets.astype(np.int64)
        return x[:60_000], y[:60_000], x[60_000:], y[60_000:]
    with tarfile.open(CIFAR, "r|gz") as archive:
        files = [
            (
                np.array(Image.open(io.BytesIO(archive.extractfile(it).read()))),
                *Path(it.name).parts[-3:-1],
            )
            for it in archive
            if it.name.endswith(".jpg")
        ]
    order = np.random.default_rng(0).permutation(len(files))
    x, sides, labels = (np.array(each)[order] for each in zip(*files, strict=True))
    y, test = np.unique(labels, return_inverse=True)[1], sides == "test"
    return x[~test], y[~test], x[test], y[test]


def compare(api, net):
    """Epochs without augmentation or validation: the median of three, after one to warm up."""
    x, y = (array[: net.rows] for array in load(net.data)[:2])
    peers = [
        median([seconds_of(epoch) for _ in range(4)][1:])
        for epoch in (pytorch_epochs(net, x, y, 4), jax_epochs(net, x, y))
    ]
    np.savez(file := io.BytesIO(), x=x, y=y)
    model = {"convolutions": net.stages, "hidden": net.hidden, "activation": net.activation}
    training = {"epochs": 4, "batch_size": net.batch, "learning_rate": 0.001, "augmentation": None}
    spec = {"model": model | {"ensemble": 1}, "training": training, "validation": 0, "test": 0}
    job = api.train({"dataset": api.upload(file.getvalue())["id"], **spec})
    own = median(epoch["seconds"] for epoch in api.items(f"/v1/jobs/{job['id']}/metrics")[1:])
    each = (f"{1e6 * seconds / len(x):,.0f}" for seconds in (*peers, own))
    return [net.name, net.description, *each, f"{min(peers) / own:.2f}"]


def to_the_end(api, net, seeds):
    """PyTorch has its data in memory, and its time ends with the last epoch."""
    x, y, test_x, test_y = load(net.data)
    epoch = pytorch_epochs(net, x, y, net.epochs, shift=2, flip=net.data != "mnist")
    peer = sum(seconds_of(epoch) for _ in range(net.epochs))
    dataset = api.upload(CIFAR.read_bytes())["id"] if net.data == "cifar" else net.data
    spec, runs = QUICK if net is SMALL else {"dataset": dataset, "preset": "accurate"}, []
    for seed in range(seeds):
        start = time.perf_counter()
        job = api.train(spec | {"seed": seed}, 900)
        runs.append((time.perf_counter() - start, api.model(job)["metrics"]["test"]["accuracy"]))
    seconds, scores = zip(*runs, strict=True)
    theirs = f"{epoch.accuracy(test_x, test_y):.2%}", f"{peer:.1f}"
    own = f"{mean(scores):.2%} ({min(scores):.2%} to {max(scores):.2%})", f"{mean(seconds):.1f}"
    return [net.name, *theirs, *own, f"{peer / mean(seconds):.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["speed", "shapes", "accuracy"])
    parser.add_argument("--only", default="", help="the networks whose names hold this")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    with running_service(cores=str(CORES[0])) as stack:
        api = stack.api
        api.train({"dataset": "mnist"})
        for part in options.parts:
            nets = SHAPES if part == "shapes" else REFERENCES
            nets = [net for net in nets if options.only in net.name]
            if part == "accuracy":
                header = ["Network", "PyTorch", "Seconds", "Epochal", "Seconds", "Times as fast"]
                print_table(header, (to_the_end(api, net, options.seeds) for net in nets))
            else:
                header = ["Microseconds a picture", "Stages; dense", "PyTorch", "JAX", "Epochal"]
                print_table([*header, "Times the faster"], (compare(api, net) for net in nets))


if __name__ == "__main__":
    main()
