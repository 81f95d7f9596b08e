import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from epochal.errors import Invalid
from epochal.learning.evaluation.figures import class_figures
from epochal.learning.evaluation.intervals import Draws


def test_class_figures_equal_those_recomputed_from_predictions(churn, customers):
    rows = customers.iloc[churn.problem.parts.test.rows]
    actual, figures = rows["churn"], churn.report.test
    predicted, classes, probabilities, *_ = churn.model.predict(rows)
    assert figures["accuracy"] == metrics.accuracy_score(actual, predicted) > 0.8
    assert figures["log_loss"] == pytest.approx(metrics.log_loss(actual, probabilities), 1e-5)
    assert figures["auc"] == pytest.approx(metrics.roc_auc_score(actual, probabilities[:, 1]))
    assert figures["confusion_matrix"] == metrics.confusion_matrix(actual, predicted).tolist()
    expected = metrics.precision_recall_fscore_support(actual, predicted)
    for name, values in zip(("precision", "recall", "f1", "rows"), expected, strict=True):
        assert [item[name] for item in figures["per_class"]] == pytest.approx(values)
    assert [item["class"] for item in figures["per_class"]] == classes == ["No", "Yes"]
    assert figures["baseline"]["accuracy"] == actual.value_counts(normalize=True).max()


def test_regression_figures_are_in_the_users_units(spend, customers):
    rows = customers.iloc[spend.problem.parts.test.rows]
    actual, predicted, figures = rows["spend"], spend.model.predict(rows)[0], spend.report.test
    assert figures["rmse"] == pytest.approx(metrics.root_mean_squared_error(actual, predicted))
    assert figures["mae"] == pytest.approx(metrics.mean_absolute_error(actual, predicted))
    assert figures["r2"] == pytest.approx(metrics.r2_score(actual, predicted))
    assert figures["rmse"] < figures["baseline"]["rmse"] / 2
    assert spend.report.insight["predicted_actual"][0] == [predicted[0], actual.iloc[0]]


@given(st.integers(0, 1000), st.integers(2, 4))
def test_auc_matches_scikit_learn_with_ties(seed, classes):
    random = np.random.default_rng(seed)
    votes, actual = random.integers(1, 4, (30, classes)), np.arange(30) % classes
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    given_to_peer = probabilities[:, 1] if classes == 2 else probabilities
    expected = metrics.roc_auc_score(actual, given_to_peer, multi_class="ovr")
    served, labels = probabilities.argmax(axis=1), [*range(classes)]
    found = class_figures(probabilities, served, actual, labels, actual, Draws.of(30, None))
    assert found.figures.auc == pytest.approx(expected)
    expected = metrics.average_precision_score(actual, given_to_peer)
    assert found.figures.average_precision == pytest.approx(expected)


def test_the_best_epoch_is_served_with_its_own_figures(churn, spend):
    for trained in (churn, spend):
        best = min(trained.epochs, key=lambda epoch: epoch.val_score)
        reported = trained.report.validation[trained.spec.metric]
        assert trained.best.epoch == best.epoch
        assert reported == pytest.approx(best.val_score, 1e-4)
        assert reported == trained.validation_score(trained.model)


def test_importance_finds_the_columns_that_matter(churn, spend):
    for trained in (churn, spend):
        ranked = trained.report.insight["importance"]
        assert [item["column"] for item in ranked[:2]] == ["age", "region"]
        assert abs(ranked[2]["importance"]) < ranked[1]["importance"] / 4


def test_a_sound_job_raises_no_alarm(churn, spend):
    for trained in (churn, spend):
        assert trained.report.warnings == []
        assert not trained.warned("leak")


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_a_column_that_gives_the_target_away_is_named(lab, customers, target):
    random, gone = np.random.default_rng(0), customers["churn"] == "Yes"
    part = random.normal(0, 1e4, len(customers))
    leaks = {
        "churn": {"status": np.where(gone, "closed", "open"), "fee": np.where(gone, part, np.nan)},
        "spend": {"a": part, "b": customers["spend"] - part, "log": np.log(customers["spend"])},
    }[target]
    problem = lab.prepare(lab.upload(customers.assign(**leaks)), target=target)
    [warning] = [warning for warning in problem.warnings if "leak" in warning]
    assert {name for name in [*customers, *leaks] if repr(name) in warning} == set(leaks)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_model_of_noise_is_called_no_better_than_the_baseline(lab, task):
    random = np.random.default_rng(0)
    name = lab.upload({"x": random.random(500), "y": random.integers(0, 2, 500)})
    assert lab.train_briefly(name, target="y", task=task).warned("no better than the baseline")


def test_class_weights_turn_constant_predictions_into_recall(lab):
    random = np.random.default_rng(0)
    x = random.random(2000)
    name = lab.upload({"x": x, "y": np.where(random.random(2000) < 0.25 * x**2, "rare", "usual")})
    plain = lab.train_briefly(name, target="y")
    assert plain.warned("answers 'usual' for all the test rows")
    assert not plain.warned("constant")
    assert plain.report.test["per_class"][0]["recall"] == 0
    for weights in ("balanced", {"rare": 12}):
        weighted = lab.train_briefly(name, target="y", class_weights=weights)
        assert weighted.report.test["per_class"][0]["recall"] > 0.6
    with pytest.raises(Invalid, match=r"class_weights: .*'Rare'"):
        lab.prepare(name, target="y", class_weights={"Rare": 2})


@pytest.mark.parametrize("rows", [2, 3, 5, 12])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_tiny_tables_train_and_report_strict_json(lab, rows, task):
    name = lab.upload({"x": np.arange(rows) / 4, "y": np.arange(rows) % 2})
    trained = lab.train_briefly(name, target="y", task=task, test=0.2 * (rows > 2))
    assert json.loads(json.dumps(vars(trained.report), allow_nan=False))["insight"]["importance"]


def test_without_held_out_rows_there_are_no_figures(lab, table):
    trained = lab.train_briefly(table, target="churn", validation=0, test=0)
    assert (trained.report.validation, trained.report.test) == (None, None)
    assert trained.report.insight["rows"] == "training"
    assert trained.best.epoch == trained.spec.training.epochs


def test_another_model_is_scored_on_the_same_raw_rows(lab, table, customers, churn, spend):
    other = lab.train_briefly(table, target="churn", ignore=["spend", "age"], seed=3).model
    rows = customers.iloc[churn.problem.parts.validation.rows]
    expected = metrics.log_loss(rows["churn"], other.predict(rows).probabilities)
    assert churn.validation_score(other) == pytest.approx(expected, 1e-5)
    for unfit in (spend.model, lab.train("xor").model):
        with pytest.raises(Invalid):
            churn.validation_score(unfit)
