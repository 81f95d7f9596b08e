from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest

import epochal
from epochal.data.protocols import Inputs, Variable
from epochal.data.sources import Values
from epochal.errors import Invalid
from epochal.model import reasons
from epochal.model.background import ROWS, Background, fit_background
from epochal.model.reasons import Explainer
from epochal.model.trained import Model


def numbers(count):
    return [Variable(f"x{at}", True, False) for at in range(count)]


def explained(estimate, training, rows, variables=None, count=30, outputs=1):
    """For each row, the effects of a known function by column, the largest first."""
    variables = variables or numbers(training.shape[1])
    background = fit_background(training, variables, estimate)
    inputs, about = Inputs(rows, [], quote=lambda *_: None), np.full(len(rows), outputs - 1)
    explainer = Explainer(background, variables, estimate, outputs)
    found = explainer.reasons(inputs, estimate(rows), about, count)
    return [{reason["column"]: reason["effect"] for reason in row} for row in found]


def by_column(reasons, field):
    return {reason["column"]: reason[field] for reason in reasons}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("width", [1, 5, 32, 33, 200])
def test_a_sum_gives_each_column_its_own_part(seed, width):
    random = np.random.default_rng(seed)
    training, rows = random.normal(size=(2000, width)), random.normal(size=(4, width))
    weights = random.permutation(0.8 ** np.arange(width)) * random.choice([-1, 1], width)
    parts = (rows - training.mean(axis=0)) * weights
    found = explained(lambda x: x @ weights, training, rows, count=3)
    for effects, true in zip(found, parts, strict=True):
        own = true[[int(name[1:]) for name in effects]]
        np.testing.assert_allclose([*effects.values()], own, atol=0.04)
        np.testing.assert_allclose(np.abs(own), np.sort(np.abs(true))[::-1][:3], atol=0.04)


def test_two_columns_share_what_they_only_do_together():
    training = np.random.default_rng(0).choice([-1.0, 1.0], (2000, 3))
    (effects,) = explained(lambda x: x[:, 0] * x[:, 1], training, np.ones((1, 3)))
    assert effects == pytest.approx({"x0": 0.5, "x1": 0.5, "x2": 0}, abs=0.13)
    assert effects["x2"] == 0


@pytest.mark.parametrize("width", [3, 100])
def test_a_chance_that_either_column_saturates_is_put_down_to_both(width):
    def chances(x):
        odds = np.exp(3 * (x[:, -1] + x[:, -2]) - 6)
        return np.float32(np.column_stack([np.ones(len(x)), odds]) / (1 + odds[:, None]))

    training, row = np.random.default_rng(0).normal(size=(2000, width)), np.zeros((1, width))
    row[0, -2:] = 9
    assert chances(row * (np.arange(width) != width - 1))[0, 1] == 1
    (effects,) = explained(chances, training, row, count=2, outputs=2)
    assert effects == pytest.approx({f"x{width - 1}": 0.45, f"x{width - 2}": 0.45}, abs=0.06)


def test_the_commonest_category_has_an_effect_too():
    training = np.random.default_rng(0).choice(3, (2000, 1), p=[0.5, 0.25, 0.25]).astype(float)
    kind, worth = [Variable("kind", False, False)], np.array([0.0, 8, 4])
    (effects,) = explained(lambda x: worth[x[:, 0].astype(int)], training, np.zeros((1, 1)), kind)
    assert effects["kind"] == pytest.approx(-3, abs=0.3)


def test_a_columns_variables_move_together():
    a, b = np.random.default_rng(0).normal(size=(2, 2000))
    variables = [Variable(name, True, False) for name in "aab"]

    def estimate(x):
        assert (x[:, 1] == -x[:, 0]).all()
        return 3 * x[:, 0] + x[:, 1] + x[:, 2]

    training = np.column_stack([a, -a, b])
    (effects,) = explained(estimate, training, np.array([[1.0, -1, 1]]), variables)
    assert effects == pytest.approx({"a": 2, "b": 1}, abs=0.1)


@pytest.mark.parametrize("count", [2, 16, 40, 2000])
def test_the_background_holds_no_training_row(count):
    random = np.random.default_rng(0)
    training = random.normal(size=(count, 1)) + random.normal(0, 0.3, (count, 24))
    kept = fit_background(training, numbers(24), lambda x: x.sum(axis=1)).values
    assert not (kept[:, None] == training).all(axis=2).any()


def test_the_background_keeps_columns_together_that_go_together():
    random = np.random.default_rng(0)
    training = random.normal(size=(2000, 1)) + random.normal(0, 0.3, (2000, 2))
    kept = fit_background(training, numbers(2), lambda x: x.sum(axis=1)).values
    assert np.corrcoef(kept.T)[0, 1] > 0.8


def test_a_trained_model_names_the_largest_part_of_a_known_sum(lab):
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 1700))
    kind = random.choice(3, 1700, p=[0.6, 0.3, 0.1])
    parts = pd.DataFrame({"a": 3 * a, "b": b**2, "kind": np.array([0, 3, -5])[kind]})
    table = pd.DataFrame({"a": a, "b": b, "kind": np.array([*"pqr"])[kind], "noise": noise})
    model = lab.train(lab.upload(table.assign(y=parts.sum(axis=1))[:1500]), target="y").model
    found = [row[0]["column"] for row in model.predict(table[1500:], explain=1).reasons]
    assert np.mean((parts - parts.mean()).abs().idxmax(axis=1)[1500:] == found) >= 0.9


def test_effects_add_up_to_the_way_from_the_mean_prediction(spend, churn, customers):
    answer = spend.model.predict(customers, explain=30)
    totals = [sum(by_column(row, "effect").values()) for row in answer.reasons]
    starts = np.subtract(answer.predictions, totals)
    assert np.ptp(starts) < 1
    learned = np.take(answer.predictions, spend.problem.parts.train.rows)
    assert starts[0] == pytest.approx(learned.mean(), abs=0.02 * learned.std())

    answer = churn.model.predict(customers, explain=30)
    totals = [sum(by_column(row, "effect").values()) for row in answer.reasons]
    chances = answer.probabilities[:, answer.classes.index(churn.model.positive_class)]
    np.testing.assert_allclose(chances - totals, chances.mean(), atol=0.03)


def test_with_more_classes_effects_are_on_the_predicted_one(lab):
    x, noise = np.random.default_rng(0).uniform(0, 3, (2, 600))
    table = lab.upload({"x": x, "noise": noise, "y": np.array([*"abc"])[x.astype(int)]})
    answer = lab.train(table, target="y").model.predict([[0.4, 1], [1.5, 1], [2.6, 1]], explain=1)
    assert answer.predictions == [*"abc"]
    assert [by_column(row, "effect") for row in answer.reasons] == 3 * [
        {"x": pytest.approx(2 / 3, abs=0.15)}
    ]


def test_a_row_has_the_same_reasons_however_it_is_asked(churn, customers, tmp_path, monkeypatch):
    rows = customers[:70]
    together = churn.model.predict(rows, explain=3).reasons
    (tmp_path / "model").write_bytes(churn.model.to_bytes())
    loaded = epochal.load(tmp_path / "model")
    assert [loaded.predict(rows[at : at + 1], explain=3).reasons[0] for at in range(70)] == together
    monkeypatch.setattr(reasons, "_CELLS", 100)
    assert loaded.predict(rows[:9], explain=1).reasons == [row[:1] for row in together[:9]]


@pytest.fixture(scope="module")
def shop(lab):
    random, count = np.random.default_rng(0), 400
    is_late = random.random(count) < 0.5
    words = ["the", "parcel", "came", "and", "we", "saw", "that", "it", "was", "here"]
    table = {
        "share": [f"{value}%" for value in random.integers(0, 100, count)],
        "size": random.integers(1, 90, count),
        "town": random.choice(["Bern", "Basel"], count),
        "day": pd.date_range("2019-01-01", periods=count, freq="3D").strftime("%d/%m/%Y"),
        "note": [" ".join([*random.choice(words, 9), *["late"] * int(it)]) for it in is_late],
        "y": 10 * is_late + random.normal(size=count),
    }
    return lab.train_briefly(lab.upload(table), target="y").model


@pytest.mark.parametrize("given", [list, pl.DataFrame])
@pytest.mark.parametrize("repeats", [1, 30])
def test_values_come_back_as_they_were_written(shop, given, repeats):
    rows = repeats * [
        {"share": "12%", "size": 3, "town": "BERN", "day": "13/02/2020", "note": "It was LATE!"},
        {"share": None, "size": 2.5, "town": "Zug", "day": "2020-02-13", "note": None},
        {"share": "7%", "size": None, "town": None, "day": None, "note": "here"},
    ]
    found = shop.predict(given(rows), explain=30).reasons
    assert [by_column(row, "value") for row in found] == rows
    assert type(by_column(found[0], "value")["size"]) is int
    assert found[0][0]["column"] == "note"
    assert found[0][0]["effect"] > 2


def test_a_frames_times_have_no_fraction_of_zeros(churn, row):
    times = ["2020-03-01 10:30:00", "2020-03-01 10:30:00.050000"]
    frame = pd.DataFrame(2 * [row]).assign(joined=pd.to_datetime(times, format="ISO8601"))
    found = churn.model.predict(frame, explain=30).reasons
    assert [by_column(row, "value")["joined"] for row in found] == times


def test_a_part_quotes_its_own_rows(churn, row):
    inputs = churn.model.encoding.read(Values([row | {"age": age} for age in range(20, 30)]))
    found = churn.model.answer(inputs.part(4, 2), explain=30).reasons
    assert [by_column(row, "value")["age"] for row in found] == [24, 25]


@pytest.mark.parametrize("explain", [0, -1, 31, 2.5, "3", True])
def test_a_wrong_number_of_reasons_is_refused(churn, row, explain):
    with pytest.raises(Invalid, match="explain: give the number of reasons, from 1 to 30"):
        churn.model.predict([row], explain=explain)


def test_models_without_columns_or_usual_values_say_so(lab, churn, row):
    with pytest.raises(Invalid, match="learned from arrays"):
        lab.train_briefly("xor").model.predict([[0, 1]], explain=1)
    old = Model.from_bytes(replace(churn.model, background=None).to_bytes())
    assert old.predict([row]).predictions == churn.model.predict([row]).predictions
    with pytest.raises(Invalid, match="Train it again"):
        old.predict([row], explain=1)


def test_a_background_that_does_not_fit_is_refused(churn):
    own = churn.model.background
    wild = np.full((ROWS, own.values.shape[1]), -np.inf).tobytes()
    for background in msgspec.structs.replace(own, cells=own.cells[8:]), Background(wild):
        with pytest.raises(Invalid, match="usual values do not fit"):
            Model.from_bytes(replace(churn.model, background=background).to_bytes())
