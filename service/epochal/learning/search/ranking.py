"""The order of a sweep's trials, and its winner."""

import math
from collections.abc import Iterable

from epochal.specs.job import Metric, is_better
from epochal.specs.sweep import Trial

# A pruned trial's score is from early in its run, so it doesn't compare with the others'.
_GROUPS = {"succeeded": 0, "pruned": 2, "failed": 3}


def cost(metric: Metric, score: float | None) -> float:
    """A score, turned so that lower is better. None and NaN are the worst."""
    if score is None or not math.isfinite(score):
        return math.inf
    return -score if is_better(metric, 1, 0) else score


def ranked(trials: Iterable[Trial], metric: Metric) -> list[Trial]:
    """Best first. Ties go to the earlier trial."""

    def place(trial: Trial) -> tuple[float, ...]:
        loss = cost(metric, trial.score)
        climbed = len(trial.rungs) if trial.status == "pruned" else 0
        return loss == math.inf, _GROUPS.get(trial.status, 1), -climbed, loss, trial.number

    return sorted(trials, key=place)


def winner(trials: Iterable[Trial], metric: Metric) -> Trial | None:
    """The best trial that succeeded or, if there is none, the best that was cut short."""
    ended = ranked((t for t in trials if t.status in ("succeeded", "cancelled")), metric)
    return ended[0] if ended and cost(metric, ended[0].score) < math.inf else None
