"""The memory that the engine says it takes, against what it takes."""

import math
import tracemalloc

import pytest

from epochal.engine import Rows, Stem, training_bytes, warm_up
from epochal.learning.training.run import Run
from tests.engine.problems import examples, finish, make_data, make_spec, untrained


def measured_peak(spec, widths, rows, shape=()):
    warm_up()
    train = examples(*make_data(rows, widths[0], widths[-1]))
    tracemalloc.start()
    try:
        run = Run(spec, train, train, widths[-1], shape=shape)
        finish(run)
        served, checkpoint = run.best.network, run.checkpoint()
        stored = bytearray(checkpoint)  # As a database's driver copies it.
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(stored) > served.parameters.nbytes
    return peak


def estimate(widths, rows, **training):
    spec = make_spec(**training)
    return training_bytes(widths, spec.model, spec.training, rows)


@pytest.mark.parametrize(
    ("widths", "members", "training", "rows"),
    [
        pytest.param((2, 30_000, 1, 2), 1, {}, 4, id="mostly padding"),
        pytest.param((2, 5000, 2), 1, {"batch_size": "full", "threads": 2}, 600, id="workspaces"),
        pytest.param((300, 500, 10), 3, {"averaging": 0.1}, 50, id="ensemble"),
        pytest.param((1000, 1000, 2), 1, {"optimizer": "sgd"}, 20, id="plain sgd"),
        pytest.param((20_000, 2), 1, {"optimizer": "sgd", "momentum": 0.9}, 200, id="wide inputs"),
    ],
)
def test_the_estimate_is_a_close_bound_on_the_measured_peak(widths, members, training, rows):
    spec = make_spec({"hidden": list(widths[1:-1]), "ensemble": members}, epochs=1, **training)
    peak = measured_peak(spec, widths, rows)
    assert 0.95 * peak < training_bytes(widths, spec.model, spec.training, rows) < 1.5 * peak


@pytest.mark.parametrize(
    ("shape", "stages", "training", "rows"),
    [
        pytest.param((90, 120, 3), [{"filters": 8}, {"pool": 8}], {}, 6, id="large pictures"),
        pytest.param((4, 4, 1), [{"filters": 256}] * 2, {}, 6, id="many filters"),
        pytest.param((16, 16, 3), [{}, {}], {"batch_size": "full", "threads": 2}, 70, id="chunks"),
    ],
)
def test_so_it_is_with_convolutions(shape, stages, training, rows):
    spec = make_spec({"convolutions": stages, "hidden": []}, epochs=1, **training)
    widths, stem = (math.prod(shape), 2), Stem.of(spec.model.convolutions, shape)
    peak = measured_peak(spec, widths, rows, shape)
    estimated = training_bytes(widths, spec.model, spec.training, rows, stem)
    assert 0.95 * peak < estimated < 1.6 * peak


def test_a_network_counts_what_it_keeps_after_a_prediction():
    warm_up()
    shape, model = (100, 100, 3), {"convolutions": [{"pool": 25}], "hidden": []}
    row = Rows.from_dense(make_data(1, math.prod(shape), 2)[0])
    tracemalloc.start()
    try:
        network = untrained(make_spec(model), row.width, 2, shape)
        network.predict(row)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert network.nbytes == pytest.approx(held, rel=0.05)


def test_a_large_batch_costs_the_same_however_it_is_named():
    widths = (784, 4096, 10)
    full = estimate(widths, 50_000, batch_size="full")
    assert estimate(widths, 50_000, batch_size=50_000) == full
    assert full < 1.25 * estimate(widths, 50_000, batch_size=256)


def test_an_absurd_network_is_measured_without_being_made():
    assert estimate((784, 10**30, 10), 10**9, threads=10**9) > 784 * 10**30
