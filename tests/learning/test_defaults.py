import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epochal.data.arrays.dataset import Arrays
from epochal.data.builtin import BUILTIN, load_builtin
from epochal.data.kinds import outline_of
from epochal.errors import Invalid
from epochal.learning.evaluation.report import report
from epochal.learning.planning.resolve import resolve
from epochal.learning.preparation.problem import prepare
from epochal.specs.dataset import Column, DatasetInfo
from epochal.specs.job import JobSpec


def planned(dataset, outline=None, **fields):
    request = JobSpec.model_validate({"dataset": dataset, **fields})
    return resolve(request, outline or BUILTIN[dataset])


def resolved(dataset, outline=None, **fields):
    return planned(dataset, outline, **fields).spec


def finish(run):
    while not run.finished:
        run.advance(60)
    return run.best.network


def scores(name, dataset, **fields):
    problem = prepare(resolved(name, dataset.outline, **fields), lambda _: dataset)
    return report(problem.model(finish(problem.start())), problem.parts).test


def array_info(rows, shape, pixels, classes=None):
    target = Column(
        name="y", type="number", missing=0, distinct=classes or rows, integer=bool(classes)
    )
    return DatasetInfo(kind="arrays", rows=rows, columns=[target], shape=shape, pixels=pixels)


@pytest.fixture(scope="module")
def mnist(data_dir):
    return load_builtin("mnist", data_dir, data_dir)


def test_the_defaults_solve_xor_on_any_seed(tmp_path):
    xor = load_builtin("xor", tmp_path, tmp_path)
    assert {scores("xor", xor, seed=seed).accuracy for seed in range(100)} == {1}


@pytest.mark.parametrize("preset", [None, "online-relu"])
def test_xor_blobs_come_near_the_best_possible(tmp_path, preset):
    blobs = load_builtin("xor-blobs", tmp_path, tmp_path)
    assert scores("xor-blobs", blobs, preset=preset).accuracy >= 0.94


def test_the_defaults_reach_98_percent_on_mnist(mnist):
    assert scores("mnist", mnist).accuracy >= 0.98


def test_the_defaults_fit_a_regression_on_arrays():
    random = np.random.default_rng(0)
    inputs = random.uniform(-2, 2, (1500, 4))
    targets = 1000 + 50 * np.sin(inputs[:, 0] * inputs[:, 1]) + 10 * inputs[:, 2]
    dataset = Arrays(array_info(1500, [4], pixels=False), inputs, targets)
    assert np.mean([scores("upload", dataset, seed=seed).r2 for seed in range(3)]) > 0.95


def test_an_augmented_run_resumes_to_the_same_weights(mnist):
    spec = resolved(
        "mnist",
        preset="accurate",
        samples_per_class=100,
        validation=0,
        model={"hidden": [32], "ensemble": 2},
        training={"epochs": 4},
    )
    problem = prepare(spec, lambda _: mnist)
    run, resumes = problem.start(), 0
    while not run.finished:
        for _ in range(25):
            run.advance(0)
        run, resumes = problem.start(run.checkpoint()), resumes + 1
    assert resumes > spec.training.epochs
    np.testing.assert_array_equal(run.best.network.parameters, finish(problem.start()).parameters)


def test_the_recipes_have_their_published_sizes():
    def parameters(dataset, preset):
        return planned(dataset, preset=preset).parameters

    assert parameters("mnist", "full-batch-sigmoid") == 13_002
    assert parameters("mnist", "online-relu") == 785 * 20 + 21 * 10
    assert parameters("xor", "online-relu") == 3 * 10 + 11 * 2


@pytest.mark.parametrize("dataset", BUILTIN)
@pytest.mark.parametrize("preset", ["online-relu", "full-batch-sigmoid"])
def test_no_default_shows_through_a_recipe(dataset, preset):
    spec = resolved(dataset, preset=preset)
    training = spec.training
    assert training.optimizer == "sgd"
    assert spec.model.dropout == training.weight_decay == training.label_smoothing == 0


def test_senseless_distortions_are_refused():
    flips = {"augmentation": {"flip": True}}
    assert resolved("fashion-mnist", training=flips).training.augmentation.flip
    with pytest.raises(Invalid, match="mirrored digit"):
        resolved("mnist", training=flips)
    with pytest.raises(Invalid, match="only pictures"):
        resolved("xor", training=flips)


@given(
    st.integers(20, 10_000_000),
    st.lists(st.integers(1, 64), min_size=1, max_size=3),
    st.booleans(),
    st.sampled_from([None, "accurate"]),
    st.sampled_from(["classification", "regression"]),
)
def test_any_arrays_get_a_complete_spec(rows, shape, pixels, preset, task):
    outline = outline_of(array_info(rows, shape, pixels, classes=3))
    spec = resolved("upload", outline, preset=preset, task=task)
    assert resolve(spec, outline).spec == spec
    assert 5 <= spec.training.epochs <= 200
