"""Columns that are filled in once the outcome is known, and columns that only seem to leak."""

import numpy as np
import pandas as pd
import pytest

DAYS = np.datetime64("2024-01-01") + np.arange(300)
FILLINGS = {
    "number": (np.arange(1.0, 17), None),
    "category": (["damaged", "late", "too small"], None),
    "flag": (["yes"], None),
    "date": (DAYS.astype(str), None),
    "text": ([f"the parcel came back with note {n} on it" for n in range(12)], None),
    "zero": (np.arange(1, 400) / 4, 0),
    "none": (["damaged", "late", "too small", "unwanted"], "not given"),
}


def orders(filling="number", rows=400, share=0.3, filled=(0.02, 0.97)):
    """`filled` is the chance that `after` has a value, for kept and for returned orders."""
    random, (values, default) = np.random.default_rng(0), FILLINGS[filling]
    returned = random.random(rows) < share
    is_filled = random.random(rows) < np.take(filled, returned)
    return pd.DataFrame(
        {
            "x": random.normal(size=rows) + returned,
            "after": np.where(is_filled, random.choice(values, rows).astype(object), default),
            "y": np.where(returned, "returned", "kept"),
        }
    )


def leaks(lab, frame, **fields):
    return lab.prepare(lab.upload(frame), target="y", **fields).leaks


@pytest.mark.parametrize("filling", FILLINGS)
def test_a_column_that_is_filled_for_one_class_is_named(lab, filling):
    problem = lab.prepare(lab.upload(orders(filling)), target="y")
    assert problem.leaks == ["after"]
    assert any(w.startswith("Possible leak: 'after'") and "filled" in w for w in problem.warnings)


@pytest.mark.parametrize(
    "case",
    [
        {"rows": 30_000, "share": 0.001, "filled": (0.001, 0.97)},
        {"filled": (0.97, 0.02)},
        {"filled": (0, 0.5)},
    ],
    ids=["a rare class", "empty for one class", "half of one class"],
)
def test_its_relatives_are_named(lab, case):
    assert leaks(lab, orders(**case)) == ["after"]


def test_one_class_among_several_can_leak(lab):
    frame = orders()
    frame.loc[(frame["y"] == "kept") & (frame["x"] > 0), "y"] = "gift"
    assert leaks(lab, frame) == ["after"]


@pytest.mark.parametrize(("base", "noise"), [(0, 0), (10, 10)], ids=["mostly 0", "two levels"])
def test_a_quantity_can_leak(lab, base, noise):
    frame, random = orders("date"), np.random.default_rng(1)
    cost = random.normal(200, 10, 400) if base else random.lognormal(5, 1.5, 400)
    frame["y"] = np.where(frame["y"] == "returned", cost, random.normal(base, noise, 400))
    assert leaks(lab, frame) == ["after"]


@pytest.mark.parametrize("filling", FILLINGS)
@pytest.mark.parametrize("filled", [(0.3, 0.3), (0.2, 0.7), (0.01, 0.1)])
def test_a_gap_that_is_only_a_clue_is_not(lab, filling, filled):
    assert leaks(lab, orders(filling, filled=filled)) == []


def test_keep_vouches_for_a_column(lab):
    problem = lab.prepare(lab.upload(orders()), target="y", keep=["after"])
    assert problem.leaks == []
    [warning] = [warning for warning in problem.warnings if "'after'" in warning]
    assert "`keep` vouches" in warning


@pytest.mark.parametrize(
    ("when", "fields"),
    [(DAYS, {}), (DAYS, {"time_column": "when"}), (np.arange(300) / 2, {"time_column": "when"})],
    ids=["a date", "time_column", "a number as time_column"],
)
def test_a_trend_is_no_leak(lab, when, fields):
    sales = 100 + np.arange(300) + np.random.default_rng(0).normal(0, 3, 300)
    assert leaks(lab, {"when": when, "y": sales}, **fields) == []


def test_a_date_that_the_class_was_cut_from_is_named(lab):
    assert leaks(lab, {"last_seen": DAYS, "y": DAYS[150] > DAYS}) == ["last_seen"]


def test_stores_of_different_sizes_are_no_leak_but_bands_of_the_target_are(lab):
    random, store = np.random.default_rng(0), np.arange(1000) % 20
    sales = random.lognormal(5, 0.8, 20)[store] * random.normal(1, 0.02, 1000)
    names = np.array([*"abcdefghijklmnopqrst"])
    frame = {"store": names[store], "x": random.random(1000), "y": sales}
    assert leaks(lab, frame) == []
    assert leaks(lab, frame | {"band": names[(19 * sales / sales.max()).astype(int)]}) == ["band"]


@pytest.mark.filterwarnings("error")
def test_a_target_that_is_constant_in_training_has_no_leak(lab):
    frame = orders(rows=300).assign(when=DAYS, y=np.where(DAYS[290] > DAYS, 2.5, 3.5))
    assert leaks(lab, frame, task="regression", time_column="when") == []


def test_a_category_of_many_values_is_not_excused_as_an_id(lab):
    reason = np.random.default_rng(1000).integers(0, 40, 1200)
    words = [chr(97 + n // 26) + chr(97 + n % 26) + "x" for n in reason]
    problem = lab.prepare(lab.upload({"reason": words, "y": reason % 2}), target="y")
    assert (problem.selection.entity, problem.leaks) == ("reason", ["reason"])
