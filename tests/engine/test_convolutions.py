"""Convolutions, pooling and normalisation against the float64 reference, and their exactness."""

import math

import numpy as np
import pytest

from epochal.engine import Rows
from epochal.learning.training.run import Run
from tests.engine.problems import (
    ONE_PLAIN_STEP,
    assert_matches_reference,
    engine_gradient,
    examples,
    finish,
    make_data,
    make_spec,
    trained,
    untrained,
)
from tests.engine.reference import Reference, flatten


def stages(*each):
    return [dict(zip(("filters", "kernel", "pool", "norm"), it, strict=True)) for it in each]


def stirred(spec, shape):
    """Untrained, but with no bias or gain at zero, where a fault could hide."""
    network, random = untrained(spec, math.prod(shape), 3, shape), np.random.default_rng(5)
    for weights, biases in network.layers(0):
        biases += random.normal(0, 0.2, biases.shape)
        weights += random.normal(0, 0.2, weights.shape) * (len(weights) == 1)
    return network


@pytest.mark.parametrize(
    ("shape", "convolutions", "activation"),
    [
        ((5, 4, 1), stages((3, 3, 2, False)), "relu"),
        ((4, 5, 3), stages((2, 2, 1, True), (3, 3, 2, True)), "tanh"),
        ((6, 7, 2), stages((8, 1, 1, True), (8, 3, 3, False)), "silu"),
    ],
    ids=["plain", "normalised", "winograd"],
)
def test_gradients_match_finite_differences(shape, convolutions, activation):
    model = {"convolutions": convolutions, "hidden": [2], "activation": activation}
    spec, (x, y) = make_spec(model, **ONE_PLAIN_STEP), make_data(3, math.prod(shape), 3)
    start = stirred(spec, shape)
    reference, flat = Reference(spec, start.widths, shape), flatten(start.layers(0))
    differences = [
        reference.loss(flat + nudge, x, y) - reference.loss(flat - nudge, x, y)
        for nudge in 1e-6 * np.eye(len(flat))
    ]
    gradient = engine_gradient(spec, examples(x, y), start, shape=shape)
    assert all(np.abs(weights).max() > 1e-3 for weights, _ in reference.layers(gradient))
    np.testing.assert_allclose(gradient, np.array(differences) / 2e-6, atol=1e-5)


@pytest.mark.parametrize("seed", range(60))
def test_any_picture_kernel_and_number_of_filters_gives_the_answers_and_the_gradient(seed):
    random = np.random.default_rng(seed)
    shape = (*map(int, random.integers(1, 24, 2)), int(random.choice([1, 3, 4, 9])))
    convolutions, side = [], min(shape[:2])
    for _ in range(random.integers(1, 4)):
        filters, pool = (
            random.choice([1, 5, 8, 16, 20, 48, 70, 128]),
            min(side, random.integers(1, 4)),
        )
        sizes = map(int, (filters, random.choice([1, 2, 3, 3, 3, 4, 5, 7]), pool))
        convolutions += stages((*sizes, bool(random.integers(2) and filters > 1)))
        side //= pool
    activation = str(random.choice(["tanh", "sigmoid", "silu"]))
    model = {"convolutions": convolutions, "hidden": [7] * (seed % 2), "activation": activation}
    spec = make_spec(model, **ONE_PLAIN_STEP)
    start = stirred(spec, shape)
    most = max(1, 10**8 // start.stem.multiplications)  # The reference is slow.
    x, y = make_data(min(most, int(random.choice([1, 3, 35]))), math.prod(shape), 3)
    reference, flat = Reference(spec, start.widths, shape), flatten(start.layers(0))
    answers = start.predict(Rows.from_dense(x))
    np.testing.assert_allclose(answers, reference.answers(flat, x), atol=1e-5)
    expected = reference.gradient(flat, x, y)
    error = engine_gradient(spec, examples(x, y), start, shape=shape) - expected
    # Rounding may decide a near tie in a pool the other way, which moves a few weights a little.
    assert np.linalg.norm(error) < 2e-3 * np.linalg.norm(expected)
    assert np.median(np.abs(error)) < 2e-6 * max(1, np.abs(expected).max())


SHAPE = 9, 10, 3
MODEL = {"convolutions": stages((12, 3, 2, True), (20, 3, 2, True)), "hidden": [8]}


@pytest.mark.parametrize("batch_size", [1, 7, 40, "full"])
@pytest.mark.parametrize(
    "training",
    [
        {"optimizer": "sgd", "learning_rate": 0.01},
        {"optimizer": "sgd", "learning_rate": 0.003, "momentum": 0.9, "weight_decay": 0.1},
        {"optimizer": "adamw", "learning_rate": 0.002, "weight_decay": 0.5, "averaging": 0.3},
    ],
    ids=["sgd", "momentum", "adamw"],
)
def test_whole_runs_match_the_reference(training, batch_size):
    model = MODEL | {"activation": "tanh", "ensemble": 2}
    epochs = 1 if batch_size == 1 else 4
    spec = make_spec(model, epochs=epochs, batch_size=batch_size, schedule="cosine", **training)
    assert_matches_reference(spec, *make_data(70, math.prod(SHAPE), 3), 3, 1e-5, SHAPE)


@pytest.mark.parametrize("batch_size", [5, 32, 70, "full"])
def test_neither_threads_nor_resuming_change_a_bit(batch_size):
    train = examples(*make_data(100, math.prod(SHAPE), 3, density=0.3))
    one, two = (
        make_spec(MODEL | {"dropout": 0.2}, epochs=2, batch_size=batch_size, threads=threads)
        for threads in (1, 2)
    )
    run = Run(two, train, None, 3, shape=SHAPE)
    for until in 0.3, 0.9, 1.5:
        run.advance(60, until)
        run = Run(two, train, None, 3, shape=SHAPE, checkpoint=run.checkpoint())
    finish(run)
    whole = trained(one, train, 3, shape=SHAPE)
    np.testing.assert_array_equal(run.best.network.parameters, whole.parameters)
    stored = sum(map(np.count_nonzero, flatten(whole.layers(0))))
    assert np.count_nonzero(whole.parameters) == stored, "the padding must stay zero"


def test_a_pictures_answer_is_the_same_alone_in_a_batch_and_however_it_is_stored():
    random = np.random.default_rng(0)
    pixels = random.integers(256, size=(75, math.prod(SHAPE)), dtype=np.uint8)
    pixels[::2] *= random.random(pixels.shape[1]) < 0.1
    network, rows = stirred(make_spec(MODEL), SHAPE), Rows.from_pixels(pixels)
    together = network.predict(rows)
    assert len(rows.storage.pixels)
    sparse = Rows.from_pixels(pixels[::2]).packed
    assert not sparse.storage.dense
    alone = [network.predict(Rows.from_pixels(row[None]))[0] for row in pixels]
    np.testing.assert_array_equal(alone, together)
    np.testing.assert_array_equal(network.predict(sparse), together[::2])
    np.testing.assert_array_equal(network.predict(Rows.from_dense(pixels, 1 / 255)), together)
    np.testing.assert_array_equal(network.predict(rows.take([4, 1])), together[[4, 1]])
