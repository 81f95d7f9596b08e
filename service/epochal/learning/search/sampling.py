"""Chooses a trial's values with Optuna's samplers, on a study rebuilt from the earlier trials."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import GridSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from epochal.learning.search.ranking import cost, ranked
from epochal.learning.search.space import ABSENT, grid_points, value_at
from epochal.specs.job import JobSpec
from epochal.specs.sweep import Choices, Dimension, Params, Space, SweepSpec, Trial

# TPE sees only these trials, so that the thousandth proposal costs no more than the 150th.
BEST_SEEN, LATEST_SEEN = 25, 125
REDRAWS = 20

optuna.logging.set_verbosity(optuna.logging.WARNING)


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
        params = _tpe_point(spec, earlier, seed)
    # The same values would train the very same model again.
    tried = [trial.params for trial in earlier]
    for _ in range(REDRAWS):
        if params not in tried:
            break
        params = next(draws)
    return params


def random_draws(space: Space, seed: int) -> Iterator[Params]:
    study = optuna.create_study(sampler=RandomSampler(seed))
    while True:
        yield _ask(study, space)


def _grid_point(space: Space, index: int, seed: int) -> Params:
    points = grid_points(space, most=2**62)
    places = {path: range(len(values)) for path, values in points.items()}
    study = optuna.create_study(sampler=GridSampler(places, seed))
    # The sampler goes through the grid by the trial's number, and reads nothing else.
    study.add_trials([create_trial(state=TrialState.FAIL)] * index)
    return _ask(study, {path: Choices(choices=values) for path, values in points.items()})


def _tpe_point(spec: SweepSpec, earlier: Sequence[Trial], seed: int) -> Params:
    assert spec.space
    seen = [*ranked(earlier, spec.base.metric)[:BEST_SEEN], *earlier[-LATEST_SEEN:]]
    numbers = {trial.number for trial in seen if trial.status != "cancelled"}
    distributions = {path: _distribution(values) for path, values in spec.space.items()}
    study = optuna.create_study(sampler=TPESampler(seed=seed))
    study.add_trials(_frozen(t, spec, distributions) for t in earlier if t.number in numbers)
    return _ask(study, spec.space)


def _frozen(trial: Trial, spec: SweepSpec, shapes: dict[str, BaseDistribution]) -> FrozenTrial:
    assert spec.space
    params = {path: _encode(values, trial.params[path]) for path, values in spec.space.items()}
    known: dict[str, Any] = {"params": params, "distributions": shapes}
    if trial.status in ("queued", "running", "paused"):
        return create_trial(state=TrialState.RUNNING, **known)
    if trial.status == "succeeded":
        return create_trial(value=cost(spec.base.metric, trial.score), **known)
    # Optuna ignores a failed trial and would try its like again. Pruned at once, it ranks last.
    scores = trial.rungs if trial.status == "pruned" else []
    costs = {step: cost(spec.base.metric, score) for step, score in enumerate(scores)}
    return create_trial(state=TrialState.PRUNED, intermediate_values=costs, **known)


def _ask(study: optuna.Study, space: Space) -> Params:
    drawn = study.ask({path: _distribution(values) for path, values in space.items()}).params
    return {path: _decode(values, drawn[path]) for path, values in space.items()}


def _distribution(values: Dimension) -> BaseDistribution:
    """Optuna takes neither lists nor inexact steps, so choices and steps are drawn by place."""
    if isinstance(values, Choices):
        return CategoricalDistribution(range(len(values.choices)))
    if values.step:
        return IntDistribution(0, values.steps)
    if isinstance(values.low, int):
        return IntDistribution(values.low, int(values.high), values.log)
    return FloatDistribution(values.low, values.high, values.log)


def _encode(values: Dimension, value: Any) -> Any:
    if isinstance(values, Choices):
        return values.choices.index(value)
    return min(round((value - values.low) / values.step), values.steps) if values.step else value


def _decode(values: Dimension, drawn: Any) -> Any:
    if isinstance(values, Choices):
        return values.choices[drawn]
    if values.step:
        return values.after(drawn)
    # People copy a trial's values, so digits that are too fine to matter are dropped.
    return values.rounded(drawn, 3 if values.high - values.low > abs(drawn) / 2 else 12)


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
