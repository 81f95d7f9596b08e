"""Any model, on any labelled rows. Reports and contests for an alias both come from here."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.errors import Invalid
from epochal.learning.evaluation.figures import Figures, class_figures, value_figures
from epochal.learning.labelled import Labelled
from epochal.model.decoding import Classes, Label
from epochal.model.trained import Model
from epochal.specs.job import Metric


class Evaluation(NamedTuple):
    model: Model
    rows: Labelled
    estimates: NDArray[Any]
    """As `Model.estimate` gives them."""
    figures: Figures

    def score(self, metric: Metric) -> float:
        return float(getattr(self.figures, metric))


def evaluate(model: Model, rows: Labelled, usual: Labelled | None = None) -> Evaluation:
    """The baseline knows the `usual` rows, such as the training rows: by default, these."""
    decoding, known = model.decoding, (usual or rows).targets
    if isinstance(decoding, Classes) != bool(rows.classes):
        raise Invalid(f"The model is for {model.task}, and the rows are not.")
    estimates = model.estimate(rows.read(model.encoding))
    figures: Figures
    if isinstance(decoding, Classes) and rows.classes:
        labels, places = _joined(decoding, rows.classes)
        probabilities = np.pad(estimates, ((0, 0), (0, len(labels) - decoding.width)))
        figures = class_figures(probabilities, places[rows.targets], labels, places[known])
    else:
        figures = value_figures(estimates, rows.targets, known)
    return Evaluation(model, rows, estimates, figures)


def _joined(own: Classes, wanted: Classes) -> tuple[list[Label], NDArray[np.int32]]:
    """A model's `own` labels, then the `wanted` ones that it lacks; and each wanted one's place."""
    places = own.indices(wanted.spellings)
    lacking = np.flatnonzero(places < 0)
    if len(lacking) == wanted.width:
        raise Invalid("The model has none of the rows' classes.")
    places[lacking] = own.width + np.arange(len(lacking))
    return [*own.labels, *(wanted.labels[index] for index in lacking)], places
