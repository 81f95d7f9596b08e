"""Convolutions and their training, sized to a dataset of pictures."""

import math

from epochal.engine import Stem
from epochal.learning.planning.defaults.recipes import RECIPES
from epochal.learning.planning.defaults.subjects import Facts, batch_size_for, rounded
from epochal.specs.job import Fields, JobSpec
from epochal.specs.sections import Convolution

SMALLEST_SIDE = 8
_WORK = {False: 3e12, True: 1.3e13}
"""Multiplications of the forward passes in all: half a minute of a core, or two with `accurate`."""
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
    stages = spec.model.convolutions or _stages(info.shape, subject, norm=labels)
    stem = Stem.of(stages, info.shape)
    assert stem
    batch_size = batch_size_for(rows, 128)
    wanted = math.ceil(_STEPS[accurate] * batch_size / rows)
    affordable = round(_WORK[accurate] / (rows * stem.multiplications))
    training: Fields = {
        "epochs": max(_FEWEST_EPOCHS, min(wanted, affordable, _MOST_EPOCHS[accurate])),
        "batch_size": batch_size,
        "learning_rate": 0.008 if all(stage.norm for stage in stages) else 0.003,
        "weight_decay": 0.2,
        "label_smoothing": 0.1,
    }
    # A distortion keeps a picture's class, but may change a number measured from it.
    if labels and info.is_picture and min(info.shape[:2]) >= 16:
        training["augmentation"] = _distortions(subject, min(info.shape[:2])) | {"fade": 0.3}
    model = {"convolutions": [stage.model_dump() for stage in stages], "hidden": [128]}
    return {"model": model, "training": training}


def _convolves(spec: JobSpec, facts: Facts) -> bool:
    given, info = spec.model.model_fields_set, facts.outline.info
    if "convolutions" in given or "hidden" in given or spec.preset in RECIPES:
        return bool(spec.model.convolutions)
    is_wanted = facts.accurate or not facts.outline.traits.published
    return is_wanted and info.is_picture and min(info.shape[:2]) >= SMALLEST_SIDE


def _stages(shape: list[int], subject: str, norm: bool) -> list[Convolution]:
    """Halve the picture down to 3 to 5 pixels, with more filters as it shrinks."""
    stages, side = [], min(shape[:2])
    while side >= 6:
        filters = 16 if side >= 48 else 32 if side >= 24 else 64 if side >= 12 else 128
        if side < 12 and subject == "pictures":
            stages.append(Convolution(filters=filters, pool=1, norm=norm))
        stages.append(Convolution(filters=filters, norm=norm))
        side //= 2
    return stages


def _distortions(subject: str, side: int) -> Fields:
    if subject == "handwriting":
        return _DIGITS
    if subject == "garments":
        return {"shift": 1.0, "flip": True}
    # Uploaded pictures are never mirrored, as they may be letters or arrows.
    return {"shift": rounded(side / 16)}
