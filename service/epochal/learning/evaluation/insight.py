"""What a model has learned, in bounded samples for the dashboard to draw."""

from typing import Any

import numpy as np

from epochal.learning.evaluation import scores
from epochal.learning.evaluation.decisions import calibration
from epochal.learning.evaluation.evaluate import Evaluation
from epochal.learning.labelled import Labelled
from epochal.learning.preparation.thresholds import Curve
from epochal.model.decoding import Classes
from epochal.model.trained import Model
from epochal.specs.reports import Band, Cut, Importance, Insight, Mistake

_CUTS = 100
_PAIRS = 500
_POINTS = 1_000
_MISTAKES = 100
_MISTAKE_BYTES = 1_000_000
_IMPORTANCE_ROWS = 2_000
_IMPORTANCE_PRODUCTS = 3e10  # multiplications in all: a second or two


def insight(evaluation: Evaluation, name: str) -> Insight:
    model, rows = evaluation.model, evaluation.rows
    encoding = model.encoding
    return Insight(
        name,
        None if model.classes else _predicted_actual(evaluation),
        _importance(model, rows) if encoding.variables else None,
        _misclassified(evaluation) if encoding.picture and model.classes else None,
        _points(model, rows.sample(_POINTS)) if encoding.axes else None,
        None if model.decoding.positive is None else _thresholds(evaluation),
        _calibration(evaluation) if model.classes else None,
    )


def _thresholds(evaluation: Evaluation) -> list[Cut]:
    """From the lowest up, at even steps of recall."""
    positive = evaluation.model.decoding.positive
    curve = Curve.of(evaluation.estimates[:, positive], evaluation.rows.targets == positive)
    cuts = np.column_stack([curve.thresholds, curve.precision, curve.recall])
    if len(cuts) > _CUTS:
        cuts = cuts[np.unique(np.searchsorted(curve.recall, np.linspace(0, 1, _CUTS)))]
    return [Cut(*cut) for cut in cuts[::-1].tolist()]


def _calibration(evaluation: Evaluation) -> list[Band]:
    estimates, positive = evaluation.estimates, evaluation.model.decoding.positive
    about = estimates.argmax(axis=1) if positive is None else np.full(len(estimates), positive)
    chances = estimates[np.arange(len(estimates)), about]
    return calibration(chances, evaluation.rows.targets == about, evaluation.draws)


def _predicted_actual(evaluation: Evaluation) -> list[list[float]]:
    rows = evaluation.rows
    shown = np.linspace(0, rows.size - 1, min(_PAIRS, rows.size)).astype(int)
    return list(np.column_stack([evaluation.estimates[shown], rows.targets[shown]]).tolist())


def _importance(model: Model, rows: Labelled) -> list[Importance]:
    """The largest first."""
    owners = [variable.column for variable in model.encoding.variables]
    columns = dict.fromkeys(owners)
    per_row = model.blend.multiplications(3 * len(owners))  # A variable sets at most three inputs.
    count = int(np.clip(_IMPORTANCE_PRODUCTS / per_row / len(columns), 10, _IMPORTANCE_ROWS))
    sample = rows.sample(count)
    # A few rows are repeated, which averages over several shuffles.
    repeats = int(np.clip(count // sample.size, 1, 10))
    cells = np.tile(sample.read(model.encoding).T, repeats)
    actual = np.tile(sample.targets, repeats)
    order = np.random.default_rng(0).permutation(len(actual))

    def loss() -> float:
        estimates = model.estimate(cells.T)
        return (scores.log_loss if model.classes else scores.rmse)(estimates, actual).value

    usual, found, names = loss(), [], np.array(owners)
    for column in columns:
        own = names == column
        original = cells[own]
        cells[own] = original[:, order]
        found.append(Importance(column, loss() - usual))
        cells[own] = original
    return sorted(found, key=lambda item: -item.importance)


def _points(model: Model, sample: Labelled) -> list[list[Any]]:
    places = sample.read(model.encoding)
    known = np.isfinite(places).all(axis=1)
    targets = sample.targets[known].tolist()
    labels = [sample.classes.labels[index] for index in targets] if sample.classes else targets
    return [[x, y, label] for (x, y), label in zip(places[known].tolist(), labels, strict=True)]


def _misclassified(evaluation: Evaluation) -> list[Mistake]:
    """The most confident mistakes first."""
    model, rows, probabilities = evaluation.model, evaluation.rows, evaluation.estimates
    assert isinstance(model.decoding, Classes)
    assert model.classes
    actual, predicted = rows.targets, model.decoding.choose(probabilities)
    wrong = np.flatnonzero(predicted != actual)
    wrong = wrong[np.argsort(-probabilities[wrong, predicted[wrong]], kind="stable")]
    wrong = wrong[: min(_MISTAKES, _MISTAKE_BYTES // model.encoding.width)]
    if not len(wrong):
        return []
    images = rows._replace(rows=rows.rows[wrong]).read(model.encoding).astype(np.uint8)
    return [
        Mistake(image.tobytes(), model.classes[actual[row]], model.classes[predicted[row]])
        for row, image in zip(wrong, images, strict=True)
    ]
