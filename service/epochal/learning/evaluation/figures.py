"""How good estimates are. Each figure is a finite number, or None if it is undefined."""

from typing import NamedTuple

import numpy as np

from epochal.data.protocols import Floats
from epochal.learning.evaluation import scores
from epochal.learning.evaluation.intervals import Draws, of_loss, of_r2, of_share, widened_in_time
from epochal.learning.evaluation.scores import ClassIndices, Probabilities, Score
from epochal.specs.reports import (
    ClassBaseline,
    ClassFigures,
    Figures,
    Label,
    OneClass,
    ValueBaseline,
    ValueFigures,
)

_MOST_ODDS = 50_000


class Measured(NamedTuple):
    figures: Figures
    scores: dict[str, Score]
    """The headline figures that are defined, by name."""


def class_figures(
    probabilities: Probabilities,
    predicted: ClassIndices,
    actual: ClassIndices,
    labels: list[Label],
    usual: ClassIndices,
    draws: Draws,
    positive: int | None = None,
) -> Measured:
    """Of two classes, the `positive` one is by default the rarer among the `usual`."""
    size, count = len(labels), len(actual)
    pairs = actual.astype(np.int64) * size + predicted
    confusion = np.bincount(pairs, minlength=size * size).reshape(size, size)
    hits, rows, chosen = (
        counts.tolist() for counts in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    shares = np.bincount(usual, minlength=size) / len(usual)
    if positive is None or size != 2:
        positive = int(shares[1] <= shares[0]) if size == 2 else None
    found = {
        "accuracy": scores.mean((predicted == actual).astype(np.float64)),
        "log_loss": scores.log_loss(probabilities, actual),
    }
    ranks = _rank(probabilities, actual, positive, draws) if max(rows) < count else None
    if ranks:
        found |= {"auc": ranks.auc, "average_precision": ranks.average_precision}
    intervals = {}
    if draws.several:
        mistake = _cost_of_a_mistake(probabilities, predicted) / draws.worth()
        intervals["accuracy"] = of_share(found["accuracy"], draws, draws.worth())
        intervals["log_loss"] = of_loss(found["log_loss"], draws, mistake)
        if ranks:
            intervals["auc"] = of_share(ranks.auc, draws, ranks.trials)
            intervals["average_precision"] = of_share(ranks.average_precision, draws, ranks.trials)
    per_class = [
        OneClass(
            labels[index],
            n,
            _share(hit, said),
            _share(hit, n),
            _share(2 * hit, n + said),
            ranks.by_class.get(index) if ranks else None,
        )
        for index, (hit, n, said) in enumerate(zip(hits, rows, chosen, strict=True))
    ]
    commonest = int(shares.argmax())
    figures = ClassFigures(
        rows=count,
        accuracy=found["accuracy"].value,
        log_loss=found["log_loss"].value,
        auc=ranks.auc.value if ranks else None,
        average_precision=ranks.average_precision.value if ranks else None,
        positive_class=None if positive is None else labels[positive],
        lift=ranks.lift if ranks else None,
        intervals=intervals,
        per_class=per_class,
        confusion_matrix=confusion.tolist(),
        baseline=ClassBaseline(
            labels[commonest],
            rows[commonest] / count,
            float(scores.surprise(shares)[actual].mean()) + 0.0,
            ranks.by_chance if ranks else None,
        ),
    )
    return Measured(figures, found)


def value_figures(predicted: Floats, actual: Floats, usual: Floats, draws: Draws) -> Measured:
    found, mean = _errors(predicted, actual), float(usual.mean())
    baseline = ValueBaseline(mean, *_values(_errors(np.full(len(actual), mean), actual)))
    intervals = {}
    if draws.several:
        intervals["rmse"] = of_loss(found["rmse"], draws, power=2)
        intervals["mae"] = of_loss(found["mae"], draws)
        if "r2" in found:
            intervals["r2"] = of_r2(found["r2"], draws)
        if draws.are_periods:
            intervals = widened_in_time(intervals, found, predicted - actual, draws)
    return Measured(ValueFigures(len(actual), *_values(found), baseline, intervals), found)


class _Ranks(NamedTuple):
    auc: Score
    average_precision: Score
    by_class: dict[int, float]
    """Each class's average precision."""
    by_chance: float
    lift: float | None
    trials: float
    """How many draws the ranking rests on: those of its rare classes."""


def _rank(
    probabilities: Probabilities, actual: ClassIndices, positive: int | None, draws: Draws
) -> _Ranks:
    """Of the `positive` class, or else the mean of each class against the rest."""
    present = np.unique(actual).tolist()
    judged = len(present) if positive is None else 1
    values, influences, by_class, rarity = np.zeros(2), np.zeros((2, len(actual))), {}, 0.0
    for label in present:
        own = np.flatnonzero(actual == label)
        auc, precision = scores.ranking(np.ascontiguousarray(probabilities[:, label]), own)
        by_class[label], rarity = precision.value, rarity + 1 / draws.worth(own)
        # Two classes have one AUC. Like other libraries, take it from the second.
        for place, score, wanted in (0, auc, 1), (1, precision, positive):
            if positive is None or label == wanted:
                values[place] += score.value
                influences[place] += score.influence
    auc, precision = map(Score, (values / judged).tolist(), influences / judged)
    by_chance, lift = 1 / judged, None
    if positive is not None:
        is_own = actual == positive
        by_chance, lift = float(is_own.mean()), scores.lift(probabilities[:, positive], is_own)
    return _Ranks(auc, precision, by_class, by_chance, lift, judged**2 / rarity)


def _cost_of_a_mistake(probabilities: Probabilities, predicted: ClassIndices) -> float:
    """The log loss of a wrong answer, by the model's own odds: the rows may hold none."""
    some = slice(None, None, 1 + probabilities.size // _MOST_ODDS)
    others = np.maximum(probabilities[some], scores.LEAST_PROBABILITY, dtype=np.float64)
    others[np.arange(len(others)), predicted[some]] = 0
    return float((others * scores.surprise(others)).sum() / (others.sum() or 1))


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _errors(predicted: Floats, actual: Floats) -> dict[str, Score]:
    found = {"rmse": scores.rmse(predicted, actual), "mae": scores.mae(predicted, actual)}
    return found | ({"r2": r2} if (r2 := scores.r2(found["rmse"], actual)) else {})


def _values(errors: dict[str, Score]) -> tuple[float, float, float | None]:
    return errors["rmse"].value, errors["mae"].value, errors["r2"].value if "r2" in errors else None
