"""With `time_column`, the served model is held against the rows that follow its file."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from msgspec.structs import replace

from epochal.data.tables.encoding.features import YEAR
from epochal.errors import Invalid
from epochal.model.onnx.export import to_onnx
from epochal.model.trained import Model
from harness.histories import NOISE, daily, rising, swinging

AHEAD = 180
FORECAST = {"target": "sales", "time_column": "date"}


def season(day):
    return 30 * np.sin(2 * np.pi * day / 365.25)


def stores(level, count=4, days=500):
    each = (
        daily(lambda day, _, store=store: level(store, day), days, store).assign(store_id=store + 7)
        for store in range(count)
    )
    return pd.concat(each).sort_values("date", kind="stable")


def hourly():
    hour = np.arange(24 * 60)
    level = 200 + 0.1 * hour + 30 * np.sin(2 * np.pi * hour / 24)
    times = pd.date_range("2022-01-01", periods=len(hour), freq="h").astype(str)
    return pd.DataFrame({"date": times, "sales": np.random.default_rng(0).normal(level, NOISE)})


def numbered():
    random, step = np.random.default_rng(0), np.arange(800)
    x = random.normal(size=len(step))
    return pd.DataFrame({"date": step, "x": x, "sales": random.normal(20 * x - step / 2, NOISE)})


def fanning():
    return stores(lambda store, day: 300 + 60 * store + 0.2 * (store - 1) * day)


def compounding():
    return stores(lambda store, day: (300 + 60 * store) * np.exp(day / 600))


TRENDS = {
    "a line": lambda: daily(rising),
    "with a season": lambda: daily(lambda day, _: 100 + 0.2 * day + season(day)),
    "compound growth in several stores": compounding,
    "a slope for each store": fanning,
    "hourly": hourly,
    "along a number": numbered,
}
LEVELS = {
    "flat": lambda day, _: 100,
    "a season": lambda day, _: 100 + season(day),
    "a shift": lambda day, _: 100 + 50 * (day > 700),
    "saturation": lambda day, _: 100 + 200 / (1 + np.exp((500 - day) / 100)),
    "a plateau": lambda day, _: 100 + 0.25 * np.minimum(day, 850),
}


def served(lab, rows, **fields):
    found = lab.conclude(lab.upload(rows[:-AHEAD]), **FORECAST | fields)
    return Model.from_bytes(found.served.content)


def error(model, rows):
    answer = model.predict(rows[-AHEAD:])
    assert not answer.warnings
    return np.sqrt(np.mean((answer.predictions - rows["sales"][-AHEAD:]) ** 2))


@pytest.mark.parametrize("case", TRENDS)
def test_a_trend_is_carried_on_to_within_twice_the_noise(lab, case):
    rows = TRENDS[case]()
    assert error(served(lab, rows), rows) < 2 * NOISE


@pytest.mark.parametrize("case", LEVELS)
def test_without_a_trend_the_latest_level_holds(lab, case):
    rows = daily(LEVELS[case])
    model = served(lab, rows)
    assert model.trend is None
    assert error(model, rows) < 2 * NOISE


def test_a_passing_swing_is_not_taken_for_the_level(lab):
    def ends_high(day, random):
        return swinging(day, random) + 6 * (day >= 1075) * (day < 1095)

    for seed in range(3):
        rows = daily(ends_high, seed=seed)
        forecast = served(lab, rows).predict(rows[-AHEAD:]).predictions
        assert np.mean(forecast) == pytest.approx(rows["sales"].mean(), abs=3)


@pytest.mark.parametrize(("days", "swing"), [(1000, 0), (1100, 0), (1100, 6)])
def test_beside_other_inputs_a_shift_is_no_season_and_a_faint_season_is_kept(lab, days, swing):
    def level(day, _):
        return 100 + (swing * season(day) / 30 if swing else 40 * (day >= 900))

    rows, random = daily(level, days + AHEAD, 1003), np.random.default_rng(1004)
    rows["promo"], rows["heat"] = random.integers(0, 2, len(rows)), random.normal(15, 5, len(rows))
    rows["sales"] += 20 * rows["promo"] + 2 * rows["heat"]
    model = served(lab, rows)
    assert any(feature.period == YEAR for feature in model.encoding.features) == bool(swing)
    assert error(model, rows) < 1.4 * NOISE


def test_a_random_walk_is_seldom_taken_for_a_trend(lab):
    def walk(day, random):
        return 300 + random.normal(0, 2, len(day)).cumsum()

    files = (lab.upload(daily(walk, 600, seed)) for seed in range(20))
    assert sum(bool(lab.prepare(file, **FORECAST).trend) for file in files) <= 2


def test_a_falling_trend_stops_at_zero(lab):
    model = served(lab, daily(lambda day, _: 300 - 0.25 * day), training={"epochs": 3})
    assert model.predict([{"date": "2026-01-01"}]).predictions == [0]


def test_a_child_keeps_its_parents_trend(lab):
    rows = daily(rising)
    parent = lab.train(lab.upload(rows[:300]), **FORECAST)
    assert error(served(lab, rows, parent=parent), rows) < 2 * NOISE


@pytest.mark.parametrize(("turn", "pace"), [(700, 0), (950, 0), (700, 0.4), (700, -1)])
def test_a_child_stops_or_replaces_a_trend_that_its_rows_refute(lab, turn, pace):
    def level(day, _):
        return rising(np.minimum(day, turn) + pace * np.maximum(day - turn, 0), _)

    rows = daily(level, seed=1000)
    parent = lab.train(lab.upload(rows[:700]), **FORECAST)
    assert parent.model.trend
    child = served(lab, rows, parent=parent)
    assert error(child, rows) < 2 * NOISE
    assert error(child, rows[:800]) < 2 * NOISE
    days = pd.to_datetime(rows["date"]).to_numpy("datetime64[s]").astype(float)
    (found,) = onnxruntime.InferenceSession(to_onnx(child)).run(None, {"date": days})
    np.testing.assert_allclose(found, child.predict(rows).predictions, rtol=1e-4)


@pytest.mark.parametrize("make", [fanning, compounding])
def test_onnx_carries_the_trend_and_reads_ids_as_numbers(lab, make):
    model = served(lab, make(), training={"epochs": 3})
    assert (model.trend.by is None, model.trend.compound) == (make is compounding,) * 2
    days = np.array([0, 18_700, 19_200, 19_300, np.nan, 90_000, 19_200, 19_200, 19_200]) * 86_400.0
    ids = np.array([7, 8, 9, 10, 10, 7, 99, np.nan, 7.5])
    dates = pd.to_datetime(days, unit="s").strftime("%Y-%m-%d")
    expected = model.predict(pd.DataFrame({"date": dates, "store_id": ids})).predictions
    session = onnxruntime.InferenceSession(to_onnx(model))
    (found,) = session.run(None, {"date": days, "store_id": ids})
    np.testing.assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("fault", [{"time": 99}, {"by": 0}, {"slopes": []}, {"latest": 0}])
def test_a_file_whose_trend_does_not_fit_is_refused(lab, fault):
    model = lab.train_briefly(lab.upload(daily(rising, 300)), **FORECAST).model
    damaged = Model(model.encoding, model.blend, model.decoding, replace(model.trend, **fault))
    with pytest.raises(Invalid, match="its trend"):
        Model.from_bytes(damaged.to_bytes())
