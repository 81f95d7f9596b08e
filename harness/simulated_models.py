"""Evaluations of made-up models, whose true figures are known: those of very many rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit, logit

from epochal.learning.evaluation.doubts import doubts
from epochal.learning.evaluation.evaluate import Evaluation, difference
from epochal.learning.evaluation.figures import class_figures, value_figures
from epochal.learning.evaluation.intervals import Draws
from epochal.learning.labelled import Labelled

Random = np.random.Generator


def noise(random: Random, rows: int, size: int) -> np.ndarray:
    """Standard normal. Each run of `size` rows shares two thirds of its variance."""
    return 0.8 * random.normal(size=rows)[np.arange(rows) // size] + 0.6 * random.normal(size=rows)


def evaluation(
    estimates: np.ndarray, actual: np.ndarray, size: int, usual: np.ndarray | None = None
) -> Evaluation:
    usual = actual if usual is None else usual
    rows = np.arange(len(actual))
    draws = Draws.of(len(rows), rows // size if size > 1 else None)
    if estimates.ndim == 1:
        found = value_figures(estimates, actual, usual, draws)
    else:
        labels = [*range(estimates.shape[1])]
        found = class_figures(estimates, estimates.argmax(axis=1), actual, labels, usual, draws)
    return Evaluation(None, Labelled(None, rows, actual, None), estimates, *found, draws)


def two_classes(
    random: Random, rows: int, gap: float, share: float = 0.4, size: int = 1
) -> list[Evaluation]:
    """A calibrated model whose classes lie `gap` deviations apart, and one that sees more noise."""
    while len(np.unique(actual := (random.random(rows) < share)[np.arange(rows) // size])) < 2:
        pass
    seen = noise(random, rows, size) + gap * (actual - 0.5)
    blurred = seen + 0.5 * noise(random, rows, size)
    chances = (expit(max(gap, 0.3) * each + logit(share)) for each in (seen, blurred))
    usual = (np.arange(100) < 100 * share).astype(int)
    return [
        evaluation(np.column_stack([1 - p, p]), actual.astype(int), size, usual) for p in chances
    ]


def many_classes(random: Random, rows: int, gap: float) -> list[Evaluation]:
    actual = random.integers(0, 5, rows)
    seen = random.normal(size=(rows, 5)) + gap * np.eye(5)[actual]
    blurred = seen + 0.5 * random.normal(size=(rows, 5))
    odds = (np.exp(max(gap, 0.3) * each) for each in (seen, blurred))
    return [
        evaluation(each / each.sum(axis=1, keepdims=True), actual, 1, np.arange(5)) for each in odds
    ]


def values(random: Random, rows: int, tail: str = "normal", size: int = 1) -> list[Evaluation]:
    predicted, errors = 2 * random.normal(size=rows), noise(random, rows, size)
    if tail == "lognormal":
        errors = np.exp(errors) - np.exp(0.5)
    elif tail == "student":
        errors = random.standard_t(4, rows)
    blurred = predicted + 0.5 * noise(random, rows, size)
    return [evaluation(each, predicted + errors, size) for each in (predicted, blurred)]


CASES = {
    "Two classes, 20 rows": (20, partial(two_classes, gap=1.5)),
    "Two classes, 1,000 rows": (1_000, partial(two_classes, gap=1.5)),
    "Mostly no errors, 60 rows": (60, partial(two_classes, gap=4.5)),
    "A class of 2%, 400 rows": (400, partial(two_classes, gap=1.2, share=0.02)),
    "Five classes, 150 rows": (150, partial(many_classes, gap=1.5)),
    "Two classes, 12 groups of 30": (360, partial(two_classes, gap=1.5, size=30)),
    "Normal errors, 15 rows": (15, values),
    "Normal errors, 1,000 rows": (1_000, values),
    "Normal errors, 10 groups of 40": (400, partial(values, size=40)),
    "Student's errors (4), 200 rows": (200, partial(values, tail="student")),
    "Lognormal errors, 60 rows": (60, partial(values, tail="lognormal")),
    "Lognormal errors, 1,000 rows": (1_000, partial(values, tail="lognormal")),
}


def coverage(
    rows: int, simulate: Callable, runs: int, endless: int = 1_000_000
) -> list[dict[str, float]]:
    """The share of intervals that hold the truth, by figure: of one model, and of a difference."""
    random = np.random.default_rng(1)
    best, other = simulate(random, endless)
    truth = {name: score.value for name, score in best.scores.items()}
    true_gaps = {name: gap.value for name, gap in difference(best, other).items()}
    own, paired = dict.fromkeys(truth, 0.0), dict.fromkeys(truth, 0.0)
    for _ in range(runs):
        best, other = simulate(random, rows)
        for name, gap in difference(best, other).items():
            low, high = best.figures.intervals[name]
            own[name] += (low <= truth[name] <= high) / runs
            paired[name] += (gap.interval[0] <= true_gaps[name] <= gap.interval[1]) / runs
    return [own, paired]


def called_useless(rows: int, simulate: Callable, runs: int) -> float:
    random = np.random.default_rng(1)
    warnings = (" ".join(doubts(simulate(random, rows)[0], "test")) for _ in range(runs))
    return sum("no better than the baseline" in text for text in warnings) / runs
