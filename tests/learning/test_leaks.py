"""Columns that are filled in once the outcome is known."""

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
