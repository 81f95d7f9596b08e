"""The formulas of the scores."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.protocols import Floats

Probabilities = NDArray[np.floating[Any]]
ClassIndices = NDArray[np.integer[Any]]

_LEAST_PROBABILITY = 1e-15


def log_loss(probabilities: Probabilities, actual: ClassIndices) -> float:
    given = probabilities[np.arange(len(actual)), actual].astype(np.float64)
    return float(-np.log(np.maximum(given, _LEAST_PROBABILITY)).mean()) + 0.0


def rmse(predicted: Floats, actual: Floats) -> float:
    errors = np.abs(predicted - actual)
    largest = float(errors.max())  # dividing by it keeps the squares from overflowing
    return largest and largest * math.sqrt(np.mean((errors / largest) ** 2))


def auc(probabilities: Probabilities, actual: ClassIndices) -> float | None:
    """The area under the ROC curve: with many classes, the mean of each against the rest."""
    present = np.unique(actual)
    if len(present) < 2:
        return None
    areas = []
    for label in present[1:] if probabilities.shape[1] == 2 else present:
        column, positive = probabilities[:, label], actual == label
        others, own = np.sort(column[~positive]), np.sort(column[positive])
        # A tie counts half.
        below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        areas.append(below.sum() / (2 * len(own) * len(others)))
    return float(np.mean(areas))
