"""Compiling ahead of the first job."""

from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from epochal.engine.backprop import train
from epochal.engine.network import Network
from epochal.engine.rows import Examples, Rows
from epochal.engine.trainer import Trainer, score_of
from epochal.specs.sections import ModelSpec, TrainingSpec


@cache
def warm_up() -> None:
    """Compile every kernel, or load it from the cache. Afterwards no spec compiles anything."""
    cache_folder = Path(train.stats.cache_path)  # type: ignore[attr-defined]
    # Of processes that start together, one compiles and the others load its work.
    with FileLock(cache_folder / "engine.lock"):
        rows = Rows.from_dense(np.eye(200, 4)).take(np.arange(200))
        network = Network.untrained((4, 2), "relu", "softmax", "he", members=1, seed=0)
        examples = Examples(rows, np.zeros(200, np.int32))
        score_of("accuracy", network.predict(rows), examples.targets)
        trainer = Trainer(network, examples, ModelSpec(), TrainingSpec(), seed=0)
        trainer.begin(rows, epoch=0, member=0)
        trainer.train(0, 1)
