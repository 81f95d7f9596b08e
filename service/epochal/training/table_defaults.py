"""Defaults for tables, scaled to the number of training rows."""

import math

from epochal.specs.job import Task
from epochal.training.presets import Fields


def validation_share(rows: int) -> float:
    return 0.1


def table_defaults(train_rows: int, columns: int, task: Task, preset: str | None) -> Fields:
    batch_size = 64
    steps = math.ceil(train_rows / batch_size)
    return {
        "model": {"hidden": [128, 128], "dropout": 0.1, "ensemble": 1},
        "training": {
            "epochs": max(3, min(100, 6000 // steps)),
            "batch_size": batch_size,
            "learning_rate": 0.003,
            "weight_decay": 0.01,
        },
    }
