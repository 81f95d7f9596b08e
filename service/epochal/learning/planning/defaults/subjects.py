"""The network and its training, for each subject that a dataset can have."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from epochal.data.dataset import Outline, Subject
from epochal.specs.dataset import DatasetInfo
from epochal.specs.job import Fields, Task

HANDWRITING: Fields = {"rotation": 14.0, "shear": 14.0, "scale": 0.18, "shift": 0.8, "elastic": 1.5}
GARMENTS = {"shift": 1.0, "flip": True}
# Nothing is known of uploaded images, so these are mild and mirror nothing.
ANY_IMAGES = {"rotation": 8.0, "shear": 5.0, "scale": 0.1, "shift": 0.8}

ACCURATE_WORK = 4.5e12
"""Weights times rows seen, over all members: a few minutes of one core."""


class Facts(NamedTuple):
    """What the defaults are scaled to."""

    outline: Outline
    rows: int
    """To train on."""
    columns: int
    task: Task
    accurate: bool


class Usual(NamedTuple):
    fields: Callable[[Facts], Fields]
    """Everything but what the task decides."""
    online_width: int = 20
    """The hidden layer of the recipe `online-relu`."""
    most_dropout: float = 0.3
    most_smoothing: float = 0.15
    """How far a sweep goes, if it has no space of its own."""


def _records(facts: Facts) -> Fields:
    _, rows, columns, task, accurate = facts
    sizes = {500: 16, 8_000: 32, 50_000: 64, 200_000: 128}
    batch_size = next((size for below, size in sizes.items() if rows < below), 256)
    wanted_epochs = max(60 if accurate else 40, min(100, 800 * batch_size // rows))
    # Passes over the rows that fit the time: members give way first, then epochs.
    passes = (3e7 if accurate else 6e6) / (rows * (1 + columns / 20))
    ensemble = max(1, min(16 if accurate else 4, int(passes / wanted_epochs)))
    # Strong decay is what keeps a network from memorising a small table. Labels carry less
    # information than numbers do, so they need more of it.
    labels = task == "classification"
    decay = (1.0 if labels else 0.6) * math.sqrt(1_000 / max(rows, 100))
    return {
        "metric": "log_loss",
        "model": {"hidden": [128, 128], "dropout": 0.1 if labels else 0.05, "ensemble": ensemble},
        "training": {
            "epochs": min(wanted_epochs, max(30 if accurate else 12, int(passes))),
            "batch_size": batch_size,
            "learning_rate": 0.015,
            "weight_decay": rounded(decay),
            "averaging": 0.05,
        },
    }


def _logic(facts: Facts) -> Fields:
    if not facts.outline.traits.exhaustive:
        return _numbers(facts)
    training = {"epochs": 30, "batch_size": "full", "learning_rate": 0.1}
    return {"model": {"hidden": [64]}, "training": training}


def _handwriting(facts: Facts) -> Fields:
    rows = facts.rows
    if not facts.accurate:
        pace = _pace(rows, largest_batch=128, steps=1300, epochs=(3, 40))
        training = {"learning_rate": 0.01, "weight_decay": 0.05, "label_smoothing": 0.05}
        return {"model": {"hidden": [256]}, "training": pace | training}
    pace = {"epochs": 160, "batch_size": batch_size_for(rows, 256)}
    training = {"learning_rate": 0.003, "weight_decay": 0.05, "label_smoothing": 0.1}
    return {
        "model": {"hidden": [1024, 512]},
        "training": pace | training | {"augmentation": HANDWRITING | {"fade": 0.6}},
    }


def _pictures(distortions: Fields, facts: Facts) -> Fields:
    info, rows, task, accurate = facts.outline.info, facts.rows, facts.task, facts.accurate
    # Pixels are all positive, so the steps of a unit's weights add up: more need smaller steps.
    rate = rounded(min(0.01, 0.004 * math.sqrt(784 / math.prod(info.shape))))
    training: Fields = {"learning_rate": rate, "weight_decay": 0.05, "label_smoothing": 0.05}
    if not accurate:
        pace = _pace(rows, largest_batch=128, steps=4000, epochs=(10, 60))
        return {"model": {"hidden": [256, 128]}, "training": pace | training}
    model = {"hidden": [512, 256], "dropout": 0.1, "ensemble": 3}
    pace = {
        "epochs": _affordable(info, rows, model, most=200),
        "batch_size": batch_size_for(rows, 256),
    }
    training |= {"learning_rate": rate / 2, "label_smoothing": 0.1}
    # A distortion keeps an image's class, but may change a number measured from it.
    if task == "classification" and info.is_picture and min(info.shape[:2]) >= 16:
        training["augmentation"] = distortions | {"fade": 0.6}
    return {"model": model, "training": pace | training}


def _numbers(facts: Facts) -> Fields:
    info, rows, task, accurate = facts.outline.info, facts.rows, facts.task, facts.accurate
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
    decay = rounded(min(1.0, 900 / steps))
    return {"model": model, "training": pace | {"learning_rate": 0.01, "weight_decay": decay}}


SUBJECTS: dict[Subject, Usual] = {
    "records": Usual(_records, most_dropout=0.4, most_smoothing=0),
    "numbers": Usual(_numbers),
    "logic": Usual(_logic, online_width=10),
    "pictures": Usual(partial(_pictures, ANY_IMAGES)),
    "garments": Usual(partial(_pictures, GARMENTS)),
    "handwriting": Usual(_handwriting),
}


def batch_size_for(rows: int, largest: int) -> int:
    """A power of two that leaves an epoch 50 steps or more, where there are rows enough."""
    return min(largest, 1 << max(5, (rows // 100).bit_length()))


def _pace(rows: int, largest_batch: int, steps: int, epochs: tuple[int, int]) -> Fields:
    """Take as near to `steps` updates as the range of `epochs` allows."""
    batch_size = batch_size_for(rows, largest_batch)
    wanted = math.ceil(steps / math.ceil(rows / batch_size))
    return {"batch_size": batch_size, "epochs": min(max(wanted, epochs[0]), epochs[1])}


def _affordable(info: DatasetInfo, rows: int, model: Fields, most: int) -> int:
    """The epochs that fit in ACCURATE_WORK."""
    widths = [math.prod(info.shape), *model["hidden"]]
    weights = model["ensemble"] * sum(a * b for a, b in itertools.pairwise(widths))
    return min(most, max(10, round(ACCURATE_WORK / (weights * rows))))


def rounded(number: float) -> float:
    return float(f"{number:.2g}")
