import json

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from epochal.learning.evaluation import scores
from epochal.learning.evaluation.evaluate import difference
from epochal.learning.evaluation.figures import class_figures
from epochal.learning.evaluation.intervals import Draws
from harness.simulated_models import CASES, coverage, evaluation, two_classes


@pytest.mark.parametrize(
    "case",
    [
        "Mostly no errors, 60 rows",
        "A class of 2%, 400 rows",
        "Five classes, 150 rows",
        "Normal errors, 10 groups of 40",
        "Student's errors (4), 200 rows",
    ],
)
def test_intervals_hold_the_truth(case):
    for shares in coverage(*CASES[case], runs=150, endless=100_000):
        assert min(shares.values()) > 0.88, shares


def test_an_interval_is_no_wider_than_its_figure_varies():
    random = np.random.default_rng(0)
    found = [two_classes(random, 2_000, gap=1.5)[0].figures for _ in range(150)]
    for name in found[0].intervals:
        width = np.mean([np.ptp(figures.intervals[name]) for figures in found])
        spread = np.std([getattr(figures, name) for figures in found])
        assert width == pytest.approx(2 * 1.96 * spread, rel=0.2), name


@pytest.mark.parametrize(("rows", "errors"), [(30, 0), (50, 1), (200, 40), (10_000, 150)])
def test_accuracy_has_nearly_jeffreys_interval(rows, errors):
    actual = (np.arange(rows) < errors).astype(int)
    low, high = evaluation(np.tile([0.9, 0.1], (rows, 1)), actual, 1).figures.intervals["accuracy"]
    expected = stats.beta.ppf([0.025, 0.975], rows - errors + 0.5, errors + 0.5)
    assert [low, high] == pytest.approx(expected, abs=0.1 * (high - low))


def test_copies_of_a_row_count_as_one_draw():
    predicted, actual = np.random.default_rng(0).normal(size=(2, 40))
    once = evaluation(predicted, actual, 1).figures.intervals
    copied = evaluation(predicted.repeat(25), actual.repeat(25), 25).figures.intervals
    assert np.array([*copied.values()]) == pytest.approx(np.array([*once.values()]))


def test_a_few_periods_leave_a_classifiers_interval_of_use():
    random, periods = np.random.default_rng(0), Draws.of(800, np.arange(800) // 200, True)
    found = []
    for _ in range(100):
        actual = random.integers(2, size=800)
        served = actual ^ (random.random(800) < 0.15)
        chances = np.where(np.eye(2)[served], 0.85, 0.15)
        figures = class_figures(chances, served, actual, [0, 1], actual, periods).figures
        found.append(figures.intervals["accuracy"])
    low, high = np.transpose(found)
    assert np.mean((low < 0.85) & (high > 0.85)) >= 0.9
    assert np.median(high - low) < 0.1


def test_one_draw_gives_no_interval():
    alone = evaluation(np.arange(5.0), np.arange(5.0) ** 2, 5)
    assert alone.figures.intervals == {}
    assert difference(alone, alone)["rmse"].interval is None


def test_pairing_tells_models_apart_whose_own_intervals_overlap():
    better, worse = two_classes(np.random.default_rng(0), 1_000, gap=1.5)
    assert better.figures.intervals["auc"][0] < worse.figures.intervals["auc"][1]
    gap = difference(better, worse)["auc"]
    assert gap.value == pytest.approx(better.figures.auc - worse.figures.auc)
    assert 0 < gap.interval[0] < gap.value < gap.interval[1]


@given(st.integers(0, 1000))
def test_a_rows_influence_is_what_weighting_it_does(seed):
    random = np.random.default_rng(seed)
    chances, own = random.integers(0, 8, 30).astype(np.float32) / 7, np.arange(30) % 3 == 0
    weights = 1 + 1e-6 * (np.arange(30) == seed % 30)
    peers = metrics.roc_auc_score, metrics.average_precision_score
    for score, peer in zip(scores.ranking(chances, np.flatnonzero(own)), peers, strict=True):
        change = peer(own, chances, sample_weight=weights) - score.value
        assert score.influence[seed % 30] == pytest.approx(change / 1e-6, abs=1e-6)


def test_lift_is_of_the_likeliest_tenth_and_shares_out_ties():
    own = np.arange(100) < 5
    assert scores.lift(-np.arange(100), own) == 10
    assert scores.lift(np.arange(100) < 20, own) == pytest.approx(5)
    assert scores.lift(np.zeros(100), own) == pytest.approx(1)


@given(st.integers(0, 10_000), st.integers(2, 9), st.sampled_from([0, 1e-200, 1, 1e100]))
@pytest.mark.filterwarnings("error")
def test_any_figure_is_finite_and_inside_its_interval(seed, rows, scale):
    random = np.random.default_rng(seed)
    predicted, actual = random.integers(0, 2, (2, rows))
    chances = np.where(predicted, 1, random.choice([0, 0.5], rows)).astype(np.float32)
    for found in (
        evaluation(predicted * float(scale), actual * float(scale), 1 + seed % 2),
        evaluation(np.column_stack([1 - chances, chances]), actual, 1 + seed % 2),
    ):
        json.dumps(msgspec.to_builtins([found.figures, difference(found, found)]), allow_nan=False)
        for name, (low, high) in found.figures.intervals.items():
            assert low <= getattr(found.figures, name) <= high, name
