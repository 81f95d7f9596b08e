"""Defaults for array datasets, and the presets. Each is a set of ordinary spec fields."""

import math
from typing import Any

from epochal.errors import Invalid
from epochal.specs.augmentation import Augmentation
from epochal.specs.dataset import DatasetInfo
from epochal.specs.job import Task

Fields = dict[str, Any]


def array_defaults(
    dataset_name: str,
    info: DatasetInfo,
    train_rows: int,
    preset: str | None,
    task: Task = "classification",
) -> Fields:
    """Everything but what the task decides: output, loss and metric."""
    if dataset_name == "xor":
        return _fields([32], epochs=40, batch_size="full", learning_rate=0.1)
    if dataset_name == "mnist":
        return _fields([256], epochs=max(4, _epochs(1500, train_rows, 128)), label_smoothing=0.1)
    return _fields([256, 128], epochs=min(200, max(10, _epochs(2000, train_rows, 128))))


def recipe(preset: str, dataset_name: str, info: DatasetInfo) -> Fields:
    """A classic recipe. It names every field, so that no dataset's defaults show through."""
    plain_model = {"dropout": 0.0, "ensemble": 1}
    plain_descent = {
        "optimizer": "sgd",
        "momentum": 0.0,
        "weight_decay": 0.0,
        "label_smoothing": 0.0,
        "averaging": 0.0,
        "augmentation": None,
        "early_stopping": None,
    }
    if preset == "online-relu":
        return {
            "model": {
                **plain_model,
                "hidden": [10 if dataset_name in ("xor", "xor-blobs") else 20],
                "activation": "relu",
                "output": "softmax",
                "loss": "cross_entropy",
                "init": "inverse_fan_in",
            },
            "training": {
                **plain_descent,
                "epochs": 100,
                "batch_size": 1,
                "schedule": "robbins_monro",
                "tau0": 1000.0,
                "kappa": 0.7,
            },
        }
    return {
        "model": {
            **plain_model,
            "hidden": [16, 16],
            "activation": "sigmoid",
            "output": "sigmoid",
            "loss": "squared_error",
            "init": "uniform",
        },
        "training": {
            **plain_descent,
            "epochs": 1000,
            "batch_size": "full",
            "schedule": "constant",
            "learning_rate": 10.0,
        },
    }


def check_augmentation(
    dataset_name: str, info: DatasetInfo, augmentation: Augmentation | None
) -> None:
    """Refuse distortions that make no sense for the dataset."""
    if augmentation is None:
        return
    if not _is_grey_image(info):
        raise Invalid(
            "only greyscale images (uint8, [rows, height, width]) can be distorted. Leave it out.",
            "training.augmentation",
        )
    if augmentation.flip and dataset_name == "mnist":
        raise Invalid(
            "a mirrored digit is not the same digit. Leave it out.", "training.augmentation.flip"
        )


def _fields(hidden: list[int], **training: Any) -> Fields:
    return {"model": {"hidden": hidden}, "training": training}


def _epochs(steps: int, rows: int, batch_size: int) -> int:
    return math.ceil(steps / math.ceil(rows / batch_size))


def _is_grey_image(info: DatasetInfo) -> bool:
    return info.pixels and len(info.shape) == 2
