"""A mistyped target is left out by name, and a real long tail is kept."""

import numpy as np
import pandas as pd
import pytest

from epochal.learning.evaluation.appraisal import Entrant, appraise
from epochal.model.trained import Model

YEARS = np.arange(400) / 20
SALARIES = (40_000 + 2_000 * YEARS + np.random.default_rng(0).normal(0, 500, 400)).round(2)


def left_out(lab, columns):
    problem = lab.prepare(lab.upload(columns), target="y", task="regression")
    kept = np.concatenate([part.rows for part in problem.parts])
    return np.setdiff1d(np.arange(len(columns["y"])), kept).tolist()


def typed(values, changes):
    values = values.copy()
    values[[*changes]] = [*changes.values()]
    return values


@pytest.fixture(scope="module")
def sales():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2000, 3)).round(3), columns=[*"abc"])
    logs = 8 + frame @ [1.5, 1, 0.3] + random.normal(0, 0.3, 2000)
    return frame.assign(y=np.exp(logs).round(2))


@pytest.fixture(scope="module")
def long_tail(lab, sales):
    return lab.train(lab.upload(sales), target="y")


def test_a_mistyped_target_is_named_in_whichever_part_it_falls(lab):
    wrong = range(7, 400, 11)
    salaries = typed(SALARIES, dict.fromkeys(wrong, 99_999_999_999))
    trained = lab.train(lab.upload({"years": YEARS, "y": salaries}), target="y")
    assert trained.model.predict([{"years": 10}]).predictions[0] == pytest.approx(60_000, 0.02)
    assert trained.warned("mistyped", "row 8 (99999999999)")
    assert trained.warned("mistyped", "did not learn")
    for part in ("validation", "test"):
        assert trained.warned("mistyped", f"{part} figures omit")
        assert getattr(trained.report, part)["rmse"] < 1_000


@pytest.mark.parametrize(
    "changes",
    [
        {7: 99_999_999_999},
        {7: 5_412_345},
        {7: 650_000},
        {7: -4e6},
        {7: 1e300},
        {7: 5e6, 120: 7e9, 200: -3e8, 333: 6.1e6},
        {row: 100 * SALARIES[row] for row in (7, 90, 200, 333)},
        {7: 2e9, 90: 3e9, 200: 4.5e9},
        dict.fromkeys(range(0, 400, 9), -999),
        dict.fromkeys(range(100, 130), 9_999_999),
    ],
    ids=lambda changes: f"{len(changes)} of {max(changes.values()):g}",
)
def test_slips_and_codes_are_left_out(lab, changes):
    assert left_out(lab, {"years": YEARS, "y": typed(SALARIES, changes)}) == sorted(changes)


def test_a_tiny_table_loses_only_a_gross_slip(lab):
    values = np.array([3, 5, 4, 8, 2, 6, 9, 7, 12, 1, 5.5, 90])
    assert left_out(lab, {"x": YEARS[:12], "y": values}) == []
    assert left_out(lab, {"x": YEARS[:12], "y": typed(values, {3: 8e8})}) == [3]


def test_a_slip_is_told_from_a_long_tail(lab, sales):
    assert left_out(lab, sales.assign(y=typed(sales["y"].values, {5: 3e9, 9: -999}))) == [5, 9]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tail", ["lognormal", "pareto", "zeros", "rare zeros", "two-sided"])
def test_a_real_tail_is_kept(lab, tail, seed):
    random = np.random.default_rng(seed)
    values = {
        "lognormal": random.lognormal(0, 2.5, 1000),
        "pareto": random.pareto(1.1, 1000),
        "zeros": random.lognormal(7, 1.5, 1000) * (random.random(1000) < 0.1),
        "rare zeros": random.normal(1000, 50, 1000) * (random.random(1000) < 0.02),
        "two-sided": random.standard_t(1.5, 1000),
    }[tail]
    assert left_out(lab, {"x": random.random(1000), "y": values}) == []


def claims(seed, losses=9):
    """About 500 each, but for the first rows: total losses that no input foretells."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(2000, 2)).round(3), columns=[*"ab"])
    amounts = 500 + 100 * frame["a"].values + random.normal(0, 80, 2000)
    amounts[:losses] = random.uniform(4e4, 6e4, losses)
    return frame.assign(y=amounts.round(2))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("losses", [2, 4, 9])
def test_a_rare_tail_is_kept(lab, seed, losses):
    assert left_out(lab, claims(seed, losses)) == []


def test_a_rare_tail_is_kept_at_a_limit_and_beside_slips_and_codes(lab):
    frame = claims(0)
    assert left_out(lab, frame.assign(y=frame["y"].clip(upper=40_000))) == []
    wrong = {20: 99_999, 30: 99_999, 40: 99_999, 50: 8e10}
    assert left_out(lab, frame.assign(y=typed(frame["y"].values, wrong))) == [*wrong]


def test_a_rare_tail_counts_in_the_mean(lab):
    frame = claims(0)
    trained = lab.train(lab.upload(frame), target="y")
    assert trained.warned("Kept", "rare but real")
    predicted = np.mean(trained.model.predict(claims(1)).predictions)
    assert predicted == pytest.approx(trained.problem.parts.train.targets.mean(), rel=0.15)


def test_an_evaluation_warns_of_a_slip_and_not_of_a_tail(lab, long_tail, sales):
    def warnings(targets):
        entrant = Entrant("model", long_tail.model, long_tail.spec, None)
        found = appraise(lab.load(lab.upload(sales.assign(y=targets))), [entrant], None)
        return [warning for warning in found.warnings if "mistyped" in warning]

    [warning] = warnings(typed(np.linspace(30, 70, 2000), {3: 999_999}))
    assert "figures include" in warning
    assert "row 4 (999999)" in warning
    assert warnings(claims(0)["y"]) == []


def test_rare_large_values_that_an_input_explains_are_kept(lab):
    large = {50: 4e6, 170: 5e6, 260: 4.4e6, 390: 6e6}
    salaries = typed(SALARIES, large | {7: 8e10})
    role = typed(np.full(400, "clerk"), dict.fromkeys(large, "chief"))
    assert left_out(lab, {"years": YEARS, "role": role, "y": salaries}) == [7]
    hours = typed(YEARS, {50: 2_000})
    assert left_out(lab, {"hours": hours, "y": typed(SALARIES, {50: 4e6})}) == []


def test_a_long_tail_is_fitted_in_proportion_and_scored_in_its_units(long_tail, sales):
    rows = sales.iloc[long_tail.problem.parts.test.rows]
    model = Model.from_bytes(long_tail.model.to_bytes())
    predicted = np.array(model.predict(rows).predictions)
    assert np.median(np.abs(predicted / rows["y"] - 1)) < 0.25
    low, high = model.predict([dict.fromkeys("abc", x) for x in (-1e6, 1e6)]).predictions
    assert 0 <= low < high < 3 * sales["y"].max()
    assert long_tail.best.val_score == pytest.approx(long_tail.report.validation["rmse"], 1e-4)


def test_the_mean_is_predicted_whatever_the_spread_and_the_zeros(lab):
    random = np.random.default_rng(0)
    amounts = {
        "steady": random.normal(100, 5, 4000),
        "wild": 100 * random.lognormal(-0.72, 1.2, 4000),
        "seldom": random.gamma(4, 125, 4000) * (random.random(4000) < 0.2),
    }
    frame = pd.DataFrame(amounts).melt(var_name="kind", value_name="y")
    frame["x"] = random.random(len(frame))
    model = lab.train_briefly(lab.upload(frame), target="y").model
    assert model.decoding.logarithmic
    predicted = frame.assign(y=model.predict(frame).predictions).groupby("kind")["y"].mean()
    np.testing.assert_allclose(predicted, 100, rtol=0.12)


def test_a_child_keeps_its_parents_scale_and_may_reach_higher(lab, sales, long_tail):
    grown = sales.assign(y=typed(5 * sales["y"].values, dict.fromkeys(range(20), -3.5)))
    child = lab.train(lab.upload(grown), long_tail, training={"epochs": 3})
    ours, theirs = child.model.decoding, long_tail.model.decoding
    assert (ours.scale, ours.ceiling > theirs.ceiling) == (theirs.scale, True)
    assert child.warned("never predicts below zero")
