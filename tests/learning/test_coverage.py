from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import epochal
from epochal.errors import Invalid
from epochal.model.conformal import Factor, Intervals, Ranking, Sets, Spread
from epochal.model.trained import Model

BRIEF = {"model": {"hidden": [32], "ensemble": 1}, "training": {"epochs": 20}}


def world(rows, seed=0):
    """The noise of `uneven` follows `b` and `shop`, which its mean does not."""
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, rows))
    shop = random.choice(["calm", "usual", "wild"], rows)
    targets = {
        "even": 3 * a + noise,
        "uneven": 3 * a + noise * np.exp(0.5 * b) * np.where(shop == "wild", 3, 1),
        "tail": np.exp(a + 0.6 * noise),
        "count": random.poisson(np.exp(a)) * 1.5,
        "kind": np.array([*"pqrs"])[np.digitize(a + 0.5 * noise, [-1, 0, 1])],
    }
    return pd.DataFrame({"a": a, "b": b, "shop": shop}), targets


NEW, TRUTHS = world(10_000, seed=1)


def trained(lab, target, rows=3_000, **fields):
    frame, targets = world(rows)
    name = lab.upload(frame.assign(y=targets[target]))
    task = "classification" if target == "kind" else "regression"
    return lab.conclude(name, target="y", task=task, **BRIEF | {"folds": 3} | fields)


def bounds(found, level=0.9, rows=NEW):
    answer = Model.from_bytes(found.served.content).predict(rows, coverage=level)
    return np.array([answer.lower, answer.predictions, answer.upper])


@pytest.fixture(scope="module")
def uneven(lab):
    return trained(lab, "uneven")


def test_widths_follow_the_noise_so_that_calm_and_wild_rows_are_both_covered(uneven):
    lower, _, upper = bounds(uneven)
    held = (lower <= TRUTHS["uneven"]) & (TRUTHS["uneven"] <= upper)
    for rows in NEW.b < -1, NEW.b > 1, NEW.shop == "wild", NEW.shop == "calm":
        assert 0.84 < held[rows].mean() < 0.96
    assert (upper - lower)[NEW.b > 1].mean() > 3 * (upper - lower)[NEW.b < -1].mean()


def test_any_level_is_met_and_a_higher_one_holds_a_lower(uneven):
    inner = bounds(uneven, 0.001)
    for level in 0.1, 0.5, 0.8, 0.93, 0.99:
        lower, middle, upper = outer = bounds(uneven, level)
        held = (lower <= TRUTHS["uneven"]) & (TRUTHS["uneven"] <= upper)
        assert held.mean() == pytest.approx(level, abs=0.07 * np.sqrt(level * (1 - level)))
        assert (np.diff([lower, inner[0], middle, inner[2], upper], axis=0) >= 0).all()
        inner = outer


def test_even_noise_gives_even_widths_from_validation_rows_too(lab):
    lower, _, upper = bounds(trained(lab, "even", folds=0, validation=0.3, refit=True))
    assert np.percentile(upper - lower, [5, 95]) == pytest.approx([3.3, 3.3], rel=0.2)


def test_a_refitted_model_gives_each_category_its_own_width(lab):
    random, days = np.random.default_rng(0), np.arange(2_000)
    # The test period makes the other shop the commonest, so the refit numbers them the other way.
    is_wild = random.random(len(days)) < np.where(days < 1_600, 0.45, 1)
    noise = random.normal(size=len(days)) * np.where(is_wild, 10, 1)
    frame = pd.DataFrame({"day": days, "shop": np.where(is_wild, "wild", "calm"), "y": noise})
    found = lab.conclude(lab.upload(frame), target="y", time_column="day", **BRIEF)
    lower, _, upper = bounds(found, rows=pd.DataFrame({"day": 2_000, "shop": ["calm", "wild"]}))
    assert found.metrics["refit"]
    assert upper - lower == pytest.approx([3.3, 33], rel=0.5)


@pytest.mark.parametrize("target", ["tail", "count"])
def test_a_positive_target_has_lopsided_intervals_that_grow_and_stay_positive(lab, target):
    lower, middle, upper = bounds(trained(lab, target))
    held = (lower <= TRUTHS[target]) & (TRUTHS[target] <= upper)
    assert lower.min() >= 0
    assert np.mean(upper - middle) > np.mean(middle - lower)
    assert 0.88 < held.mean() < 0.93
    assert held[NEW.a > 1.3].mean() > 0.82


def test_intervals_grow_with_a_compound_trend(lab):
    days = np.arange(1_100)
    sales = 100 * np.exp(0.003 * days + np.random.default_rng(0).normal(0, 0.1, len(days)))
    frame = pd.DataFrame({"day": np.datetime64("2020-01-01") + days, "y": sales})
    found = lab.conclude(lab.upload(frame[:900]), target="y", time_column="day", **BRIEF)
    lower, _, upper = bounds(found, rows=frame[900:])
    assert np.mean((lower <= sales[900:]) & (sales[900:] <= upper)) > 0.8
    assert (upper - lower)[-20:].mean() > 1.4 * (upper - lower)[:20].mean()


def test_a_level_that_was_off_for_long_may_next_be_further_off_either_way(lab):
    days = np.arange(600)
    y = np.random.default_rng(0).normal(size=600) + 3 * (days >= 500)
    name = lab.upload({"day": np.datetime64("2020-01-01") + days, "y": y})
    found = lab.conclude(name, target="y", time_column="day", test=0, validation=1 / 6, **BRIEF)
    lower, middle, upper = bounds(found, rows=[{"day": "2021-09-01"}])[:, 0]
    assert min(middle - lower, upper - middle) > 6


def test_sets_cover_and_begin_with_the_likeliest_label(lab, tmp_path):
    found = trained(lab, "kind")
    (tmp_path / "model").write_bytes(found.served.content)
    model = epochal.load(tmp_path / "model")
    for level in 0.8, 0.9, 0.99:
        answer = model.predict(NEW, coverage=level)
        held = [truth in labels for truth, labels in zip(TRUTHS["kind"], answer.sets, strict=True)]
        assert np.mean(held) == pytest.approx(level, abs=0.07 * np.sqrt(level * (1 - level)))
        assert [labels[0] for labels in answer.sets] == answer.predictions
    assert {*map(len, model.predict(NEW, coverage=0.2).sets)} == {1}
    assert model.predict(NEW).sets is None
    assert 1.2 < found.metrics["test"]["coverage"][1]["mean_size"] < 2.2


def test_the_report_gives_the_coverage_of_the_test_rows(lab):
    frame, targets = world(600)
    rows, tested = frame.assign(y=targets["uneven"]), NEW.assign(y=3 * TRUTHS["uneven"])[:500]
    found = lab.conclude(lab.upload(rows), target="y", test_dataset=lab.upload(tested), **BRIEF)
    lower, _, upper = bounds(found, rows=tested)
    shown = found.metrics["test"]["coverage"][1]
    assert shown["level"] == 0.9
    assert shown["covered"] == np.mean((lower <= tested.y) & (tested.y <= upper))
    assert shown["mean_width"] == pytest.approx(np.mean(upper - lower))
    assert any("`coverage` of 0.9 holds the truth for only" in text for text in found.warnings)


def test_arrays_have_intervals_too(lab):
    frame, targets = world(2_000)
    name = lab.upload_arrays(x=frame[["a", "b"]].to_numpy(), y=targets["uneven"])
    lower, _, upper = bounds(lab.conclude(name, validation=0.4, **BRIEF), rows=[[0, -2], [0, 2]])
    assert (upper - lower)[1] > 2 * (upper - lower)[0]


def test_odd_rows_get_finite_intervals(uneven):
    rows = [{"a": x, "b": x, "shop": shop} for x in (None, 1e300, -1e300) for shop in (None, "new")]
    found = bounds(uneven, rows=rows)
    assert np.isfinite(found).all()
    assert (found[0] < found[2]).all()


@pytest.mark.parametrize("rows", [19, 20, 57])
def test_few_errors_still_cover_on_average(rows):
    random, held = np.random.default_rng(0), []
    for errors in np.sort(random.random((1_000, rows))) - 0.3:
        intervals = Intervals(Ranking([*range(1, rows + 1)], errors.tolist()), Spread(), False)
        lower, upper = intervals.bounds(np.zeros(1), np.ones(1), 0.9)
        held.append(upper - lower)  # The errors are uniform.
    assert 0.895 < np.mean(held) < 0.9 + 1 / rows


def test_a_level_that_the_model_cannot_give_is_refused(lab, uneven):
    for level in 0, 1, 90, -0.5, float("nan"), "0.9", True:
        with pytest.raises(Invalid, match="coverage: give a share between 0 and 1"):
            uneven.scored.check_coverage(level)
    with pytest.raises(Invalid, match=r"takes 19,999 held-out rows.* at most 0\.99916"):
        uneven.scored.predict(NEW[:1], coverage=0.9999)
    xor = lab.conclude("xor", training={"epochs": 1})
    assert xor.metrics["test"]["coverage"] == []
    with pytest.raises(Invalid, match="no record of its errors"):
        xor.scored.predict([[0, 1]], coverage=0.9)


def test_a_file_whose_record_does_not_fit_is_refused(uneven):
    errors = uneven.scored.conformal.errors
    beyond = Spread(factors=[Factor(3, True, [0.0], [0.0], 0.0)])
    for conformal in Sets(errors), Intervals(errors, beyond, False):
        with pytest.raises(Invalid, match="damaged"):
            Model.from_bytes(replace(uneven.scored, conformal=conformal).to_bytes())
