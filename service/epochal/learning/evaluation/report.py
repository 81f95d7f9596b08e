"""The report on a finished job's model: figures, warnings and what the dashboard draws."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.learning.evaluation import advice, scores
from epochal.learning.evaluation.insight import insight
from epochal.learning.preparation.parts import Part
from epochal.learning.preparation.problem import Problem, encode
from epochal.model.answers import Classes
from epochal.model.trained import Model


class Report(NamedTuple):
    validation: dict[str, Any] | None
    test: dict[str, Any] | None
    insight: dict[str, Any]
    warnings: list[str]
    """Only those that the problem did not have."""


class _Scored(NamedTuple):
    part: Part
    outputs: NDArray[np.float32]
    figures: dict[str, Any]


def report(problem: Problem, model: Model) -> Report:
    """Score `model`, which must come from `problem.model`. This alone reads the test rows."""
    parts = problem.parts

    def score(part: Part, outputs: NDArray[np.float32]) -> _Scored:
        target, trained_on = model.target, parts.train.targets
        if isinstance(target, Classes):
            figures = scores.classification(outputs, part.targets, target.labels, trained_on)
        else:
            figures = scores.regression(target.decode(outputs), part.targets, trained_on)
        return _Scored(part, outputs, figures)

    def predict_and_score(part: Part) -> _Scored:
        return score(part, model.network.predict(encode(part, model.encoding)))

    validation = test = None
    if problem.holds_nothing_out:
        validation = test = score(parts.train, model.network.predict(problem.train.rows))
    if problem.validation:
        validation = score(parts.validation, model.network.predict(problem.validation.rows))
    if parts.test.size:
        test = predict_and_score(parts.test)
    shown = test or validation or predict_and_score(parts.train.sample(5_000))
    rows = "test" if test else "validation" if validation else "training"
    return Report(
        validation.figures if validation else None,
        test.figures if test else None,
        {"rows": rows, **insight(model, shown.part, shown.outputs)},
        advice.after_training(shown.figures, shown.outputs, rows),
    )
