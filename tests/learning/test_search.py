"""The search itself, with no service."""

import math
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from epochal.data.builtin import BUILTIN
from epochal.learning.planning.defaults.searches import default_space
from epochal.learning.planning.resolve import resolve
from epochal.learning.search.pruning import rung_position, should_prune
from epochal.learning.search.ranking import ranked, winner
from epochal.learning.search.sampling import propose
from epochal.learning.search.space import check_space, with_params
from epochal.specs.job import JobSpec
from epochal.specs.sweep import SweepSpec, Trial

RATE = "training.learning_rate"
RATES = {RATE: {"low": 1e-6, "high": 1, "log": True}}


def sweep(space, **fields):
    spec = SweepSpec.model_validate({"base": {"dataset": "mnist"}, "space": space, **fields})
    return spec.model_copy(update={"space": check_space(spec.space, spec.base)})


def trial(number, status="succeeded", score=None, params=None, rungs=()):
    outcome = {"status": status, "score": score, "rungs": [*rungs], "error": None}
    return Trial(number=number, job_id=None, model_id=None, params=params or {}, **outcome)


def search(spec, count, outcome=lambda params: ("succeeded", 0.5)):
    trials = []
    for number in range(1, count + 1):
        params = propose(spec, trials)
        trials.append(trial(number, *outcome(params), params))
    return [trial.params for trial in trials]


def resolved(**fields):
    request = JobSpec.model_validate({"dataset": "mnist", **fields})
    return request, resolve(request, BUILTIN[request.dataset]).spec


def miss(params):
    return abs(math.log10(params[RATE]) + 2)


@pytest.mark.parametrize(("metric", "sign"), [("accuracy", -1), ("log_loss", 1)])
def test_tpe_closes_in_on_the_best_value(metric, sign):
    spec = sweep(RATES, base={"dataset": "mnist", "metric": metric})
    tried = search(spec, 40, lambda params: ("succeeded", sign * miss(params)))
    assert statistics.median(map(miss, tried[20:])) < 0.75  # Random draws miss by 1.5.


def test_tpe_keeps_away_from_values_that_failed():
    def outcome(params):
        return ("failed", None) if params[RATE] > 1e-4 else ("succeeded", 0.5)

    late = search(sweep(RATES), 40, outcome)[20:]
    assert sum(params[RATE] > 1e-4 for params in late) < 7  # Of random draws, 13 would fail.


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_a_seed_repeats_a_search_and_no_trial_is_repeated(sampler):
    space = {"seed": {"low": 0, "high": 9}, "model.hidden": {"choices": [[1], [2], [1], []]}}
    first, again, other = (search(sweep(space, sampler=sampler, seed=s), 15) for s in (1, 1, 2))
    assert first == again != other
    assert len(set(map(repr, first))) == 15


def test_a_grid_that_release_0_1_0_began_goes_on_in_the_same_order():
    space = {"seed": {"low": 0, "high": 2}, "model.hidden": {"choices": [[4], [8]]}}
    order = [tuple(point.values()) for point in search(sweep(space, sampler="grid", seed=7), 6)]
    assert order == [(0, [8]), (2, [8]), (0, [4]), (2, [4]), (1, [4]), (1, [8])]


@given(
    low=st.floats(1e-9, 1e3),
    ratio=st.floats(1.000001, 1e6),
    steps=st.sampled_from([None, "log", 1, 2.5, 7, 1000]),
)
def test_draws_stay_in_their_range(low, ratio, steps):
    span = {"low": low, "high": low * ratio, "log": steps == "log"}
    if steps not in (None, "log"):
        span["step"] = (span["high"] - low) / steps
    for params in search(sweep({RATE: span}), 12):
        assert low <= params[RATE] <= span["high"]


def test_a_range_takes_the_type_of_its_field():
    space = {
        "training.epochs": {"low": 1.0, "high": 8.0},
        "training.batch_size": {"low": 8, "high": 512, "log": True},
        "training.weight_decay": {"low": 0, "high": 1},
        "training.early_stopping.patience": {"low": 2, "high": 9, "step": 2},
    }
    spec = sweep(space)
    for params in search(spec, 12):
        assert [*map(type, params.values())] == [int, int, float, int]
        assert with_params(spec.base, params).training.early_stopping.patience in (2, 4, 6, 8)


def test_defaults_follow_a_trials_values():
    base, _ = resolved(training={"epochs": 3})
    request = with_params(base, {"training": {"momentum": 0.9}, "training.batch_size": 64})
    training = resolve(request, BUILTIN[request.dataset]).spec.training
    assert (training.epochs, training.optimizer, training.batch_size) == (3, "sgd", 64)


@pytest.mark.parametrize("preset", [None, "accurate", "online-relu", "full-batch-sigmoid"])
def test_the_default_space_holds_the_base_and_spares_given_fields(preset):
    base, usual = resolved(preset=preset, model={"dropout": 0.5})
    space = check_space(default_space(base, usual, BUILTIN["mnist"].traits), base)
    assert "model.dropout" not in space
    first = with_params(usual, propose(SweepSpec(base=base, space=space), [], usual))
    assert first.model == usual.model
    assert first.training.learning_rate == usual.training.learning_rate


def test_rungs_are_shares_of_a_trials_own_epochs():
    def positions(epochs, images=True, **model):
        _, spec = resolved(model=model, training={"epochs": epochs})
        return [rung_position(spec, rung, images=images) for rung in range(5)]

    assert positions(4) == [0.25, 0.5, 1, 2, math.inf]
    assert positions(32) == [2, 4, 8, 16, math.inf]
    assert positions(32, images=False)[:3] == [8, 16, math.inf]
    assert positions(4, ensemble=2) == [1, 1, 1, 2, math.inf]


def test_only_trials_that_are_behind_are_pruned():
    rivals = [0.1, 0.2, 0.3, 0.4, 0.5]
    assert [should_prune("accuracy", s, rivals) for s in (0.2, 0.4, math.nan)] == [
        True,
        False,
        True,
    ]
    assert [should_prune("rmse", s, rivals) for s in (0.2, 0.4, math.nan)] == [False, True, True]
    assert not should_prune("accuracy", 0, [])
    assert not should_prune("accuracy", 0, [math.nan])
    assert not should_prune("accuracy", 1, [1, 1, 1])


@pytest.mark.parametrize(("metric", "good", "poor"), [("accuracy", 0.9, 0.1), ("rmse", 0.1, 0.9)])
def test_only_a_finite_score_of_an_ended_trial_wins(metric, good, poor):
    trials = [
        trial(1, score=math.nan),
        trial(2, "failed", good),
        trial(3, "pruned", good, rungs=[good]),
        trial(4, "pruned", poor, rungs=[poor, poor]),
        trial(5, "running", good),
        trial(6, "cancelled", poor),
        trial(7, score=poor),
        trial(8, score=good),
        trial(9, score=good),
    ]
    assert [trial.number for trial in ranked(trials, metric)] == [8, 9, 7, 5, 6, 4, 3, 2, 1]
    assert [winner(trials[:count], metric).number for count in (9, 7, 6)] == [8, 7, 6]
    assert winner(trials[:5], metric) is None
