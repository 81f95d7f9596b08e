import json

import msgspec
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn.metrics import f1_score, precision_recall_curve

from epochal.errors import Invalid
from epochal.learning.evaluation.contest import judge
from epochal.learning.preparation.thresholds import Curve, choose
from epochal.model.onnx.export import to_onnx
from epochal.model.trained import Model
from epochal.specs.job import JobSpec
from epochal.specs.validation import as_invalid

BRIEF = {"target": "y", "model": {"hidden": [16], "ensemble": 1}, "training": {"epochs": 15}}
COSTS = {"costs": {"false_positive": 1, "false_negative": 9}}


def claims(rows, seed=0):
    """A sixth are fraud, which sorts first."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    is_fraud = 1.5 * a - b - 2.4 + random.logistic(size=rows) > 0
    return pd.DataFrame({"a": a, "b": b, "y": np.where(is_fraud, "fraud", "honest")})


def goal(threshold):
    return JobSpec(dataset="any", threshold=threshold).goal


def true_chances(random, rows):
    chances = random.beta(1, 4, rows)
    return chances, random.random(rows) < chances


def best_f1(actual, chances):
    precision, recall, _ = precision_recall_curve(actual, chances)
    return np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9))


def served(found):
    return Model.from_bytes(found.served.content)


@pytest.fixture(scope="module")
def frauds(lab):
    return lab.upload(claims(3_000))


def test_each_point_of_the_curve_is_what_its_threshold_gives_and_none_is_missing():
    random = np.random.default_rng(0)
    for rows in range(2, 80):
        chances, is_positive = true_chances(random, rows)
        chances, is_positive[0] = chances.round(1).astype(np.float32), True
        curve = Curve.of(chances, is_positive)
        said = chances >= curve.thresholds[:, None]
        assert curve.taken.tolist() == said.sum(axis=1).tolist()
        assert curve.hits.tolist() == (said & is_positive).sum(axis=1).tolist()
        for precision, recall in zip(
            *precision_recall_curve(is_positive, chances)[:2], strict=True
        ):
            assert not recall or any((curve.recall >= recall) & (curve.precision >= precision))


@pytest.mark.parametrize(("name", "wanted"), [("recall", 0.8), ("precision", 0.4)])
def test_a_goal_is_met_on_new_rows_on_average_even_from_few(name, wanted):
    random = np.random.default_rng(0)
    chances, is_positive = true_chances(random, 20_000)
    reached = []
    for _ in range(300):
        said = chances >= choose(goal({name: wanted}), *true_chances(random, 200))
        reached.append(said[is_positive].mean() if name == "recall" else is_positive[said].mean())
    assert wanted - 0.015 < np.mean(reached) < wanted + 0.04


def test_costs_give_their_own_ratio_unless_the_probabilities_are_clearly_off():
    chances, is_positive = true_chances(np.random.default_rng(0), 20_000)
    assert choose(goal(COSTS), chances, is_positive) == 0.1
    assert choose(goal(COSTS), chances / 4, is_positive) == pytest.approx(0.025, abs=0.006)


def test_a_recall_that_costs_nothing_to_exceed_is_exceeded():
    chances = np.array([0.01, 0.02, 0.96, 0.97, 0.98, 0.99])
    assert choose(goal({"recall": 0.5}), chances, chances > 0.5) == pytest.approx(0.49)


@pytest.mark.parametrize(
    ("fields", "name", "low", "high"),
    [
        ({"threshold": {"recall": 0.8}, "folds": 3}, "recall", 0.76, 0.85),
        ({"threshold": {"recall": 0.8}, "validation": 0.4, "refit": True}, "recall", 0.73, 0.88),
        (
            {
                "threshold": {"recall": 0.8},
                "validation": 0.4,
                "samples_per_class": 200,
                "refit": True,
            },
            *("recall", 0.73, 0.88),
        ),
        ({"threshold": {"precision": 0.5}, "folds": 3}, "precision", 0.45, 0.56),
        ({"threshold": "f1", "folds": 3}, "share of the best f1", 0.96, 1),
        ({"threshold": COSTS}, "threshold", 0.05, 0.2),
        ({"threshold": 0.9, "positive_class": "honest"}, "threshold", 0.9, 0.9),
    ],
)
def test_the_served_model_keeps_to_its_threshold_on_new_rows(lab, frauds, fields, name, low, high):
    found, new = lab.conclude(frauds, **BRIEF, **fields), claims(10_000, seed=1)
    model, positive = served(found), fields.get("positive_class", "fraud")
    answer = model.predict(new)
    said, actual = np.array(answer.predictions) == positive, new["y"] == positive
    chances = answer.probabilities[:, answer.classes.index(positive)]
    assert (said == (chances.astype(float) >= model.threshold)).all()
    figures = {
        "threshold": model.threshold,
        "recall": said[actual].mean(),
        "precision": actual[said].mean(),
        "share of the best f1": f1_score(actual, said) / best_f1(actual, chances),
    }
    assert low <= figures[name] <= high
    assert not any("threshold" in warning for warning in found.warnings)

    test = found.metrics["test"]
    own = next(each for each in test["per_class"] if each["class"] == positive)
    assert (test["positive_class"], test["decision"]["threshold"]) == (positive, model.threshold)
    assert all(test["decision"][it] == own[it] for it in ("precision", "recall", "f1"))
    assert found.served.val_score == pytest.approx(found.metrics["validation"]["log_loss"])

    session = onnxruntime.InferenceSession(to_onnx(model))
    labels, _ = session.run(None, {column: new[column].to_numpy() for column in "ab"})
    assert labels.tolist() == answer.predictions
    assert json.loads(session.get_modelmeta().custom_metadata_map["threshold"]) == model.threshold


def test_without_a_threshold_the_likeliest_is_served_and_the_curve_is_still_shown(lab, frauds):
    found = lab.conclude(frauds, **BRIEF)
    assert (served(found).positive_class, served(found).threshold) == ("fraud", None)
    assert found.metrics["test"]["decision"] is None
    cuts = found.insight["thresholds"]
    assert 20 < len(cuts) <= 100
    assert cuts[0]["recall"] == 1
    assert cuts[0]["precision"] < 0.3 < 0.8 < cuts[-1]["precision"]


def test_the_best_model_of_an_unfinished_job_has_its_threshold(lab, frauds):
    assert 0.05 < lab.train(frauds, **BRIEF, threshold={"recall": 0.8}).model.threshold < 0.3


def test_a_child_takes_on_its_parents_goal_unless_it_has_its_own_way(lab, frauds):
    parent = lab.train(frauds, **BRIEF, threshold={"recall": 0.99}, positive_class="honest")

    def child(**fields):
        return lab.train(frauds, parent, training={"epochs": 1}, **fields)

    heir = child()
    assert (heir.spec.threshold, heir.model.positive_class) == (parent.spec.threshold, "honest")
    assert heir.report.validation["decision"]["recall"] >= 0.99
    assert child(threshold=None).model.threshold is None
    assert child(class_weights="balanced").model.threshold is None


def test_an_alias_keeps_a_threshold_and_is_not_won_by_one(lab, frauds):
    holder = lab.train(frauds, **BRIEF, metric="accuracy", threshold=0.02)

    def verdict(**fields):
        rival = lab.train(frauds, **BRIEF, metric="accuracy", **fields)
        return judge(rival.problem, rival.model, rival.model, holder.stored)

    assert "Give a `threshold` too" in verdict()["reason"]
    other = verdict(threshold=0.5)
    assert (other["promoted"], other["score"]) == (False, other["holder_score"])


def test_a_goal_out_of_reach_or_on_few_rows_is_warned_of(lab):
    noise = lab.upload(claims(600).assign(a=0.0, b=np.arange(600) % 2))
    found = lab.conclude(noise, **BRIEF, threshold={"precision": 0.9})
    assert any("No `threshold` gives a precision of 0.9" in text for text in found.warnings)
    found = lab.conclude(lab.upload(claims(90)), **BRIEF, threshold={"recall": 0.8})
    assert any("rests on only" in text and "'fraud'" in text for text in found.warnings)


@pytest.mark.parametrize(
    ("labels", "given", "positive"),
    [
        ([True, False], True, "True"),
        (["TRUE", "FALSE"], False, "FALSE"),
        ([3, 7], "7", 7),
        ([0.0, 1.0], 0, 0),
        ([1.5, 2.25], 1.5, "1.5"),
        (["Yes", "No"], "No", "No"),
        (["a" * 300, "b"], "b", "b"),
    ],
)
def test_the_positive_class_may_be_spelled_as_the_file_or_a_reply_does(
    lab, labels, given, positive
):
    name = lab.upload({"a": np.arange(40) % 7, "y": labels * 20})
    classes = lab.prepare(name, target="y", positive_class=given).decoding
    assert repr(classes.labels[classes.positive]) == repr(positive)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"target": "spend", "threshold": 0.3}, "threshold: .* task is regression"),
        ({"target": "spend", "positive_class": 0}, "positive_class: .* task is regression"),
        ({"target": "region", "threshold": "f1"}, "threshold: .* two classes, and there are 3"),
        ({"target": "region", "positive_class": "EU"}, "positive_class: .* there are 3"),
        ({"positive_class": "Maybe"}, "positive_class: .* 'Maybe'. The classes are 'No', 'Yes'"),
        ({"threshold": 0.3, "class_weights": "balanced"}, "threshold: .* both move the label"),
        ({"threshold": "f1", "validation": 0, "folds": 0}, "threshold: .* there are none"),
    ],
)
def test_what_cannot_be_decided_is_refused_by_the_plan(lab, table, fields, message):
    with pytest.raises(Invalid, match=message):
        lab.resolve(table, **{"target": "churn"} | fields)


@pytest.mark.parametrize(
    "threshold", [1.5, 0, True, "f2", {}, {"recall": 80}, {"recall": 0.8, "precision": 0.5}]
)
def test_a_threshold_of_no_known_form_is_told_the_forms(threshold):
    with pytest.raises(ValidationError) as caught:
        JobSpec(dataset="any", threshold=threshold)
    assert str(as_invalid(caught.value)).startswith("threshold: give a probability between")


@pytest.mark.parametrize("fields", [{"positive": 2}, {"threshold": 1.5}])
def test_a_file_cannot_hold_a_senseless_decision(churn, fields):
    stored = msgspec.to_builtins(churn.model.decoding) | fields
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(stored, type(churn.model.decoding))
