"""Any model, on any labelled rows. Reports and contests for an alias both come from here."""

from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.errors import Invalid
from epochal.learning.evaluation.decisions import coverage, decision
from epochal.learning.evaluation.figures import class_figures, value_figures
from epochal.learning.evaluation.intervals import Draws, allowance, of_difference
from epochal.learning.evaluation.scores import Score
from epochal.learning.labelled import Labelled
from epochal.learning.preparation.periods import periods, recent
from epochal.model.decoding import Classes, Label
from epochal.model.trained import Model
from epochal.specs.job import Metric
from epochal.specs.reports import ClassFigures, Difference, Figures


class Evaluation(NamedTuple):
    model: Model
    rows: Labelled
    estimates: NDArray[Any]
    """As `Model.estimate` gives them."""
    figures: Figures
    scores: dict[str, Score]
    draws: Draws

    def score(self, metric: Metric) -> float:
        return float(getattr(self.figures, metric))


def evaluate(
    model: Model,
    rows: Labelled,
    usual: Labelled | None = None,
    estimates: NDArray[Any] | None = None,
) -> Evaluation:
    """The baseline knows the `usual` rows, or the latest of them in time: by default, these.

    `estimates` stand in for the model's own, where it has learned from the rows.
    """
    decoding, known = model.decoding, (recent(usual) if usual else rows).targets
    if isinstance(decoding, Classes) != bool(rows.classes):
        raise Invalid(f"The model is for {model.task}, and the rows are not.")
    values = None
    if estimates is None:
        estimates = model.estimate(values := rows.read(model.encoding))
    draws, actual = _draws(rows), rows.targets
    if isinstance(decoding, Classes) and rows.classes:
        labels, places = _joined(decoding, rows.classes)
        probabilities = np.pad(estimates, ((0, 0), (0, len(labels) - decoding.width)))
        served, actual = decoding.choose(estimates), places[rows.targets]
        positive, threshold = decoding.positive, decoding.threshold
        figures, scores = class_figures(
            probabilities, served, actual, labels, places[known], draws, positive
        )
        if threshold is not None:
            made = decision(threshold, served == positive, actual == positive, draws)
            figures = replace(figures, decision=made)
    else:
        figures, scores = value_figures(estimates, actual, known, draws)
    if model.conformal and values is not None:
        covered = coverage(model.conformal, estimates, values, actual, draws)
        figures = replace(figures, coverage=covered)
    return Evaluation(model, rows, estimates, figures, scores, draws)


def difference(one: Evaluation, other: Evaluation) -> dict[str, Difference]:
    """Each headline figure of `one` less that of `other`, which scored the very same rows."""
    assert np.array_equal(one.rows.rows, other.rows.rows)
    names = [name for name in one.scores if name in other.scores]
    if len({getattr(each.figures, "positive_class", None) for each in (one, other)}) > 1:
        names = [name for name in names if name != "average_precision"]  # of different classes
    draws, found = one.draws, {}
    for name in names:
        ours, theirs = one.scores[name], other.scores[name]
        gap = Score(ours.value - theirs.value, ours.influence - theirs.influence)
        interval = None
        if draws.several:
            least = max(_least_reach(one, name), _least_reach(other, name))
            interval = of_difference(gap, draws, least)
        found[name] = Difference(gap.value, interval)
    return found


def _draws(rows: Labelled) -> Draws:
    if (stretches := periods(rows)) is not None:
        return Draws.of(rows.size, stretches, are_periods=True)
    return Draws.of(rows.size, None if rows.clusters is None else rows.clusters[rows.rows])


def _least_reach(evaluation: Evaluation, name: str) -> float:
    """Two classifiers that agree on these rows, or get them all right, may differ on the next."""
    if name == "accuracy":
        return 3 / evaluation.draws.worth()  # The rule of three, for what was never seen.
    if not isinstance(evaluation.figures, ClassFigures):
        return 0
    return allowance(evaluation.scores[name], evaluation.draws, evaluation.figures.intervals[name])


def _joined(own: Classes, wanted: Classes) -> tuple[list[Label], NDArray[np.int32]]:
    """A model's `own` labels, then the `wanted` ones that it lacks; and each wanted one's place."""
    places = own.indices(wanted.spellings)
    lacking = np.flatnonzero(places < 0)
    if len(lacking) == wanted.width:
        raise Invalid("The model has none of the rows' classes.")
    places[lacking] = own.width + np.arange(len(lacking))
    return [*own.labels, *(wanted.labels[index] for index in lacking)], places
