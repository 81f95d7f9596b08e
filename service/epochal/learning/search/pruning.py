"""When a trial is compared with the others, and whether it may go on."""

import math
from collections.abc import Sequence

import numpy as np

from epochal.learning.search.ranking import cost
from epochal.specs.job import JobSpec, Metric

# Each rung is a share of the trial's own epochs, so that all are at one phase of their schedules.
RUNGS = (1 / 4, 1 / 2)
# Images show a weak trial sooner. On tables, scores this early favour too high a learning rate.
IMAGE_RUNGS = (1 / 16, 1 / 8, *RUNGS)
KEPT_PERCENT = 40
LATEST_RIVALS = 100


def rung_position(spec: JobSpec, rung: int, *, images: bool) -> float:
    """The epochs after which a trial meets this rung: infinite, past the last one.

    Rungs lie in a portfolio's first setting, so that a weak trial is spared all the others.
    """
    spec = spec.settings[0]
    rungs = IMAGE_RUNGS if images else RUNGS
    if rung >= len(rungs):
        return math.inf
    position = rungs[rung] * spec.training.epochs
    # Inside an epoch, an ensemble's members are unevenly trained, and a full batch not at all.
    whole = spec.model.ensemble > 1 or spec.training.batch_size == "full"
    return math.ceil(position) if whole else position


def should_prune(metric: Metric, score: float, rivals: Sequence[float]) -> bool:
    """`rivals` are the scores of the trials that reached the same rung earlier, oldest first."""
    if not rivals:
        return False
    costs = [cost(metric, rival) for rival in rivals[-LATEST_RIVALS:]]
    with np.errstate(invalid="ignore"):  # Next to a diverged rival the bar is NaN, and all pass.
        return bool(cost(metric, score) > np.percentile(costs, KEPT_PERCENT))
