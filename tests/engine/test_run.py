"""Which epoch is served, and when a run ends."""

import math

import numpy as np
import pytest

from epochal.engine import Rows
from epochal.errors import Diverged, Invalid
from epochal.learning.training.checkpoint import Progress
from epochal.learning.training.run import Run
from epochal.learning.training.stopping import stops_early
from tests.engine.problems import examples, finish, make_data, make_spec, trained, untrained
from tests.engine.reference import Reference, flatten

X, Y = make_data(600, 10, 3)
TRAIN, VALIDATION = examples(X[:300], Y[:300]), examples(X[300:], Y[300:])
REGRESSION = {"hidden": [16], "output": "linear", "loss": "squared_error"}


def spoiled_from(first_epoch, scale):
    return lambda epoch, member: Rows.from_dense(X[:300], scale if epoch >= first_epoch else 1)


def test_the_best_epoch_is_served_with_its_own_figures():
    training = {"optimizer": "sgd", "learning_rate": 0.3, "schedule": "constant"}
    spec = make_spec(
        {"hidden": [8]}, "log_loss", epochs=10, early_stopping={"patience": 5}, **training
    )
    run = Run(spec, TRAIN, VALIDATION, 3, distort=spoiled_from(9, -1))
    results = finish(run)
    assert [result.epoch for result in results] == [*range(1, 11)]
    assert run.best_epoch == run.best.epoch == 8
    assert run.best[2:] == results[7][2:4]
    eight = trained(make_spec({"hidden": [8]}, epochs=8, **training), TRAIN, 3)
    assert np.array_equal(run.best.network.parameters, eight.parameters)


def test_a_best_that_was_handed_out_never_changes():
    run = Run(make_spec(), TRAIN, VALIDATION, 3)
    run.advance(60, until=1)
    first, kept = run.best, run.best.network.parameters.copy()
    finish(run)
    assert run.best_epoch > first.epoch == 1
    assert np.array_equal(first.network.parameters, kept)


def test_ties_go_to_the_later_epoch_but_use_up_patience():
    spec = make_spec(epochs=50, learning_rate=1e-12, early_stopping={"patience": 3})
    run = Run(spec, TRAIN, VALIDATION, 3)
    assert len({result.val_score for result in finish(run)}) == 1
    assert (run.epoch, run.best_epoch, run.progress) == (4, 4, 1)


@pytest.mark.parametrize(
    ("metric", "scores", "last_epoch"),
    [
        ("accuracy", [0.99, 0.95, 0.1, 0.94, 0.99, 0.92, 0.9], 6),
        ("accuracy", [0.5, 0.95, 0.5, 0.93], 4),
        ("accuracy", [0.9, 0.5, 0.1, 0.9], None),
        ("rmse", [1, 0.9, 2, 0.5, 0.1, 0.6], 6),
    ],
)
def test_the_tolerance_rule_compares_each_check_with_the_one_before(metric, scores, last_epoch):
    spec, at = make_spec(metric=metric, early_stopping={"every": 2, "tol": 0.02}), Progress()
    stops = (at.epoch for at.epoch, score in enumerate(scores, 1) if stops_early(spec, at, score))
    assert next(stops, None) == last_epoch


def test_without_validation_rows_the_last_epoch_is_served():
    run = Run(make_spec(epochs=3, early_stopping={"patience": 1}), TRAIN, None, 3)
    assert [result[2:4] for result in finish(run)] == [(None, None)] * 3
    assert run.best_epoch == 3


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "rmse"])
def test_validation_scores_the_mean_prediction_of_the_averaged_weights(metric):
    outputs, model = (1, REGRESSION) if metric == "rmse" else (3, {"hidden": [16]})
    x, y = make_data(900, 10, outputs)
    model = {**model, "ensemble": 3, "dropout": 0.3}
    spec = make_spec(model, metric, label_smoothing=0.1, averaging=0.5)
    run = Run(spec, examples(x[:300], y[:300]), examples(x, y), outputs, target_scale=10)
    finish(run)
    network = run.best.network
    answers = network.predict(Rows.from_dense(x)).astype(float)
    if metric == "rmse":
        expected = 10 * np.mean((answers[:, 0] - y) ** 2) ** 0.5
    elif metric == "log_loss":
        expected = -np.log(answers[range(900), y]).mean()
    else:
        expected = np.mean(answers.argmax(axis=1) == y)
    assert run.best.val_score == pytest.approx(expected, rel=1e-6)
    reference = Reference(spec, network.widths)
    losses = [reference.loss(flatten(network.layers(member)), x, y) for member in range(3)]
    assert run.best.val_loss == pytest.approx(np.mean(losses), rel=1e-5)


def test_a_starting_network_competes_as_epoch_zero():
    start = trained(make_spec(epochs=30), TRAIN, 3)
    run = Run(make_spec(), TRAIN, VALIDATION, 3, start=start, distort=spoiled_from(1, -1))
    finish(run)
    assert run.best_epoch == 0
    assert np.array_equal(run.best.network.parameters, start.parameters)
    with pytest.raises(Invalid, match="init_from"):
        Run(make_spec({"hidden": [3]}), TRAIN, VALIDATION, 3, start=start)


def test_a_run_stopped_in_its_first_epoch_has_a_best():
    run = Run(make_spec(batch_size=10), TRAIN, VALIDATION, 3)
    assert run.advance(60, until=0.5) == []
    assert run.best is None
    score = run.score()
    run.stop()
    assert (run.finished, run.best.epoch, run.best.val_score) == (True, 0, score)


@pytest.mark.parametrize(("batch_size", "reached"), [(70, 1 + 210 / 600), (300, 1.5)])
@pytest.mark.parametrize("seconds", [0, 60])
def test_until_stops_at_the_first_whole_batch_past_it(batch_size, reached, seconds):
    run = Run(make_spec(batch_size=batch_size), examples(X, Y), VALIDATION, 3)
    while run.position < 1.25:
        run.advance(seconds, until=1.25)
    run.advance(60, until=1.25)
    assert run.position == pytest.approx(reached)


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_huge_learning_rate_diverges(optimizer):
    train = examples(*make_data(300, 10, 1))
    run = Run(make_spec(REGRESSION, optimizer=optimizer, learning_rate=1000), train, train, 1)
    with pytest.raises(Diverged, match=r"epoch 1: .*Lower training.learning_rate from 1000"):
        run.advance(60)


@pytest.mark.parametrize("scale", [1e9, math.nan])
@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_epochs_before_a_divergence_are_kept(activation, scale):
    spec = make_spec({"activation": activation}, epochs=5)
    run = Run(spec, TRAIN, VALIDATION, 3, distort=spoiled_from(3, scale))
    assert [result.epoch for result in run.advance(60)] == [1, 2]
    with pytest.raises(Diverged, match="epoch 3"):
        run.advance(60)
    assert not run.finished
    assert np.isfinite(run.best.network.predict(VALIDATION.rows)).all()


def test_weights_ruined_by_the_very_last_update_are_not_served():
    spec = make_spec(epochs=1, batch_size="full", optimizer="sgd", learning_rate=1e300)
    run = Run(spec, TRAIN, None, 3)
    with pytest.raises(Diverged):
        run.advance(60)
    assert run.best is None


def test_dropout_silences_its_share_of_units_and_keeps_their_mean():
    model = {**REGRESSION, "hidden": [40], "dropout": 0.3}
    spec = make_spec(model, epochs=2, learning_rate=1e-12)
    start = untrained(spec, 1, 1)
    for weights, _ in start.layers(0):
        weights[:] = 1
    train = examples(np.ones((20_000, 1)), np.full(20_000, 40, np.float32))
    first, second = finish(Run(spec, train, train, 1, start=start))
    assert first.train_loss == pytest.approx(40 * 0.3 / 0.7 / 2, rel=0.03)  # half the variance
    assert first.train_loss != second.train_loss
    assert first.val_loss == 0


def test_a_linear_output_refuses_cross_entropy():
    with pytest.raises(Invalid, match=r"model\.loss"):
        Run(make_spec({"output": "linear"}, "accuracy"), TRAIN, None, 3)
