"""The report on a job's model: figures, warnings and what the dashboard draws."""

from msgspec import Struct

from epochal.learning.evaluation.doubts import doubts
from epochal.learning.evaluation.evaluate import evaluate
from epochal.learning.evaluation.figures import Figures
from epochal.learning.evaluation.insight import Insight, insight
from epochal.learning.preparation.parts import Parts
from epochal.model.trained import Model

_TRAINING_SAMPLE = 5_000


class Report(Struct, frozen=True):
    validation: Figures | None
    test: Figures | None
    insight: Insight
    warnings: list[str]


def report(model: Model, parts: Parts) -> Report:
    """This alone reads the test rows."""
    validation, test = (
        evaluate(model, rows, parts.train) if rows.size else None for rows in parts.judges()
    )
    shown = test or validation or evaluate(model, parts.train.sample(_TRAINING_SAMPLE), parts.train)
    name = "test" if test else "validation" if validation else "training"
    return Report(
        validation.figures if validation else None,
        test.figures if test else None,
        insight(shown, name),
        [*doubts(shown, name)],
    )
