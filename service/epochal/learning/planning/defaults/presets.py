"""Defaults for array datasets, and the presets. Each is a set of ordinary spec fields."""

import itertools
import math
from typing import Any

from epochal.errors import Invalid
from epochal.specs.augmentation import Augmentation
from epochal.specs.dataset import DatasetInfo
from epochal.specs.job import Task

Fields = dict[str, Any]

HANDWRITING = {"rotation": 14.0, "shear": 14.0, "scale": 0.18, "shift": 0.8, "elastic": 1.5}
GARMENTS = {"shift": 1.0, "flip": True}
# Nothing is known of uploaded images, so these are mild and mirror nothing.
ANY_IMAGES = {"rotation": 8.0, "shear": 5.0, "scale": 0.1, "shift": 0.8}

ACCURATE_WORK = 4.5e12
"""Weights times rows seen, over all members: a few minutes of one core."""


def array_defaults(
    dataset_name: str, info: DatasetInfo, train_rows: int, preset: str | None, task: Task
) -> Fields:
    """Everything but what the task decides: output, loss and metric."""
    if dataset_name == "xor":
        training = {"epochs": 30, "batch_size": "full", "learning_rate": 0.1}
        return {"model": {"hidden": [64]}, "training": training}
    accurate = preset == "accurate"
    if dataset_name == "mnist":
        return _digits(train_rows, accurate)
    if info.pixels:
        return _images(dataset_name, info, train_rows, accurate, task)
    return _numbers(info, train_rows, accurate, task)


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


def _digits(rows: int, accurate: bool) -> Fields:
    if not accurate:
        pace = _pace(rows, largest_batch=128, steps=1300, epochs=(3, 40))
        training = {"learning_rate": 0.01, "weight_decay": 0.05, "label_smoothing": 0.05}
        return {"model": {"hidden": [256]}, "training": pace | training}
    pace = {"epochs": 160, "batch_size": _batch_size(rows, 256)}
    training = {"learning_rate": 0.003, "weight_decay": 0.05, "label_smoothing": 0.1}
    return {
        "model": {"hidden": [1024, 512]},
        "training": pace | training | {"augmentation": HANDWRITING | {"fade": 0.6}},
    }


def _images(name: str, info: DatasetInfo, rows: int, accurate: bool, task: Task) -> Fields:
    # Pixels are all positive, so the steps of a unit's weights add up: more need smaller steps.
    rate = _rounded(min(0.01, 0.004 * math.sqrt(784 / math.prod(info.shape))))
    training: Fields = {"learning_rate": rate, "weight_decay": 0.05, "label_smoothing": 0.05}
    if not accurate:
        pace = _pace(rows, largest_batch=128, steps=4000, epochs=(10, 60))
        return {"model": {"hidden": [256, 128]}, "training": pace | training}
    model = {"hidden": [512, 256], "dropout": 0.1, "ensemble": 3}
    pace = {
        "epochs": _affordable(info, rows, model, most=200),
        "batch_size": _batch_size(rows, 256),
    }
    training |= {"learning_rate": rate / 2, "label_smoothing": 0.1}
    # A distortion keeps an image's class, but may change a number measured from it.
    if task == "classification" and _is_grey_image(info) and min(info.shape) >= 16:
        bounds = GARMENTS if name == "fashion-mnist" else ANY_IMAGES
        training["augmentation"] = bounds | {"fade": 0.6}
    return {"model": model, "training": pace | training}


def _numbers(info: DatasetInfo, rows: int, accurate: bool, task: Task) -> Fields:
    width = 256 if accurate or math.prod(info.shape) > 128 else 128
    model = {
        "hidden": [width, width],
        "activation": "silu",
        "dropout": 0.1 if task == "classification" else 0.0,
        "ensemble": 5 if accurate else 1,
    }
    fewest = _affordable(info, rows, model, most=40) if accurate else 5
    pace = _pace(rows, largest_batch=256, steps=3000, epochs=(fewest, 60))
    steps = pace["epochs"] * rows / pace["batch_size"]
    # Decay acts at every step, so a long run needs less of it.
    decay = _rounded(min(1.0, 900 / steps))
    return {"model": model, "training": pace | {"learning_rate": 0.01, "weight_decay": decay}}


def _batch_size(rows: int, largest: int) -> int:
    """A power of two that leaves an epoch 50 steps or more, where there are rows enough."""
    return min(largest, 1 << max(5, (rows // 100).bit_length()))


def _pace(rows: int, largest_batch: int, steps: int, epochs: tuple[int, int]) -> Fields:
    """Take as near to `steps` updates as the range of `epochs` allows."""
    batch_size = _batch_size(rows, largest_batch)
    wanted = math.ceil(steps / math.ceil(rows / batch_size))
    return {"batch_size": batch_size, "epochs": min(max(wanted, epochs[0]), epochs[1])}


def _affordable(info: DatasetInfo, rows: int, model: Fields, most: int) -> int:
    """The epochs that fit in ACCURATE_WORK."""
    widths = [math.prod(info.shape), *model["hidden"]]
    weights = model["ensemble"] * sum(a * b for a, b in itertools.pairwise(widths))
    return min(most, max(10, round(ACCURATE_WORK / (weights * rows))))


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")


def _is_grey_image(info: DatasetInfo) -> bool:
    return info.pixels and len(info.shape) == 2
