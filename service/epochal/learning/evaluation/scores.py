"""Figures that say how good predictions are. Each is a finite number, or None if undefined."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epochal.data.tables.encoding.features import Floats

Probabilities = NDArray[np.floating[Any]]
Labels = NDArray[np.integer[Any]]

_LEAST_PROBABILITY = 1e-15


def accuracy(probabilities: Probabilities, actual: Labels) -> float:
    places = actual % probabilities.shape[1]
    return float(np.mean(probabilities.argmax(axis=1) == places))


def log_loss(probabilities: Probabilities, actual: Labels) -> float:
    given = probabilities[np.arange(len(actual)), actual].astype(np.float64)
    return float(-np.log(np.maximum(given, _LEAST_PROBABILITY)).mean()) + 0.0


def rmse(predicted: Floats, actual: Floats) -> float:
    errors = np.abs(predicted - actual)
    largest = float(errors.max())  # dividing by it keeps the squares from overflowing
    return largest and largest * math.sqrt(np.mean((errors / largest) ** 2))


def auc(probabilities: Probabilities, actual: Labels) -> float | None:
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


def classification(
    probabilities: Probabilities, actual: Labels, labels: list[int | str], trained_on: Labels
) -> dict[str, Any]:
    """The baseline answers each class's share of the training rows, whatever the row."""
    size = len(labels)
    pairs = actual.astype(np.int64) * size + probabilities.argmax(axis=1)
    confusion = np.bincount(pairs, minlength=size * size).reshape(size, size)
    hits, rows, chosen = (
        counts.tolist() for counts in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    shares = np.bincount(trained_on, minlength=size) / len(trained_on)
    commonest = int(shares.argmax())
    return {
        "rows": len(actual),
        "accuracy": sum(hits) / len(actual),
        "log_loss": log_loss(probabilities, actual),
        "auc": auc(probabilities, actual),
        "per_class": [
            {
                "class": label,
                "rows": rows[i],
                "precision": hits[i] / chosen[i] if chosen[i] else None,
                "recall": hits[i] / rows[i] if rows[i] else None,
                "f1": 2 * hits[i] / (rows[i] + chosen[i]) if rows[i] + chosen[i] else None,
            }
            for i, label in enumerate(labels)
        ],
        "confusion_matrix": confusion.tolist(),
        "baseline": {
            "prediction": labels[commonest],
            "accuracy": rows[commonest] / len(actual),
            "log_loss": log_loss(np.broadcast_to(shares, probabilities.shape), actual),
            "auc": 0.5,
        },
    }


def regression(predicted: Floats, actual: Floats, trained_on: Floats) -> dict[str, Any]:
    """The baseline answers the mean of the training rows, whatever the row."""
    mean = float(trained_on.mean())
    baseline = {"prediction": mean, **_errors(np.full(len(actual), mean), actual)}
    return {"rows": len(actual), **_errors(predicted, actual), "baseline": baseline}


def _errors(predicted: Floats, actual: Floats) -> dict[str, float | None]:
    error = rmse(predicted, actual)
    spread = rmse(np.full(len(actual), actual.mean()), actual)
    varies = actual.min() < actual.max() and error < spread * 1e150
    return {
        "rmse": error,
        "mae": float(np.abs(predicted - actual).mean()),
        "r2": 1 - (error / spread) ** 2 if varies else None,
    }
