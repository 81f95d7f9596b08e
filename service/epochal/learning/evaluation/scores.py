"""The formulas of the scores, each with the part that every row has in it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Floats, Indices

Probabilities = NDArray[np.floating[Any]]
ClassIndices = NDArray[np.integer[Any]]

LEAST_PROBABILITY = 1e-15
_TOP = 0.1


class Score(NamedTuple):
    value: float
    influence: Floats
    """About how much the value would rise if a row counted twice. Intervals come from these."""


def mean(values: Floats) -> Score:
    value = float(values.mean()) + 0.0  # never -0.0
    return Score(value, (values - value) / len(values))


def surprise(probabilities: Probabilities) -> Floats:
    return -np.log(np.maximum(probabilities.astype(np.float64), LEAST_PROBABILITY))


def log_loss(probabilities: Probabilities, actual: ClassIndices) -> Score:
    return mean(surprise(probabilities[np.arange(len(actual)), actual]))


def mae(predicted: Floats, actual: Floats) -> Score:
    return mean(np.abs(predicted - actual))


def rmse(predicted: Floats, actual: Floats) -> Score:
    errors = np.abs(predicted - actual)
    largest = float(errors.max()) or 1  # dividing by it keeps the squares from overflowing
    square, influence = mean((errors / largest) ** 2)
    root = square**0.5
    return Score(largest * root, influence * (largest / (2 * root or 1)))


def r2(error: Score, actual: Floats) -> Score | None:
    """From the RMSE. None if the targets don't vary."""
    spread = rmse(np.full(len(actual), actual.mean()), actual)
    if actual.min() == actual.max() or error.value >= spread.value * 1e100:
        return None
    ratio = error.value / spread.value
    influence = (error.influence - ratio * spread.influence) / spread.value
    return Score(1 - ratio**2, -2 * ratio * influence)


def ranking(chances: Probabilities, own: Indices) -> tuple[Score, Score]:
    """AUC and average precision: how well one class's `chances` put its `own` rows first."""
    levels, hits = np.unique(chances[own], return_counts=True)
    positives, negatives = len(own), len(chances) - len(own)
    # A row's place is 2k + 1 on level k, and 2k just below it, so only the class's rows are sorted.
    edges = np.column_stack([levels, np.nextafter(levels, 2)]).ravel()
    places = np.searchsorted(edges, chances, "right")
    rows = np.bincount(places, minlength=len(edges) + 1)
    ours = np.zeros(len(rows))
    ours[1::2] = hits
    others = rows - ours

    def by_row(if_own: Floats, if_other: Floats) -> Floats:
        values = if_other.take(places)
        values[own] = if_own[places[own]]
        return values

    # A tie counts half.
    beats = (others.cumsum() - others / 2) / negatives
    beaten = 1 - (ours.cumsum() - ours / 2) / positives
    auc = float(ours @ beats) / positives
    by_auc = by_row((beats - auc) / positives, (beaten - auc) / negatives)

    found, taken = ours[::-1].cumsum()[::-1], np.maximum(rows[::-1].cumsum()[::-1], 1)
    precision = found / taken
    average = float(ours @ precision) / positives
    # A row also counts in the precision of each of the class's rows at or below it.
    gain, loss = ((ours * part / taken).cumsum() for part in (1 - precision, precision))
    by_average = by_row((precision - average + gain) / positives, -loss / positives)
    return Score(auc, by_auc), Score(average, by_average)


def lift(chances: Probabilities, own: NDArray[np.bool_]) -> float:
    """How many times commoner a class is in the tenth of the rows likeliest to have it."""
    count = max(1, round(_TOP * len(own)))
    cut = np.partition(chances, -count)[-count]
    above = own[chances > cut]
    found = above.sum() + (count - len(above)) * own[chances == cut].mean()
    return float(found / count / own.mean())
