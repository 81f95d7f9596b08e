"""Convolutions and their training, sized to a dataset of pictures."""

import math

from epochal.engine import Stem
from epochal.learning.planning.defaults.recipes import RECIPES
from epochal.learning.planning.defaults.subjects import Facts, batch_size_for, rounded
from epochal.specs.dataset import DatasetInfo
from epochal.specs.job import Fields, JobSpec
from epochal.specs.sections import Convolution

SMALLEST_SIDE = 8
_WORK = 4e12
_ACCURATE_WORK = {"handwriting": 3e12, "garments": 4.7e12, "pictures": 1.05e13}
"""Multiplications in all forward passes. A core trains on some 1e11 of them a second."""
_STEPS = {False: 2_000, True: 5_000}
_MOST_EPOCHS = {False: 60, True: 150}
_FEWEST_EPOCHS = 4
_DIGITS = {"rotation": 12.0, "shear": 10.0, "scale": 0.12, "shift": 1.0, "elastic": 0.8}


def fields(spec: JobSpec, facts: Facts) -> Fields | None:
    """None where the network is to be a perceptron."""
    if not _convolves(spec, facts):
        return None
    outline, rows, _, task, accurate = facts
    info, subject, labels = outline.info, outline.traits.subject, task == "classification"
    stages = spec.model.convolutions or _stages(min(info.shape[:2]), subject, labels)
    stem = Stem.of(stages, info.shape)
    assert stem
    batch_size = batch_size_for(rows, 128)
    wanted = math.ceil(_STEPS[accurate] * batch_size / rows)
    work = _ACCURATE_WORK.get(subject, _WORK) if accurate else _WORK
    affordable = round(work / (rows * stem.multiplications))
    rate = 0.012 if all(stage.norm for stage in stages) else 0.004
    training: Fields = {
        "epochs": max(_FEWEST_EPOCHS, min(wanted, affordable, _MOST_EPOCHS[accurate])),
        "batch_size": batch_size,
        "learning_rate": rounded(rate * math.sqrt(batch_size / 128)),
        "weight_decay": 0.08,
        "label_smoothing": 0.15,
    }
    # A distortion keeps a picture's class, but may change a number measured from it.
    if labels and info.is_picture and min(info.shape[:2]) >= 16:
        training["augmentation"] = _distortions(subject, info)
    hidden = [] if stages[-1].pool == 1 else [128]
    model = {"convolutions": [stage.model_dump() for stage in stages], "hidden": hidden}
    return {"model": model, "training": training}


def _convolves(spec: JobSpec, facts: Facts) -> bool:
    given, info = spec.model.model_fields_set, facts.outline.info
    if "convolutions" in given or "hidden" in given or spec.preset in RECIPES:
        return bool(spec.model.convolutions)
    is_wanted = facts.accurate or not facts.outline.traits.published
    return is_wanted and info.is_picture and min(info.shape[:2]) >= SMALLEST_SIDE


def _stages(side: int, subject: str, labels: bool) -> list[Convolution]:
    """Halve the picture down to 3 to 5 pixels, with more filters as it shrinks."""
    plan, is_deep = [], subject == "pictures" and labels
    while side >= 6:
        filters = 16 if side >= 48 else 32 if side >= 24 else 64 if side >= 12 else 128
        plan += [(filters, 1)] * (is_deep and filters == 64) + [(filters, 2)]
        side //= 2
    if is_deep:
        plan.append((128, 1))
    elif subject == "handwriting":
        plan[-1] = 64, 2
    # Normalising takes away a picture's contrast, which may be the number to predict.
    return [Convolution(filters=filters, pool=pool, norm=labels) for filters, pool in plan]


def _distortions(subject: str, info: DatasetInfo) -> Fields:
    if subject == "handwriting":
        return _DIGITS | {"fade": 0.4}
    if subject == "garments":
        return {"shift": 1.0, "flip": True, "fade": 0.3}
    return {"shift": rounded(min(info.shape[:2]) / 16), "flip": info.symmetric}
