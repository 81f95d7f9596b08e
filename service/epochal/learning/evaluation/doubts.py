"""Warnings about a model that is not what it seems."""

from collections.abc import Iterator

import numpy as np

from epochal.learning.evaluation.evaluate import Evaluation
from epochal.specs.job import JobSpec
from epochal.specs.reports import ClassFigures, Figures, ValueFigures
from epochal.specs.thresholds import CostsGoal
from epochal.wording import counted_rows, listed, quoted

_STANDARD_ERRORS = 1.645
"""A model of noise gets this far above chance once in 20."""
_FLAT = 1e-3
_FEW_ROWS = 30
"""A share of fewer rows than this may be off by 0.15 or more."""
_SHORTFALL = 0.05


def doubts(evaluation: Evaluation, name: str) -> Iterator[str]:
    """`name` says which rows were evaluated: test, validation or training."""
    if isinstance(figures := evaluation.figures, ClassFigures):
        yield from _about_classes(evaluation, figures, name)
    else:
        yield from _about_values(evaluation, figures, name)
    for each in figures.coverage:
        if each.level == 0.9 and each.interval and each.interval[1] < each.level - _SHORTFALL:
            yield (
                f"A `coverage` of {each.level} holds the truth for only {each.covered:.0%} of the "
                f"{name} rows. They differ from the held-out rows that it was measured on."
            )


def threshold_doubts(spec: JobSpec, held: Evaluation | None, test: Figures | None) -> Iterator[str]:
    """About the goal that the threshold was chosen by, on the `held` rows."""
    if not (goal := spec.goal) or isinstance(goal, CostsGoal):
        return  # Costs give a threshold without any rows.
    if not (held and isinstance(held.figures, ClassFigures) and np.ptp(held.rows.targets)):
        yield (
            "The `threshold` is 0.5: choosing one takes held-out rows of both classes. "
            "Give a probability, or more rows."
        )
        return
    positive, made = held.model.decoding.positive, held.figures.decision
    assert positive is not None
    assert made
    name, wanted = ("f1", 0) if isinstance(goal, str) else goal.model_dump().popitem()
    counts, label = np.array(held.figures.confusion_matrix), quoted(held.model.positive_class)
    tested = test.decision if isinstance(test, ClassFigures) else None
    by_answers = name == "precision"
    rows = int(counts.sum(axis=0 if by_answers else 1)[positive])
    if (reached := getattr(made, name) or 0) < wanted:
        yield (
            f"No `threshold` gives a {name} of {wanted:g} on the held-out rows. The model has the "
            f"one that comes closest: {reached:.2f}, with a recall of {made.recall:.2g}."
        )
    elif tested and tested.intervals.get(name, (0, 1))[1] < wanted:
        yield (
            f"The `threshold` was chosen for a {name} of {wanted:g}, but gives "
            f"{getattr(tested, name):.2f} on the test rows. Expect the latter."
        )
    if rows < _FEW_ROWS:
        yield (
            f"The `threshold` rests on only {counted_rows(rows)} held out and "
            f"{'answered as' if by_answers else 'labelled'} {label}, so its {name} on new rows "
            "may be far off. More rows, or `folds`, would steady it."
        )


def _about_values(evaluation: Evaluation, figures: ValueFigures, name: str) -> Iterator[str]:
    own, usual = figures.rmse, figures.baseline.rmse
    if usual - own <= 0.01 * usual:
        answer = f"always answering {figures.baseline.prediction:.4g}"
        yield _no_better(name, f"rmse is {own:.4g}, against {usual:.4g} for {answer}")
    if figures.rows > 1 and np.ptp(evaluation.estimates) < _FLAT * evaluation.model.decoding.scale:
        yield _constant(name)


def _about_classes(evaluation: Evaluation, figures: ClassFigures, name: str) -> Iterator[str]:
    """Not by accuracy: where a class is rare, a sound model may never find it the likeliest."""
    own, usual = figures.log_loss, figures.baseline.log_loss
    low, high = figures.intervals.get("log_loss", (own, own))
    losses = f"log loss is {own:.4g}, against {usual:.4g} for answering each class's usual share"
    answered = np.flatnonzero(np.sum(figures.confusion_matrix, axis=0))
    if figures.accuracy == 1:
        return
    if not (_ranks(evaluation, figures) or high < usual):
        ranking = "" if figures.auc is None else f"AUC is {figures.auc:.3f}, and its "
        yield _no_better(name, ranking + losses)
        if figures.rows > 1 and np.ptp(evaluation.estimates, axis=0).max() < _FLAT:
            yield _constant(name)
    elif low > usual:
        yield (
            f"The model ranks rows, but its probabilities mislead: on the {name} rows its {losses}."
        )
    elif len(answered) == 1 and figures.auc is not None:
        label = listed([str(figures.per_class[answered[0]].label)])
        yield (
            f"The model answers {label} for all the {name} rows, so use its probabilities: "
            f"they rank the rows with an AUC of {figures.auc:.2f}."
        )


def _ranks(evaluation: Evaluation, figures: ClassFigures) -> bool:
    """Whether the AUC is higher than chance would make it."""
    if figures.auc is None:
        return False
    sizes, draws = (
        np.array([each.rows for each in figures.per_class if each.rows]),
        evaluation.draws,
    )
    # Of shuffled rows. Two classes have one AUC between them, and more have one each.
    variance = np.sum(1 / sizes + 1 / (figures.rows - sizes)) / 12 / len(sizes)
    variance /= len(sizes) - 1
    if draws.of_row is not None and draws.several:
        variance = max(variance, draws.variance(draws.influences(evaluation.scores["auc"])))
    return bool(figures.auc - 0.5 > _STANDARD_ERRORS * np.sqrt(variance))


def _no_better(name: str, evidence: str) -> str:
    verdict = "The model is no better than the baseline, chance aside"
    return f"{verdict}: on the {name} rows its {evidence}."


def _constant(name: str) -> str:
    return (
        f"The model's predictions are constant: every one of the {name} rows gets the same "
        "answer. Try more epochs, or another learning rate."
    )
