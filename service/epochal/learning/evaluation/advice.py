"""Plain warnings: what a job decided by itself, and signs that its model is not what it seems."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.tables.encoding.table import TableEncoding
from epochal.data.tables.reading.names import listed
from epochal.data.tables.selection import select_columns
from epochal.learning.planning.checks import MOST_CLASSES, infer_task, target_column
from epochal.learning.preparation.leaks import find_leaks
from epochal.learning.preparation.parts import Part, Parts
from epochal.model.trained import Encoding
from epochal.specs.job import JobSpec


def before_training(spec: JobSpec, parts: Parts, encoding: Encoding) -> Iterator[str]:
    info = parts.train.source.info
    target = target_column(spec, info)
    open_to_both = target.type == "number" and target.integer and target.distinct > 2
    if open_to_both and spec.task == infer_task(target, info.rows):
        other = "regression" if parts.classes else "classification"
        remedy = f" Set `task` to {other} if that is what you want."
        yield (
            f"The target {target.name!r} holds {target.distinct:,} different whole numbers, and "
            f"the task is {spec.task}.{remedy if target.distinct <= MOST_CLASSES else ''}"
        )
    if parts.classes:
        yield from _small_classes(spec, parts, parts.classes.labels)
    if spec.training.early_stopping and not parts.validation.size:
        yield "Early stopping needs validation rows. There are none, so every epoch runs."
    if isinstance(encoding, TableEncoding):
        yield from _columns_left_out(spec, parts.train, encoding)
        if leaks := find_leaks(parts.train, encoding, classes=bool(parts.classes)):
            yield (
                f"Possible leak: {listed(leaks)} can give the target away almost exactly. If that "
                "is not known when you predict, add it to `ignore`, or the scores will mislead."
            )


def after_training(figures: dict[str, Any], outputs: NDArray[np.float32], rows: str) -> list[str]:
    """`figures` and `outputs` are those of the test, validation or training `rows`."""
    warnings = []
    baseline = figures["baseline"]
    name = "accuracy" if "accuracy" in figures else "rmse"
    gain = figures[name] - baseline[name]
    # A gain that chance could explain is none.
    if name == "accuracy":
        share = baseline[name]
        better = gain > np.sqrt(share * (1 - share) / figures["rows"]) or figures[name] == 1
        answers = outputs.argmax(axis=1)
        constant = answers.min() == answers.max() and figures[name] < 1
    else:
        better = -gain > 0.01 * baseline[name]
        constant = np.ptp(outputs) < 1e-3  # of the target's spread
    if not better:
        ranks = figures.get("auc") or 0
        solace = f" Its probabilities still rank rows (AUC {ranks:.2f})." if ranks >= 0.65 else ""
        warnings.append(
            f"The model is no better than the baseline, chance aside: on the {rows} rows its "
            f"{name} is {figures[name]:.4g}, against {baseline[name]:.4g} for always answering "
            f"{_shown(baseline['prediction'])}.{solace}"
        )
    if constant and len(outputs) > 1:
        warnings.append(
            f"The model's predictions are constant: every one of the {rows} rows gets the same "
            "answer. Try more epochs, another learning rate or, for a rare class, `class_weights`."
        )
    return warnings


def _small_classes(spec: JobSpec, parts: Parts, labels: list[int | str]) -> Iterator[str]:
    train, validation, test = (
        np.bincount(part.targets, minlength=len(labels)) for part in parts[:3]
    )

    def those(chosen: NDArray[np.bool_]) -> str:
        names = [str(labels[index]) for index in np.flatnonzero(chosen)]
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


def _columns_left_out(spec: JobSpec, train: Part, encoding: TableEncoding) -> Iterator[str]:
    used, reasons = select_columns(spec, train.source.info)
    inputs = {item.name for item in encoding.inputs}
    why = "unknown to the model of init_from" if spec.init_from else "constant in the training rows"
    reasons |= {column.name: why for column in used if column.name not in inputs}
    for reason in dict.fromkeys(reasons.values()):
        if names := [name for name in reasons if reasons[name] == reason and name not in inputs]:
            remedy = " Name a column in `keep` to use it." if reason == "an id" else ""
            yield f"Left out as {reason}: {listed(names, most=50)}.{remedy}"


def _shown(prediction: Any) -> str:
    return f"{prediction:.4g}" if isinstance(prediction, float) else listed([str(prediction)])
