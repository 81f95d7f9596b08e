"""Defaults for tables, scaled to the number of training rows."""

import math

from epochal.learning.planning.defaults.presets import Fields
from epochal.specs.job import Task

_FEWEST_ROWS_TO_VALIDATE = 100


def validation_share(rows: int) -> float:
    """Of `rows` that are not test rows. A handful would choose the best epoch at random."""
    if rows < _FEWEST_ROWS_TO_VALIDATE:
        return 0.0
    return 0.15 if rows < 1_000 else 0.1 if rows < 5_000 else 0.05 if rows < 200_000 else 0.02


def table_defaults(train_rows: int, columns: int, task: Task, preset: str | None) -> Fields:
    accurate, labels = preset == "accurate", task == "classification"
    batch_size = _batch_size(train_rows)
    wanted_epochs = max(60 if accurate else 40, min(100, 800 * batch_size // train_rows))
    # Passes over the rows that fit the time: members give way first, then epochs.
    row_cost = 1 + columns / 20
    passes = (3e7 if accurate else 6e6) / (train_rows * row_cost)
    ensemble = max(1, min(16 if accurate else 4, int(passes / wanted_epochs)))
    epochs = min(wanted_epochs, max(30 if accurate else 12, int(passes)))
    # Strong decay is what keeps a network from memorising a small table. Labels carry less
    # information than numbers do, so they need more of it.
    decay = (1.0 if labels else 0.6) * math.sqrt(1_000 / max(train_rows, 100))
    return {
        "model": {"hidden": [128, 128], "dropout": 0.1 if labels else 0.05, "ensemble": ensemble},
        "training": {
            "epochs": epochs,
            "batch_size": batch_size,
            "learning_rate": 0.015,
            "weight_decay": float(f"{decay:.2g}"),
            "averaging": 0.05,
        },
    }


def _batch_size(rows: int) -> int:
    sizes = {500: 16, 8_000: 32, 50_000: 64, 200_000: 128}
    return next((size for below, size in sizes.items() if rows < below), 256)
