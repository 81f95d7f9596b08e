"""Rows, predictions and compilation."""

import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event
from scipy.sparse import csr_array

from epochal.engine import ACTIVATIONS, Examples, Network, Rows, backprop, warm_up
from epochal.engine.kernels.compiler import SOURCE_HASH
from epochal.learning.training.run import Run
from tests.engine.problems import finish, make_data, make_spec, untrained
from tests.engine.reference import Reference, flatten


def as_csr(x):
    matrix = csr_array(x)
    return Rows.from_csr(matrix.indptr, matrix.indices, matrix.data, x.shape[1])


@given(
    widths=st.lists(st.integers(1, 140), min_size=2, max_size=4),
    count=st.integers(1, 300),
    density=st.sampled_from([0.02, 0.3, 1.0]),
    activation=st.sampled_from(ACTIVATIONS),
    output=st.sampled_from(["softmax", "sigmoid"]),
)
def test_a_row_gets_the_right_answer_and_the_same_bits_however_it_is_sent(
    widths, count, density, activation, output
):
    model = {"hidden": widths[1:-1], "activation": activation, "output": output, "ensemble": 2}
    spec, outputs = make_spec(model), widths[-1] + 1
    network, (x, _) = untrained(spec, widths[0], outputs), make_data(count, widths[0], 2, density)
    answers = network.predict(Rows.from_dense(x))

    members = [
        Reference(spec, network.widths).answers(flatten(network.layers(m)), x) for m in (0, 1)
    ]
    expected = np.mean([each / each.sum(axis=1, keepdims=True) for each in members], axis=0)
    np.testing.assert_allclose(answers, expected, rtol=1e-4, atol=1e-7)
    assert np.array_equal(network.predict(as_csr(x)), answers)
    for row in 0, count - 1:
        for alone in Rows.from_dense(x[[row]]), as_csr(x[[row]]):
            assert np.array_equal(network.predict(alone), answers[[row]])
    chosen = np.arange(count)[::-3]
    assert np.array_equal(network.predict(Rows.from_dense(x).take(chosen)), answers[chosen])


@pytest.mark.parametrize("output", ["softmax", "sigmoid", "linear"])
def test_extreme_inputs_still_give_probabilities(output):
    network = untrained(make_spec({"output": output}), 2, 3)
    answers = network.predict(Rows.from_dense(np.array([[1e9, -1e9], [-1e9, -1e9], [0, 0]])))
    assert (answers >= 0).all()
    assert answers.sum(axis=1) == pytest.approx([1, 1, 1])


def test_layers_round_trip_and_threads_can_share_a_network():
    network, rows = untrained(make_spec({"ensemble": 2}), 30, 5), as_csr(make_data(500, 30, 5)[0])
    copy = Network.from_layers([network.layers(0), network.layers(1)], "relu", "softmax")
    with ThreadPoolExecutor(4) as pool:
        for answers in pool.map(copy.predict, [rows] * 8):
            assert np.array_equal(answers, network.predict(rows))
    assert copy.predict(Rows.from_dense(np.empty((0, 30)))).shape == (0, 5)


@pytest.mark.parametrize(
    ("indptr", "indices"), [([0, 1], [3]), ([0, 1], [-1]), ([0, 2], [0]), ([0, 1, 0], [0])]
)
def test_rows_that_would_lead_kernels_out_of_bounds_are_refused(indptr, indices):
    with pytest.raises(ValueError, match="ind"):
        Rows.from_csr(indptr, indices, [1.0], 3)


def test_mismatched_sizes_are_refused():
    network, rows = untrained(make_spec(), 3, 2), Rows.from_dense(np.ones((2, 4)))
    with pytest.raises(ValueError, match="takes 3 inputs"):
        network.predict(rows)
    with pytest.raises(ValueError, match="shape"):
        Network.from_layers([network.layers(0)[::-1]], "relu", "softmax")
    with pytest.raises(ValueError, match="classes"):
        Run(make_spec(), Examples(rows, np.array([0, 2])), None, 2)
    with pytest.raises(ValueError, match="differ in size"):
        Run(make_spec(), Examples(rows, np.array([0])), None, 2)


def test_nothing_compiles_after_warming_up():
    warm_up()
    pixels = (make_data(600, 20, 2, density=0.2)[0] != 0).astype(np.uint8)
    pixels.flags.writeable = False
    regression = {"hidden": [], "output": "linear", "loss": "squared_error"}
    deep = {"hidden": [300, 7, 5], "activation": "silu", "dropout": 0.1, "ensemble": 2}
    with event.install_recorder("numba:compile") as compiled:
        for rows in Rows.from_dense(pixels[:, ::2], 1 / 255), Rows.from_dense(pixels + 1.0, 2):
            for spec, targets, outputs in (
                (make_spec(regression, batch_size=1, optimizer="sgd"), np.ones(600), 1),
                (make_spec(deep, batch_size="full", averaging=0.1, threads=2), pixels[:, 0], 2),
            ):
                train = Examples(rows.take(range(600)), targets, np.ones(600))
                run = Run(spec, train, train, np.int64(outputs))
                finish(run)
                run.best.network.predict(rows)
    assert compiled.buffer == []


def test_a_second_process_loads_the_cache_of_this_very_source():
    warm_up()
    script = """
from numba.core import event
from epochal.engine import warm_up
with event.install_recorder("numba:compile") as compiled:
    warm_up()
assert not compiled.buffer
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert SOURCE_HASH in backprop.train._cache._impl.filename_base


@pytest.mark.parametrize("file", ["backprop.py", "layers/dense.py", "kernels/products.py"])
def test_an_edit_anywhere_in_the_engine_renames_the_cache(file, tmp_path):
    source, skipped = Path(backprop.__file__).parent, shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(source, tmp_path / "engine", ignore=skipped)

    def source_hash():
        return runpy.run_path(copy / "kernels/compiler.py")["SOURCE_HASH"]

    assert source_hash() == SOURCE_HASH
    with (copy / file).open("a") as edited:
        edited.write("# edited")
    assert source_hash() != SOURCE_HASH
