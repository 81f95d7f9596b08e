"""Which of two classes matters, and from what probability on it is the answer."""

from typing import Any, NamedTuple, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from epochal.data.protocols import Floats
from epochal.model.decoding import Classes, Decoding, spell
from epochal.specs.job import JobSpec
from epochal.specs.thresholds import Costs, CostsGoal, Goal, PrecisionGoal, RecallGoal

_STANDARD_ERRORS = 2.0


class Curve(NamedTuple):
    """The thresholds worth having, from the highest down, and how many rows each one takes.

    Each lies halfway between a positive row and the next negative one below it. Any other would
    lose a positive row for nothing, or take a negative one for nothing.
    """

    thresholds: Floats
    hits: NDArray[np.int64]
    taken: NDArray[np.int64]

    @classmethod
    def of(cls, chances: NDArray[Any], is_positive: NDArray[np.bool_]) -> Self:
        """It is empty if no row is positive."""
        own, others = (np.sort(chances[side]).astype(float) for side in (is_positive, ~is_positive))
        levels = np.unique(own)
        below, firsts = np.unique(np.searchsorted(others, levels), return_index=True)
        levels = levels[firsts]
        places = np.searchsorted(own, levels)
        following = np.maximum(np.append(0, others)[below], np.append(0, own)[places])
        hits = len(own) - places
        return cls(((levels + following) / 2)[::-1], hits[::-1], (hits + len(others) - below)[::-1])

    @property
    def precision(self) -> Floats:
        return self.hits / self.taken

    @property
    def recall(self) -> Floats:
        return np.asarray(self.hits / self.hits.max(initial=1))


def with_positive(spec: JobSpec, classes: Classes, counts: NDArray[Any]) -> Classes:
    """What needs no estimates. `classes` may be a parent's, and `counts` are their true shares."""
    if classes.width != 2:
        return classes
    positive = int(counts[1] <= counts[0]) if classes.positive is None else classes.positive
    if spec.positive_class is not None:
        positive = int(classes.indices([spell(spec.positive_class)])[0])
    given = spec.threshold if isinstance(spec.threshold, float) else None
    return replace(classes, positive=positive, threshold=given)


def with_threshold(
    spec: JobSpec, decoding: Decoding, estimates: NDArray[Any], targets: NDArray[Any]
) -> Decoding:
    """The threshold that meets the spec's goal on these held-out rows, or comes closest."""
    if not (spec.goal and isinstance(decoding, Classes)):
        return decoding
    chances, is_positive = estimates[:, decoding.positive], targets == decoding.positive
    return replace(decoding, threshold=choose(spec.goal, chances, is_positive))


def choose(goal: Goal, chances: NDArray[Any], is_positive: NDArray[np.bool_]) -> float:
    if isinstance(goal, CostsGoal):
        return _cheapest(goal.costs, chances.astype(np.float64), is_positive)
    if is_positive.all() or not is_positive.any():
        return 0.5
    thresholds, hits, taken = curve = Curve.of(chances, is_positive)
    # A cut just where the goal is met on these rows would fall short on new ones, on average.
    # Counting one more row that is wrong makes up for that.
    if isinstance(goal, RecallGoal):
        place = min(int(np.searchsorted(hits / (hits[-1] + 1), goal.recall)), len(hits) - 1)
    elif isinstance(goal, PrecisionGoal):
        wary = hits / (taken + 1)
        met = [*np.flatnonzero(wary >= goal.precision)]
        met = met or [*np.flatnonzero(curve.precision >= goal.precision)]
        place = met[-1] if met else int(wary.argmax())
    else:
        place = int((hits / (taken + hits[-1])).argmax())
    return float(thresholds[place])


def _cheapest(costs: Costs, chances: Floats, is_positive: NDArray[np.bool_]) -> float:
    """True probabilities give it exactly, so the rows must show clearly that another is better."""
    exact = costs.false_positive / (costs.false_positive + costs.false_negative)
    if not is_positive.any():
        return exact
    thresholds, hits, taken = Curve.of(chances, is_positive)
    best = float(thresholds[(hits - exact * taken).argmax()])
    savings = (is_positive - exact) * ((chances >= best).astype(int) - (chances >= exact))
    return best if savings.sum() > _STANDARD_ERRORS * np.sqrt(savings @ savings) else exact
