"""A prediction warns of what training had nothing like, and seldom of anything else."""

import numpy as np
import pandas as pd
import pytest

from epochal.data.protocols import Oddities
from epochal.data.sources import Values


def test_a_percentage_without_its_sign_is_far_outside(lab):
    text = "rate,y\n" + "".join(f"{n % 20 + 1}%,{n % 20 * 10 + 10.5}\n" for n in range(200))
    model = lab.train_briefly(lab.upload(text), target="y").model
    assert model.predict([{"rate": "5%"}, {"rate": 0.05}, {"rate": "24%"}]).warnings == []
    (warning,) = model.predict([{"rate": "5%"}, {"rate": 5}, {"rate": 7}]).warnings
    assert "Row 2, column 'rate': 5 is far outside the training range, about 0.01 to 0.2" in warning
    assert "2 such cells" in warning


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"income": 48}, "48 is far outside"),
        ({"income": 4.8e6}, "4,800,000 is far outside"),
        ({"joined": "1970-01-01"}, "1970-01-01 is far outside"),
        ({"region": None}, "Column 'region' is missing"),
        ({"joined": "2026-01-01", "age": 95}, None),
        ({"income": None}, None),  # It does not matter.
        ({"age": None}, None),  # One training row in twenty lacked it.
    ],
)
def test_one_row(churn, row, change, words):
    warnings = churn.model.predict([row | change]).warnings
    assert [words in warning for warning in warnings] == ([True] if words else [])


def test_a_column_warns_only_if_it_is_missing_throughout(churn, row):
    rows = [row | {"age": None}] * 5
    (warning,) = churn.model.predict(rows).warnings
    assert "Column 'age' is missing in every row" in warning
    assert churn.model.predict([*rows, row]).warnings == []


def test_odd_values_are_counted(lab):
    # The one missing colour shares its input with the rare ones.
    colours = ["red", "blue"] * 100 + ["teal", "rose", None]
    table = {"colour": colours, "x": np.arange(203) / 7, "y": np.arange(203) % 7 / 3}
    encoding = lab.prepare(lab.upload(table), target="y", test=0, validation=0).encoding
    rows = [["teal", 1e6], [None, None], ["green", -1e6], ["grey", 3], [None, 3]]
    assert encoding.read(Values(rows)).oddities == Oddities(missing=3, unseen=2, out_of_range=2)


def test_ordinary_rows_and_long_tails_seldom_warn(lab):
    random, count = np.random.default_rng(0), 21_000
    frame = pd.DataFrame(
        {
            "even": random.random(count),
            "bell": random.normal(size=count),
            "income": random.lognormal(10, 2, count),
            "city": random.pareto(1, count),
            "rain": random.exponential(5, count) * (random.random(count) < 0.05),
            "visits": random.poisson(0.3, count),
            "day": np.datetime64("2020-01-01") + np.arange(count) // 20,
            "year": 2020 + np.arange(count) // 2500 + (np.arange(count) > 500),
            "y": random.normal(size=count),
        }
    )
    encoding = lab.prepare(lab.upload(frame[:1000]), target="y").encoding
    assert encoding.read(Values(frame[1000:])).oddities.out_of_range < 20


def test_arrays_warn_too(lab):
    x = np.random.default_rng(0).normal([0, 500, 3], [1, 20, 0], (1300, 3))
    model = lab.train_briefly(lab.upload_arrays(x=x[:300], y=x[:300, 0] > 0)).model
    assert model.predict(x[300:]).warnings == []
    (warning,) = model.predict([[0, 500, 9], [0, 0.5, 3], [0, 0.4, 3]]).warnings
    assert "Row 2: value 2 is 0.5, far outside" in warning
