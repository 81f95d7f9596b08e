import numpy as np
import pandas as pd


def features_of(lab, columns):
    features = lab.prepare(lab.upload(columns), target="y").encoding.features
    return {feature.column: feature for feature in features}


def test_only_a_jagged_column_gets_a_knot_for_every_value(lab):
    random = np.random.default_rng(0)
    jagged, smooth = random.integers(0, 40, (2, 3000))
    y = jagged % 2 + smooth / 20 + random.normal(0, 0.3, 3000)
    features = features_of(lab, {"jagged": jagged, "smooth": smooth, "y": y})
    assert features["jagged"].knots == list(range(40))
    assert len(features["smooth"].knots) == 5


def test_a_mostly_zero_column_has_knots_among_its_other_values(lab):
    random = np.random.default_rng(0)
    rain = random.exponential(size=2000) * (random.random(2000) < 0.1)
    knots = features_of(lab, {"rain": rain, "y": rain + random.normal(size=2000)})["rain"].knots
    assert knots[0] == 0
    assert len(knots) >= 4


def test_a_few_useful_columns_are_found_among_many(lab):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 150))).add_prefix("x")
    name = lab.upload(x.assign(y=np.where(x["x0"] + x["x1"] > 0, "up", "down")))
    assert lab.train(name, target="y", model={"ensemble": 1}).report.test["accuracy"] > 0.88


def test_columns_that_matter_only_together_are_still_learned(lab):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(800, 3)), columns=["a", "b", "c"])
    name = lab.upload(x.assign(y=x["a"] + x["b"] * x["c"]))
    assert lab.train(name, target="y", model={"ensemble": 1}).report.test["r2"] > 0.9


def test_four_rows_of_xor_in_a_file_are_all_learned(lab):
    trained = lab.train(lab.upload("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n"), target="y")
    assert trained.model.predict([[0, 0], [0, 1], [1, 0], [1, 1]]).predictions == [0, 1, 1, 0]
