"""The memory that the engine says it takes, against what it takes."""

import tracemalloc

import pytest

from epochal.engine import training_bytes, warm_up
from epochal.learning.training.run import Run
from tests.engine.problems import examples, finish, make_data, make_spec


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
    warm_up()
    spec = make_spec({"hidden": list(widths[1:-1]), "ensemble": members}, epochs=1, **training)
    train = examples(*make_data(rows, widths[0], widths[-1]))
    tracemalloc.start()
    try:
        run = Run(spec, train, train, widths[-1])
        finish(run)
        served, checkpoint = run.best.network, run.checkpoint()
        stored = bytearray(checkpoint)  # As a database's driver copies it.
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(stored) > served.parameters.nbytes
    assert 0.95 * peak < training_bytes(widths, spec.model, spec.training, rows) < 1.5 * peak


def test_a_large_batch_costs_the_same_however_it_is_named():
    widths = (784, 4096, 10)
    full = estimate(widths, 50_000, batch_size="full")
    assert estimate(widths, 50_000, batch_size=50_000) == full
    assert full < 1.25 * estimate(widths, 50_000, batch_size=256)


def test_an_absurd_network_is_measured_without_being_made():
    assert estimate((784, 10**30, 10), 10**9, threads=10**9) > 784 * 10**30
