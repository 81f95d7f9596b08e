"""How good estimates are. Each figure is a finite number, or None if it is undefined."""

import numpy as np
from msgspec import Struct, field

from epochal.data.protocols import Floats
from epochal.learning.evaluation.scores import ClassIndices, Probabilities, auc, log_loss, rmse
from epochal.model.decoding import Label


class OneClass(Struct, frozen=True):
    label: Label = field(name="class")
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None


class ClassBaseline(Struct, frozen=True):
    """It answers each class's usual share, whatever the row."""

    prediction: Label
    accuracy: float
    log_loss: float
    auc: float = 0.5


class ClassFigures(Struct, frozen=True):
    rows: int
    accuracy: float
    log_loss: float
    auc: float | None
    per_class: list[OneClass]
    confusion_matrix: list[list[int]]
    baseline: ClassBaseline


class ValueBaseline(Struct, frozen=True):
    """It answers the usual mean, whatever the row."""

    prediction: float
    rmse: float
    mae: float
    r2: float | None


class ValueFigures(Struct, frozen=True):
    rows: int
    rmse: float
    mae: float
    r2: float | None
    baseline: ValueBaseline


Figures = ClassFigures | ValueFigures


def class_figures(
    probabilities: Probabilities, actual: ClassIndices, labels: list[Label], usual: ClassIndices
) -> ClassFigures:
    size, count = len(labels), len(actual)
    pairs = actual.astype(np.int64) * size + probabilities.argmax(axis=1)
    confusion = np.bincount(pairs, minlength=size * size).reshape(size, size)
    hits, rows, chosen = (
        counts.tolist() for counts in (confusion.diagonal(), confusion.sum(1), confusion.sum(0))
    )
    per_class = [
        OneClass(label, n, _share(hit, said), _share(hit, n), _share(2 * hit, n + said))
        for label, hit, n, said in zip(labels, hits, rows, chosen, strict=True)
    ]
    shares = np.bincount(usual, minlength=size) / len(usual)
    commonest, by_shares = int(shares.argmax()), np.broadcast_to(shares, probabilities.shape)
    return ClassFigures(
        count,
        sum(hits) / count,
        log_loss(probabilities, actual),
        auc(probabilities, actual),
        per_class,
        confusion.tolist(),
        ClassBaseline(labels[commonest], rows[commonest] / count, log_loss(by_shares, actual)),
    )


def value_figures(predicted: Floats, actual: Floats, usual: Floats) -> ValueFigures:
    mean = float(usual.mean())
    baseline = ValueBaseline(mean, *_errors(np.full(len(actual), mean), actual))
    return ValueFigures(len(actual), *_errors(predicted, actual), baseline)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _errors(predicted: Floats, actual: Floats) -> tuple[float, float, float | None]:
    """RMSE, MAE and R²."""
    error = rmse(predicted, actual)
    spread = rmse(np.full(len(actual), actual.mean()), actual)
    varies = actual.min() < actual.max() and error < spread * 1e150
    r2 = 1 - (error / spread) ** 2 if varies else None
    return error, float(np.abs(predicted - actual).mean()), r2
