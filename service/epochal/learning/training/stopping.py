"""Why a run ends before its last epoch: early stopping, and divergence."""

import math

from epochal.errors import Diverged
from epochal.learning.training.checkpoint import Progress
from epochal.specs.job import JobSpec, is_better
from epochal.specs.sections import Patience, Tolerance, TrainingSpec

BLOW_UP = 1000
"""A run has diverged once its loss is this many times that of an untrained network."""


def ties(spec: JobSpec, score: float, top: float, rows: int) -> bool:
    """Whether a later epoch's validation score is as good as the top one.

    Convolutions leave so few errors that chance decides which epoch has the fewest, while they
    go on learning to the last. So there, a standard error and one row more still count as a tie.
    """
    if spec.model.convolutions and spec.metric == "accuracy":
        return (top - score) * rows < 1.5 + math.sqrt(rows * top * (1 - top))
    return score == top


def stops_early(spec: JobSpec, at: Progress, score: float) -> bool:
    """Whether to stop after the epoch just completed. A check of tolerance is noted in `at`."""
    rule = spec.training.early_stopping
    if isinstance(rule, Patience):
        return at.epoch - at.improved_epoch >= rule.patience
    if isinstance(rule, Tolerance) and at.epoch % rule.every == 0:
        previous, at.checked_score = at.checked_score, score
        if previous is not None and not is_better(spec.metric, score, previous):
            return abs(score - previous) >= rule.tol - 1e-12  # 0.95 - 0.93 is under 0.02
    return False


def diverged(training: TrainingSpec, epoch: int) -> Diverged:
    remedy = (
        f"Raise training.tau0 from {training.tau0:g}"
        if training.schedule == "robbins_monro"
        else f"Lower training.learning_rate from {training.learning_rate:g}"
    )
    return Diverged(
        f"Training diverged in epoch {epoch}: the loss is not finite, or is {BLOW_UP:,} times "
        f"that of an untrained network. {remedy}, by a factor of 10 or more."
    )
