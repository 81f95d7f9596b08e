"""Probabilities mean what they say, and class weights move only the label."""

import numpy as np
import pytest
from msgspec.structs import replace

from epochal.learning.evaluation.decisions import calibration
from epochal.learning.evaluation.intervals import Draws
from epochal.learning.preparation.calibration import calibrate
from epochal.model.decoding import Classes
from epochal.model.trained import Model

TWO = Classes([0, 1])
BRIEF = {"hidden": [32], "ensemble": 1}


def coins(rows, power=1.0):
    """Outputs that `power` makes true, and the classes that came up."""
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, rows)
    said = 1 / (1 + np.exp(-logits / power))
    actual = random.random(rows) < 1 / (1 + np.exp(-logits))
    return np.float32(np.column_stack([1 - said, said])), actual.astype(np.int32)


@pytest.fixture(scope="module")
def buyers(lab):
    """About 6 in 100 buy."""
    random = np.random.default_rng(0)
    x = random.normal(size=6000)
    return lab.upload({"x": x, "y": np.where(random.logistic(size=6000) < x - 3.2, "yes", "no")})


def on_test_rows(trained):
    rows = trained.problem.parts.test
    return trained.model.estimate(rows.read(trained.model.encoding)), rows.targets


@pytest.mark.parametrize("power", [0.4, 1, 3])
def test_many_rows_give_the_true_power(power):
    assert calibrate(TWO, *coins(20_000, power), 0).power == pytest.approx(power, rel=0.06)


def test_a_few_rows_without_an_error_do_not_make_a_model_certain():
    outputs, _ = coins(15)
    assert 1 <= calibrate(TWO, outputs, outputs.argmax(axis=1), 0).power < 1.25


def test_without_held_out_rows_only_smoothing_is_undone():
    outputs, _ = coins(1000)
    assert calibrate(TWO, outputs, None, 0) == TWO
    smoothed = 0.8 * outputs + 0.1
    assert np.abs(calibrate(TWO, smoothed, None, 0.2).decode(smoothed) - outputs).mean() < 0.015


@pytest.mark.parametrize("outputs", [[[1]], [[0.5, 0.5]], [[1, 1e-30]], [[1e-30, 1]]], ids=str)
def test_extreme_outputs_stay_probabilities(outputs):
    outputs = np.tile(np.float32(outputs), (500, 1))
    classes = calibrate(Classes([*range(outputs.shape[1])]), outputs, np.zeros(500, int), 0.1)
    np.testing.assert_allclose(classes.decode(outputs).sum(axis=1), 1, 1e-6)


@pytest.mark.parametrize(
    "fields",
    [
        {"model": BRIEF | {"ensemble": 2}, "training": {"epochs": 5, "label_smoothing": 0.3}},
        {"model": BRIEF | {"output": "sigmoid"}, "training": {"epochs": 5, "label_smoothing": 0.3}},
        {"preset": "full-batch-sigmoid", "training": {"epochs": 200}},
        {"preset": "online-relu", "training": {"epochs": 3}},
    ],
    ids=["ensemble", "sigmoid", "full-batch", "online"],
)
def test_confidence_is_accuracy_and_labels_are_the_networks(lab, buyers, fields):
    trained = lab.train(buyers, target="y", validation=0.3, **fields)
    chances, actual = on_test_rows(trained)
    assert chances.max(axis=1).mean() == pytest.approx(np.mean(chances.argmax(1) == actual), 0.02)
    model = trained.model
    raw = model.blend.predict(
        model.encoding.encode(trained.problem.parts.test.read(model.encoding))
    )
    assert chances.argmax(axis=1).tolist() == raw.argmax(axis=1).tolist()


@pytest.mark.parametrize("metric", ["log_loss", "accuracy"])
def test_class_weights_move_the_label_and_the_score_follows(lab, buyers, metric):
    trained = lab.train_briefly(buyers, target="y", class_weights={"yes": 15}, metric=metric)
    chances, actual = on_test_rows(trained)
    assert chances[:, 1].mean() == pytest.approx(actual.mean(), abs=0.015)
    rows = [{"x": x} for x in np.linspace(-2, 3, 50)]
    answer = Model.from_bytes(trained.model.to_bytes()).predict(rows)
    assert answer.predictions == ["yes" if p > 1 / 16 else "no" for p in answer.probabilities[:, 1]]
    assert trained.report.test["accuracy"] == np.mean((chances[:, 1] > 1 / 16) == actual)
    assert trained.best.val_score == pytest.approx(trained.report.validation[metric], 1e-4)


def test_class_weights_leave_the_probabilities_as_they_are(lab, buyers):
    plain, weighted = (
        lab.train_briefly(buyers, target="y", class_weights=weights)
        for weights in (None, "balanced")
    )
    np.testing.assert_array_equal(on_test_rows(plain)[0], on_test_rows(weighted)[0])


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_parent_that_wins_is_no_worse(lab, buyers, calibrated):
    smooth = {"epochs": 5, "label_smoothing": 0.3}
    parent = lab.train_briefly(buyers, target="y", training=smooth)
    if not calibrated:  # as in format 1
        decoding = replace(parent.model.decoding, floor=0.0, power=1.0)
        parent.model = Model(parent.model.encoding, parent.model.blend, decoding)
    ruinous = {"epochs": 1, "learning_rate": 0.1, "weight_decay": 9, "label_smoothing": 0.99}
    child = lab.train(buyers, parent, training=ruinous)
    assert child.best.epoch == 0
    most = 1 if calibrated else 0.9
    assert child.validation_score(child.model) <= most * child.validation_score(parent.model)


@pytest.mark.parametrize(
    "fields",
    [{}, {"validation": 0}, {"refit": True}, {"training": {"epochs": 60, "label_smoothing": 0.1}}],
    ids=["plain", "no validation", "refit", "smoothed"],
)
def test_sampled_classes_get_their_true_shares_back(lab, buyers, fields):
    fields = {"model": BRIEF, "training": {"epochs": 60}, "samples_per_class": 150} | fields
    model = Model.from_bytes(lab.conclude(buyers, target="y", **fields).served.content)
    x = np.random.default_rng(1).normal(size=4000)
    chances = model.predict([{"x": value} for value in x.tolist()]).probabilities[:, 1]
    assert chances.mean() == pytest.approx(np.mean(1 / (1 + np.exp(3.2 - x))), abs=0.015)


@pytest.mark.parametrize("weights", [None, "balanced"])
def test_labels_and_scores_follow_the_true_shares(lab, buyers, weights):
    fields = {"samples_per_class": 150, "class_weights": weights, "metric": "accuracy"}
    trained = lab.train_briefly(buyers, target="y", **fields)
    assert trained.best.val_score == pytest.approx(trained.report.validation["accuracy"], 1e-4)
    assert trained.model.predict([{"x": 1.5}]).predictions == ["yes" if weights else "no"]


def test_a_child_of_a_sampled_model_stays_calibrated(lab, buyers):
    parent = lab.train_briefly(buyers, target="y", samples_per_class=150)
    child = lab.train(buyers, parent, samples_per_class=None, training={"epochs": 10})
    chances, actual = on_test_rows(child)
    assert chances[:, 1].mean() == pytest.approx(actual.mean(), abs=0.02)


@pytest.mark.parametrize("power", [1, 2])
def test_bands_show_whether_chances_come_true(power):
    random = np.random.default_rng(0)
    chances = random.beta(0.5, 3, 4000)
    came_true = random.random(4000) < chances**power
    bands = calibration(chances, came_true, Draws.of(4000, None))
    assert sum(band.rows for band in bands) == 4000
    assert min(band.rows for band in bands) >= 20
    assert sum(band.rows * band.actual for band in bands) == pytest.approx(came_true.sum())
    held = np.mean([band.interval[0] <= band.predicted <= band.interval[1] for band in bands])
    assert held > 0.8 if power == 1 else held < 0.3
    (only,) = calibration(chances[:39], came_true[:39], Draws.of(39, None))
    assert only.rows == 39
