"""Warnings before training: what a job decided by itself, and what may mislead it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from epochal.data.dataset import Selection
from epochal.data.protocols import Encoding
from epochal.learning.planning.checks import MOST_CLASSES
from epochal.learning.planning.defaults.tasks import infer_task
from epochal.learning.preparation.parts import Parts
from epochal.specs.job import JobSpec
from epochal.wording import listed

_USELESS = "text that does not help to predict the target"
_UNSHARED = "text that no two training rows share a word of"


def notices(spec: JobSpec, selection: Selection, parts: Parts, encoding: Encoding) -> Iterator[str]:
    target, info, classes = selection.target, parts.train.source.info, parts.train.classes
    open_to_both = target.type == "number" and target.integer and target.distinct > 2
    if open_to_both and spec.task == infer_task(target, info.rows):
        other = "regression" if classes else "classification"
        remedy = f" Set `task` to {other} if that is what you want."
        yield (
            f"The target {target.name!r} holds {target.distinct:,} different whole numbers, and "
            f"the task is {spec.task}.{remedy if target.distinct <= MOST_CLASSES else ''}"
        )
    if classes:
        yield from _small_classes(spec, parts, classes.spellings)
    if spec.training.early_stopping and not (parts.validation.size or spec.folds):
        yield "Early stopping needs validation rows. There are none, so every epoch runs."
    yield from _columns_left_out(spec, selection, encoding)


def _small_classes(spec: JobSpec, parts: Parts, labels: list[str]) -> Iterator[str]:
    train, validation, test = (np.bincount(part.targets, minlength=len(labels)) for part in parts)

    def those(chosen: NDArray[np.bool_]) -> str:
        names = [labels[index] for index in np.flatnonzero(chosen)]
        return f"the class{'es' * (len(names) > 1)} {listed(names)}" if names else ""

    if absent := those(train == 0):
        yield f"No training row has {absent}, which the model therefore can't learn."
    judged = test if test.any() else validation
    if judged.any() and (unjudged := those((train > 0) & (judged == 0))):
        yield (
            f"No row of {unjudged} was held out for the report. "
            "Those rows went to training, and the figures say nothing of them."
        )
    if spec.samples_per_class and (short := those(train < spec.samples_per_class)):
        yield f"There are fewer rows of {short} than `samples_per_class`. All were used."


def _columns_left_out(spec: JobSpec, selection: Selection, encoding: Encoding) -> Iterator[str]:
    inputs = {variable.column for variable in encoding.variables}
    why = "unknown to the model of init_from" if spec.init_from else "constant in the training rows"
    reasons = selection.left_out | {column.name: why for column in selection.used}
    if not spec.init_from:
        prose = {it.name for it in selection.used if it.type == "text"} | {*selection.texts}
        useless = [it.name for it in selection.used if it.name in prose]
        reasons |= {name: _UNSHARED if name in spec.keep else _USELESS for name in useless}
    for reason in dict.fromkeys(reasons.values()):
        if names := [name for name in reasons if reasons[name] == reason and name not in inputs]:
            remedy = " Name a column in `keep` to use it." if reason in ("an id", _USELESS) else ""
            yield f"Left out as {reason}: {listed(names, most=50)}.{remedy}"
