"""The engine's gradients against finite differences."""

import numpy as np
import pytest

from epochal.learning.training.run import Run
from tests.engine.problems import (
    ONE_PLAIN_STEP,
    engine_gradient,
    examples,
    finish,
    make_data,
    make_spec,
    trained,
    untrained,
)
from tests.engine.reference import Reference, flatten


@pytest.mark.parametrize("density", [0.2, 1.0], ids=["sparse", "dense"])
@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "sigmoid", "tanh", "silu"])
@pytest.mark.parametrize(
    ("output", "loss", "outputs"),
    [
        ("softmax", "cross_entropy", 3),
        ("softmax", "squared_error", 3),
        ("sigmoid", "cross_entropy", 3),
        ("sigmoid", "squared_error", 3),
        ("linear", "squared_error", 3),
        ("linear", "squared_error", 1),
    ],
)
def test_gradients_match_finite_differences(output, loss, outputs, activation, density):
    model = {"hidden": [4, 3], "activation": activation, "output": output, "loss": loss}
    metric = "rmse" if outputs == 1 else "accuracy"
    spec = make_spec({**model, "init": "uniform"}, metric, label_smoothing=0.1, **ONE_PLAIN_STEP)
    x, y = make_data(12, 6, outputs, density)
    weights = np.linspace(0.5, 1.5, 12, dtype=np.float32)
    train, start = examples(x, y, 7 * weights), untrained(spec, 6, outputs)
    assert train.rows.storage.dense == (density == 1)

    reference, flat = Reference(spec, start.widths), flatten(start.layers(0))
    differences = [
        reference.loss(flat + nudge, x, y, weights) - reference.loss(flat - nudge, x, y, weights)
        for nudge in 1e-6 * np.eye(len(flat))
    ]
    gradient = engine_gradient(spec, train, start)
    np.testing.assert_allclose(gradient, np.array(differences) / 2e-6, atol=2e-6)
    [result] = finish(Run(spec, train, None, outputs))
    assert result.train_loss == pytest.approx(reference.loss(flat, x, y, weights), rel=1e-5)


@pytest.mark.parametrize("density", [0.03, 0.2, 1.0])
@pytest.mark.parametrize("count", [1, 5, 70, 600])
@pytest.mark.parametrize(
    "widths", [(1, 2), (70, 17), (130, 64, 2), (33, 256, 113, 70), (256, 48, 1, 130, 3)], ids=str
)
def test_every_kernel_gives_the_gradient_at_awkward_sizes(widths, count, density):
    spec = make_spec({"hidden": list(widths[1:-1])}, **ONE_PLAIN_STEP)
    x, y = make_data(count, widths[0], widths[-1], density)
    start = untrained(spec, widths[0], widths[-1])
    expected = Reference(spec, widths).gradient(flatten(start.layers(0)), x, y)
    np.testing.assert_allclose(engine_gradient(spec, examples(x, y), start), expected, atol=1e-5)


def test_the_gradient_under_dropout_is_that_of_the_thinned_network():
    spec = make_spec({"hidden": [20, 70], "activation": "tanh", "dropout": 0.4}, **ONE_PLAIN_STEP)
    train, start = examples(*make_data(30, 6, 3)), untrained(spec, 6, 3)
    gradient = engine_gradient(spec, train, start)
    moved = start.parameters - trained(spec, train, 3, start=start).parameters

    def loss(step):
        nearby = untrained(spec, 6, 3)
        nearby.parameters += step * moved
        return finish(Run(spec, train, None, 3, start=nearby))[0].train_loss

    assert (loss(0.003) - loss(-0.003)) / 0.006 == pytest.approx(gradient @ gradient, rel=1e-3)


def test_a_very_wide_layer_takes_fewer_rows_at_once():
    spec, (x, y) = make_spec({"hidden": [100_000]}, **ONE_PLAIN_STEP), make_data(60, 2, 2)
    start = untrained(spec, 2, 2)
    assert start.layout.chunk_limit < len(x)
    expected = Reference(spec, start.widths).gradient(flatten(start.layers(0)), x, y)
    np.testing.assert_allclose(engine_gradient(spec, examples(x, y), start), expected, atol=1e-4)
