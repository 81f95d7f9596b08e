"""Whole runs against the float64 reference."""

import numpy as np
import pytest

from epochal.engine.kernels.randomness import draw_order
from tests.engine.problems import (
    assert_matches_reference,
    make_data,
    make_spec,
    untrained,
)


@pytest.mark.parametrize("schedule", ["constant", "one_cycle", "cosine", "robbins_monro"])
@pytest.mark.parametrize(("count", "batch_size"), [(50, 16), (700, 300)])
@pytest.mark.parametrize(
    "training",
    [
        {"optimizer": "sgd"},
        {"optimizer": "sgd", "momentum": 0.9, "weight_decay": 0.1},
        {"optimizer": "adam", "weight_decay": 0.1},
        {"optimizer": "adamw", "weight_decay": 0.5},
        {"optimizer": "adamw", "averaging": 0.3},
    ],
    ids=lambda training: "-".join(map(str, training.values())),
)
def test_optimisers_and_schedules(training, count, batch_size, schedule):
    model = {"hidden": [9], "activation": "tanh", "init": "uniform"}
    spec = make_spec(
        model, epochs=2, batch_size=batch_size, learning_rate=0.05, schedule=schedule, **training
    )
    assert_matches_reference(spec, *make_data(count, 10, 3, density=0.3), 3)


@pytest.mark.parametrize("density", [0.03, 0.2, 1.0])
def test_members_of_a_wide_ensemble_train_apart_and_in_their_own_order(density):
    model = {"hidden": [80], "activation": "silu", "ensemble": 2}
    spec = make_spec(model, epochs=2, batch_size=32, optimizer="sgd", momentum=0.5, learning_rate=1)
    assert_matches_reference(spec, *make_data(70, 150, 3, density), 3)


@pytest.mark.parametrize("density", [0.2, 1.0])
def test_the_online_relu_recipe(density):
    model = {"hidden": [20], "init": "inverse_fan_in"}
    spec = make_spec(model, epochs=2, batch_size=1, optimizer="sgd", schedule="robbins_monro")
    assert_matches_reference(spec, *make_data(40, 30, 10, density), 10)


@pytest.mark.parametrize("density", [0.2, 1.0])
def test_the_full_batch_sigmoid_recipe(density):
    model = {"hidden": [16, 16], "activation": "sigmoid", "output": "sigmoid", "init": "uniform"}
    spec = make_spec(
        {**model, "loss": "squared_error"},
        epochs=5,
        batch_size="full",
        optimizer="sgd",
        schedule="constant",
        learning_rate=10,
    )
    assert_matches_reference(spec, *make_data(600, 30, 10, density), 10)


def test_every_order_is_a_fair_permutation():
    orders = np.empty((3000, 3), np.int64)
    for epoch, order in enumerate(orders):
        draw_order(order, 0, 0, epoch)
    kinds, counts = np.unique(orders, axis=0, return_counts=True)
    assert (np.sort(kinds) == [0, 1, 2]).all()
    assert counts == pytest.approx([500] * 6, rel=0.15)


@pytest.mark.parametrize(
    ("init", "weight_deviation", "bias_deviation"),
    [
        ("he", (2 / 100) ** 0.5, 0),
        ("glorot", (2 / 1100) ** 0.5, 0),
        ("inverse_fan_in", 1 / 100, 1),
        ("uniform", 3**-0.5, 3**-0.5),
    ],
)
def test_initial_weights(init, weight_deviation, bias_deviation):
    network = untrained(make_spec({"hidden": [1000], "init": init, "ensemble": 2}), 100, 2)
    weights, biases = network.layers(0)[0]
    assert weights.std() == pytest.approx(weight_deviation, rel=0.02)
    assert biases.std() == pytest.approx(bias_deviation, rel=0.1)
    assert not np.array_equal(weights, network.layers(1)[0][0])
