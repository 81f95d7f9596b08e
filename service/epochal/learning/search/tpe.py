"""Asks Optuna's TPE for a trial's values. Its study is rebuilt each time, as SQL is the truth."""

from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from epochal.learning.search.ranking import cost, ranked
from epochal.learning.search.space import value_of
from epochal.specs.sweep import Choices, Dimension, Params, SweepSpec, Trial

# TPE sees only these trials, so that the thousandth proposal costs no more than the 150th.
BEST_SEEN, LATEST_SEEN = 25, 125

optuna.logging.set_verbosity(optuna.logging.WARNING)


def tpe_point(spec: SweepSpec, earlier: Sequence[Trial], seed: int) -> Params:
    assert spec.space
    seen = [*ranked(earlier, spec.base.metric)[:BEST_SEEN], *earlier[-LATEST_SEEN:]]
    numbers = {trial.number for trial in seen if trial.status != "cancelled"}
    distributions = {path: _distribution(values) for path, values in spec.space.items()}
    study = optuna.create_study(sampler=TPESampler(seed=seed))
    study.add_trials(_frozen(t, spec, distributions) for t in earlier if t.number in numbers)
    drawn = study.ask(distributions).params
    return {path: value_of(values, drawn[path]) for path, values in spec.space.items()}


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
