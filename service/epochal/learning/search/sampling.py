"""Chooses a trial's values: a grid's next point, a random draw, or what TPE suggests.

A choice follows from the seed and the earlier trials alone, so any process may make it. NumPy
never changes the numbers of a `RandomState`, so a stored sweep keeps its order through upgrades.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import RandomState

from epochal.learning.search.space import ABSENT, grid_points, value_at, value_of
from epochal.specs.job import JobSpec
from epochal.specs.sweep import Choices, Dimension, Params, Space, SweepSpec, Trial

REDRAWS = 20


def propose(spec: SweepSpec, earlier: Sequence[Trial], usual: JobSpec | None = None) -> Params:
    """The next trial's values. TPE starts from those of `usual` that lie in the space."""
    assert spec.space
    if spec.sampler == "grid":
        return _grid_point(spec.space, len(earlier), spec.seed)
    seed = int(np.random.SeedSequence([spec.seed, len(earlier)]).generate_state(1)[0])
    draws = random_draws(spec.space, seed)
    if spec.sampler == "random":
        params = next(draws)
    elif usual and not earlier:
        params = next(draws) | _within(spec.space, usual.model_dump())
    else:
        from epochal.learning.search.tpe import tpe_point  # Optuna is slow to import.

        params = tpe_point(spec, earlier, seed)
    # The same values would train the very same model again.
    tried = [trial.params for trial in earlier]
    for _ in range(REDRAWS):
        if params not in tried:
            break
        params = next(draws)
    return params


def random_draws(space: Space, seed: int) -> Iterator[Params]:
    random = RandomState(seed)
    while True:
        yield {path: value_of(values, _draw(values, random)) for path, values in space.items()}


def _draw(values: Dimension, random: RandomState) -> float:
    """A number in a plain range, or else the place of a choice or a step."""
    if isinstance(values, Choices):
        count = len(values.choices)
        return int(random.uniform(size=count).argmax()) if count > 1 else 0
    low, high = (0, values.steps) if values.step else (values.low, values.high)
    margin = 0.5 if isinstance(low, int) else 0  # Whole ends are as likely as their neighbours.
    if values.log:
        drawn = math.exp(random.uniform(math.log(low - margin), math.log(high + margin)))
    else:
        drawn = random.uniform(low - margin, high + margin)
    return min(max(round(drawn), low), high) if margin else drawn


def _grid_point(space: Space, index: int, seed: int) -> Params:
    """The grid is shuffled, so that a sweep which ends early has seen all parts of it."""
    axes = dict(sorted(grid_points(space, most=2**62).items()))
    points = list(itertools.product(*axes.values()))
    point = dict(zip(axes, points[RandomState(seed).permutation(len(points))[index]], strict=True))
    return {path: point[path] for path in space}


def _within(space: Space, fields: dict[str, Any]) -> Params:
    def holds(values: Dimension, value: Any) -> bool:
        if isinstance(values, Choices):
            return value in values.choices
        is_number = isinstance(value, int | float)
        return is_number and not values.step and values.low <= value <= values.high

    found = {path: value_at(fields, path) for path in space}
    return {
        p: value for p, value in found.items() if value is not ABSENT and holds(space[p], value)
    }
