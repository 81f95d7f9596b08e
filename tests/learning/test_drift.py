"""Unchanged rows seldom drift, and a changed column is named, alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import uniform_filter

from epochal.data.sources import Values
from epochal.learning.evaluation.drift import drift
from epochal.learning.evaluation.summary import summarize


def shoppers(count, seed, month=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "weight": random.normal(75, 15, count).round(1),
            "balance": random.normal(0, 100, count).round(2),
            "income": np.where(random.random(count) < 0.2, np.nan, random.lognormal(10, 1, count)),
            "celsius": random.normal(12, 9, count).round(),
            "share": random.beta(2, 5, count).round(3),
            "refund": random.exponential(40, count).round(2) * (random.random(count) < 0.06),
            "children": random.poisson(0.8, count),
            "region": random.choice(
                ["North", "South", "East", None], count, p=[0.5, 0.3, 0.1, 0.1]
            ),
            "town": [f"town {'abcdefghij'[n % 10]}{n}x" for n in random.zipf(1.7, count)],
            "customer_id": [f"C{month}-{n}" for n in random.integers(0, count // 4 + 9, count)],
            "day": np.datetime64("2023-01-01") + 365 * month + random.integers(0, 365, count),
            "year": 2021 + month + random.integers(0, 3, count),
            "y": random.normal(size=count),
        }
    )


def watcher(lab, dataset, **fields):
    problem = lab.prepare(dataset, **fields)
    encoding = problem.encoding
    summary = summarize(encoding, problem.parts.train, problem.spec)

    def drifted(rows):
        found = drift(summary, encoding, encoding.read(Values(rows)).values)
        return {item.column: item.reason for item in found if item.drifted}

    return drifted


@pytest.fixture(scope="module")
def drifted(lab):
    return watcher(lab, lab.upload(shoppers(3000, 0)), target="y")


def test_unchanged_rows_with_new_dates_and_ids_seldom_drift(lab):
    alarms = []
    for seed, count in enumerate([40, 150, 600, 2000] * 2):
        drifted = watcher(lab, lab.upload(shoppers(count, seed)), target="y")
        for draw, size in enumerate([5, 30, 200, 1000, 4000] * 2):
            alarms.append(bool(drifted(shoppers(size, [seed, draw, 1], month=1))))
    assert np.mean(alarms) < 1 / 20


@pytest.mark.parametrize(
    ("column", "times", "plus"),
    [
        ("income", 1000, 0),
        ("income", 2.2, 0),
        ("weight", 2.2, 0),
        ("balance", 2.2, 0),
        ("balance", 0.001, 0),
        ("celsius", 1.8, 32),
        ("share", 100, 0),
        ("refund", 100, 0),
    ],
)
def test_a_changed_unit_is_named(drifted, column, times, plus):
    for seed in range(1, 6):
        rows = shoppers(300, seed, month=1)
        rows[column] = rows[column] * times + plus
        assert column in drifted(rows)


def test_a_reason_says_what_changed(drifted):
    rows = shoppers(500, 1)
    changes = {"weight": rows.weight * 1000, "region": "Mars", "share": np.nan}
    found = drifted(rows.assign(**changes, day=np.datetime64("1970-01-01"), children=0))
    assert found.keys() == {*changes, "day", "children"}
    assert "check its unit" in found["weight"]
    assert found["region"].startswith("100% of its values are categories that the model does not")
    assert found["share"] == "100% of its values are missing, against 0% in training."
    assert "far outside" in found["day"]


def test_a_trifle_in_a_huge_file_is_no_drift(lab):
    def table(seed, shift):
        x = np.random.default_rng(seed).normal(shift, 1, (60_000, 2))
        return pd.DataFrame(x, columns=["x", "y"])

    drifted = watcher(lab, lab.upload(table(0, 0)), target="y")
    assert not drifted(table(1, 0.1))
    assert drifted(table(1, 0.4))


@pytest.mark.parametrize("fields", [{}, {"group_column": "patient_id"}])
def test_new_entities_are_weighed_as_entities(lab, fields):
    def visits(seed):
        random = np.random.default_rng(seed)
        each = {
            "patient_id": 100 * seed + np.arange(40),
            "height": random.normal(170, 9, 40),
        }
        table = {name: np.repeat(values, 50) for name, values in each.items()}
        return pd.DataFrame(table).assign(pulse=random.normal(70, 9, 2000), y=random.random(2000))

    drifted = watcher(lab, lab.upload(visits(0)), target="y", **fields)
    assert sum(bool(drifted(visits(seed))) for seed in range(1, 22)) <= 1
    rows = visits(1)
    changed = rows.assign(height=rows.height / 2.54, pulse=rows.pulse + 4)
    assert drifted(changed).keys() == {"height", "pulse"}


def test_arrays_drift_by_place_and_pictures_as_a_whole(lab):
    random = np.random.default_rng(0)
    x, y = random.normal(5, 1, (800, 6)), np.arange(500) % 2
    drifted = watcher(lab, lab.upload_arrays(x=x[:500], y=y))
    assert not drifted(x[500:])
    assert drifted(x[500:] * [1, 1, 2.2, 1, 1, 1]).keys() == {"value 3"}

    images = random.integers(0, 200, (800, 8, 8), np.uint8)
    drifted = watcher(lab, lab.upload_arrays(x=images[:500], y=y))
    assert not drifted(images[500:])
    assert drifted(images[500:] + 50).keys() == {"brightness"}
    assert "vertical detail" in drifted(uniform_filter(images[500:], (1, 3, 3)))
