"""Warnings about a model that is not what it seems."""

from collections.abc import Iterator

import numpy as np

from epochal.learning.evaluation.evaluate import Evaluation
from epochal.specs.reports import ClassFigures
from epochal.wording import listed


def doubts(evaluation: Evaluation, name: str) -> Iterator[str]:
    """`name` says which rows were evaluated: test, validation or training."""
    figures, estimates, solace = evaluation.figures, evaluation.estimates, ""
    # A gain that chance could explain is none.
    if isinstance(figures, ClassFigures):
        metric, own, usual = "accuracy", figures.accuracy, figures.baseline.accuracy
        better = own - usual > np.sqrt(usual * (1 - usual) / figures.rows) or own == 1
        constant = np.count_nonzero(np.sum(figures.confusion_matrix, axis=0)) == 1 and own < 1
        answer = listed([str(figures.baseline.prediction)])
        if figures.auc and figures.auc >= 0.65:
            solace = f" Its probabilities still rank rows (AUC {figures.auc:.2f})."
    else:
        metric, own, usual = "rmse", figures.rmse, figures.baseline.rmse
        better = usual - own > 0.01 * usual
        constant = np.ptp(estimates) < 1e-3 * evaluation.model.decoding.scale
        answer = f"{figures.baseline.prediction:.4g}"
    if not better:
        yield (
            f"The model is no better than the baseline, chance aside: on the {name} rows its "
            f"{metric} is {own:.4g}, against {usual:.4g} for always answering {answer}.{solace}"
        )
    if constant and figures.rows > 1:
        yield (
            f"The model's predictions are constant: every one of the {name} rows gets the same "
            "answer. Try more epochs, another learning rate or, for a rare class, `class_weights`."
        )
