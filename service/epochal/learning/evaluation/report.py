"""The report on a job's model: figures, warnings and what the dashboard draws."""

from msgspec import Struct
from msgspec.structs import replace

from epochal.learning.evaluation.doubts import doubts
from epochal.learning.evaluation.evaluate import Evaluation, evaluate
from epochal.learning.evaluation.insight import insight
from epochal.learning.preparation.parts import Parts
from epochal.model.trained import Model
from epochal.specs.reports import Figures, Insight

_TRAINING_SAMPLE = 5_000


class Report(Struct, frozen=True):
    validation: Figures | None
    test: Figures | None
    insight: Insight
    warnings: list[str]


def report(model: Model, parts: Parts, validation: Evaluation | None = None) -> Report:
    """This alone reads the test rows. `validation` stands in for that of the validation rows."""
    if not validation and parts.validation.size:
        validation = evaluate(model, parts.validation, parts.train)
    test = evaluate(model, parts.test, parts.train) if parts.test.size else None
    if not test and parts.train.source.outline.traits.exhaustive:
        test = _exhaustive(evaluate(model, parts.train))
    shown = test or validation or evaluate(model, parts.train.sample(_TRAINING_SAMPLE), parts.train)
    name = "test" if parts.test.size else "validation" if shown is validation else "training"
    return Report(
        validation.figures if validation else None,
        test.figures if test else None,
        insight(shown, name),
        [*doubts(shown, name)],
    )


def _exhaustive(training: Evaluation) -> Evaluation:
    """Any new row is one of these, so their figures are exactly what new rows will give."""
    exact = {name: (score.value, score.value) for name, score in training.scores.items()}
    return training._replace(figures=replace(training.figures, exhaustive=True, intervals=exact))
