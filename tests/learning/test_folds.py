"""A table's networks are bagged over folds, and a portfolio of settings is weighted out of fold."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epochal.data.splits import NO_FOLD, Splitter
from epochal.errors import Diverged, Invalid
from epochal.learning.lineage import TEST, TRAIN, Ancestor, Learned
from epochal.learning.planning.resolve import resolve
from epochal.learning.stages.programme import Programme
from epochal.model.onnx.export import to_onnx
from epochal.model.trained import Model
from epochal.specs.job import JobSpec
from harness.histories import daily, panel, rising

USELESS = {"training": {"learning_rate": 1e-9}}
WILD = {"training": {"optimizer": "sgd", "learning_rate": 1e9}}
SMALL = {
    "folds": 3,
    "model": {"hidden": [16]},
    "training": {"epochs": 6},
    "portfolio": [{}, USELESS, {"model": {"hidden": [8, 8], "activation": "tanh"}}],
}
CHURN = {"target": "churn", "ignore": ["spend", "note"], **SMALL}
SPEND = {"target": "spend", "ignore": ["churn", "note"], **SMALL}


def job(lab, dataset, parent=None, **fields):
    """A finished job, which can be another's parent."""
    problem = lab.prepare(dataset, parent, **fields)
    found = Programme(problem, probing=False).complete()
    model = Model.from_bytes(found.served.content)
    stored = Ancestor(model, Learned.from_bytes(found.learned.to_bytes()))
    return SimpleNamespace(
        **found._asdict(), spec=problem.spec, problem=problem, model=model, stored=stored
    )


@pytest.fixture(scope="module")
def bagged(lab, table):
    return job(lab, table, **CHURN)


@given(st.integers(2, 7), st.integers(2, 200), st.integers(1, 8), st.integers(1, 200), st.randoms())
def test_folds_keep_groups_whole_and_leave_every_network_every_class(
    count, rows, kinds, sets, dice
):
    random = np.random.default_rng(dice.getrandbits(32))
    groups = random.integers(sets, size=rows)
    classes = (random.zipf(1.5, sets) % kinds).astype(np.int32)[groups]
    folds = Splitter(classes, groups).deal(np.arange(rows), count, random)
    assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
    assert all({*classes[folds != fold]} == {*classes} for fold in range(count))
    alone = pd.Series(groups).groupby(classes).transform("nunique") == 1
    assert ((folds == NO_FOLD) == alone).all()


def test_each_class_is_spread_evenly():
    classes = np.repeat(np.arange(3, dtype=np.int32), [1000, 13, 5])
    folds = Splitter(classes).deal(np.arange(len(classes)), 5, np.random.default_rng(0))
    assert np.ptp(pd.crosstab(classes, folds).to_numpy(), axis=1).max() == 1


def test_a_default_job_learns_every_other_row_and_repeats_from_its_spec(lab, table):
    spec = lab.resolve(table, target="churn")
    assert (spec.folds, spec.validation, spec.model.ensemble) == (5, 0, 1)
    assert len(spec.portfolio) > 1
    posted = JobSpec.model_validate_json(spec.model_dump_json())
    again = resolve(posted, lab.load(table).outline).spec
    assert (again, again.settings) == (spec, spec.settings)


@pytest.mark.parametrize(
    "fields",
    [
        {"model": {"hidden": [8]}},
        {"model": {"ensemble": 2}},
        {"preset": "online-relu"},
        {"folds": 0},
        {"validation": 0.3},
        {"time_column": "joined"},
        {"samples_per_class": 50},
        {"alias": "live", "test": 0},
    ],
    ids=str,
)
def test_a_described_network_or_a_need_of_validation_rows_means_no_folds(lab, table, fields):
    spec = lab.resolve(table, target="churn", **fields)
    assert (spec.folds, spec.portfolio) == (0, [])
    assert spec.validation > 0
    assert lab.resolve(table, target="churn", **fields | {"folds": 4}).folds == 4


@pytest.mark.parametrize("preset", [None, "accurate"])
@pytest.mark.parametrize(
    "training", [{"epochs": 7}, {"weight_decay": 0.2}, {"momentum": 0.9}, {"batch_size": "full"}]
)
def test_a_given_field_holds_in_every_setting(lab, table, preset, training):
    model = {"activation": "tanh"}
    spec = lab.resolve(table, target="churn", preset=preset, model=model, training=training)
    assert spec.portfolio
    for setting in spec.settings:
        assert setting.model.activation == "tanh"
        assert setting.training.model_dump(include={*training}) == training


def test_larger_tables_take_cheaper_plans(lab, table):
    outline, networks = lab.load(table).outline, []
    for rows in (600, 150_000, 1_000_000):
        larger = type(outline)(outline.info.model_copy(update={"rows": rows}))
        spec = resolve(JobSpec(dataset=table, target="churn"), larger).spec
        networks.append(sum(setting.members for setting in spec.settings))
    assert networks[0] > networks[1] > networks[2] == 1


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"folds": 1}, "folds"),
        ({"folds": 20, "model": {"ensemble": 6}}, "folds"),
        ({"portfolio": [{}, {"model": {"output": "linear"}}]}, "portfolio.1.model.output"),
        ({"portfolio": [{"training": {"threads": 9}}]}, "portfolio.0.training.threads"),
    ],
)
def test_what_cannot_be_trained_is_refused(lab, table, fields, field):
    with pytest.raises(Invalid) as refusal:
        lab.resolve(table, target="churn", **fields)
    assert refusal.value.field == field


def test_a_setting_without_weight_is_dropped_and_test_rows_are_left_alone(lab, table, bagged):
    weights = [each["weight"] for each in bagged.metrics["portfolio"]]
    assert (weights[1], sum(weights)) == (0, pytest.approx(1))
    assert [share.weight for share in bagged.model.blend.shares] == [*filter(None, weights)]
    assert (bagged.metrics["validation"]["rows"], bagged.metrics["test"]["rows"]) == (480, 120)
    assert bagged.served.val_score == bagged.metrics["validation"]["log_loss"] < 0.45
    sides = bagged.learned.sides(bagged.model, lab.load(table))
    assert (sides[bagged.validation.rows.rows] == TRAIN).all()
    assert (sides[bagged.problem.parts.test.rows] == TEST).all()


def test_networks_that_memorise_noise_copies_and_all_are_not_flattered(lab):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(300, 6))).assign(y=random.integers(2, size=300))
    training = {"epochs": 30, "weight_decay": 0.0}
    fields = {"folds": 3, "model": {"hidden": [64, 64], "dropout": 0.0}, "training": training}
    settings = [{"training": {"epochs": epochs}} for epochs in (30, 1, 2, 3, 4, 5)]
    twice = lab.upload(pd.concat([rows, rows]).add_prefix("x"))
    figures = job(lab, twice, target="xy", portfolio=settings, **fields).metrics["validation"]
    assert figures["log_loss"] > 0.985 * figures["baseline"]["log_loss"]


def test_neither_resuming_nor_threads_change_the_model(lab, table, bagged):
    programme = Programme(lab.prepare(table, **CHURN | {"training": {"epochs": 6, "threads": 2}}))
    course, shares, epochs = programme.start(), [], []
    while not course.finished:
        for _ in range(4):  # Scoring starts over after a resume.
            epochs += [] if course.finished else course.advance(0)
        shares.append(course.progress)
        course = programme.start(course.checkpoint())
    assert programme.conclude(course).served == bagged.served
    assert [result.epoch for result in epochs] == [1, 2, 3, 4, 5, 6]
    assert (np.diff(shares) >= 0).all()
    assert min(result.val_score for result in epochs) == bagged.metrics["portfolio"][0]["val_score"]


@pytest.mark.parametrize("over", [0, 1])
def test_a_job_that_is_stopped_keeps_what_it_has(lab, table, over):
    programme = Programme(lab.prepare(table, **CHURN), probing=False)
    course = programme.start()
    while course.epoch < 2 or len(course.results) < over:
        course.advance(0)
    course.advance(0)
    so_far = Model.from_bytes(course.best.content)
    course.stop("Time is up.")
    found = programme.conclude(course)
    assert found.scored.weights_sha256 == so_far.weights_sha256
    assert [each["weight"] for each in found.metrics["portfolio"]] == [1, 0, 0]
    assert sum("Time is up." in warning for warning in found.warnings) == 1


def test_a_job_fails_only_if_every_setting_diverges(lab, table):
    found = job(lab, table, **SPEND | {"portfolio": [WILD, {}]})
    assert [share.setting for share in found.model.blend.shares] == [1]
    assert any("portfolio[0]" in text and "diverged" in text for text in found.warnings)
    with pytest.raises(Diverged):
        job(lab, table, **SPEND | {"portfolio": [WILD, WILD]})


def test_a_child_keeps_each_rows_fold_in_a_file_that_has_grown(lab, customers):
    parent = job(lab, lab.upload(customers[:400]), **CHURN)
    grown = customers.sample(frac=1, random_state=0)
    child = job(lab, lab.upload(grown), parent, training={"epochs": 2})
    old, new = parent.problem.parts.train, child.problem.parts.train
    folds = pd.Series(new.own_folds, grown.index[new.rows])
    assert folds[old.rows].tolist() == old.own_folds.tolist()
    assert child.metrics["validation"]["rows"] == new.size > old.size


def test_a_parent_competes_in_each_setting(lab, table, bagged):
    ruinous = {"epochs": 1, "learning_rate": 0.5, "schedule": "constant", "label_smoothing": 0.9}
    child = job(lab, table, bagged, training=ruinous)
    for share in bagged.model.blend.shares:
        assert child.metrics["portfolio"][share.setting]["epoch"] == 0
    with pytest.raises(Invalid, match="portfolio"):
        lab.resolve(table, bagged, portfolio=[{}])


def test_refitting_keeps_the_weights_and_leaves_no_row_to_judge_a_child(lab, table, bagged):
    found = job(lab, table, refit=True, **CHURN)
    assert found.metrics == bagged.metrics | {"refit": True}
    for ours, theirs in zip(found.model.blend.shares, bagged.model.blend.shares, strict=True):
        assert ours[1:] == theirs[1:]
        assert ours.network.parameters.shape == theirs.network.parameters.shape
    assert found.model.weights_sha256 != bagged.model.weights_sha256
    assert job(lab, table, found, training={"epochs": 1}).metrics["validation"] is None


def test_a_forecast_is_judged_by_later_rows_even_with_folds(lab):
    found = job(lab, lab.upload(daily(rising, 300)), target="sales", time_column="date", **SMALL)
    assert found.validation.rows.rows.min() > found.problem.parts.train.rows.max()
    assert found.model.blend.networks[0].members == 3


def test_groups_stay_in_one_fold_and_probes_still_measure(lab):
    rows = panel(people=60)
    name = lab.upload(rows)
    train = lab.prepare(name, target="y", group_column="customer_id", folds=None).parts.train
    assert rows.iloc[train.rows].assign(f=train.own_folds).groupby("customer_id").f.std().max() == 0
    assert lab.conclude(name, target="y", **SMALL).metrics["new_groups"]


@pytest.mark.parametrize("labels", ["ab", "aab", "aabbc"])
def test_fewer_rows_than_folds_still_train(lab, labels):
    name = lab.upload({"x": np.arange(len(labels)) / 3, "y": [*labels]})
    found = job(lab, name, target="y", **SMALL | {"folds": 5})
    assert len(found.model.predict([{"x": 1}]).predictions) == 1


def test_the_file_and_onnx_weigh_the_settings(lab):
    x = np.linspace(-2, 2, 80).round(3)
    fields = SMALL | {"portfolio": SMALL["portfolio"][::2], "validation": 0, "folds": 0}
    model = job(lab, lab.upload({"x": x, "y": x**2}), target="y", **fields).model
    first, second = model.blend.shares
    shares = first._replace(weight=0.25), second._replace(weight=0.75)

    def answers(*shares):
        edited = replace(model, blend=replace(model.blend, shares=shares))
        return edited, edited.estimate(x[:, None])

    expected = sum(share.weight * answers(share._replace(weight=1.0))[1] for share in shares)
    stored = Model.from_bytes(answers(*shares)[0].to_bytes())
    assert stored.estimate(x[:, None]) == pytest.approx(expected, abs=1e-5)
    session = onnxruntime.InferenceSession(to_onnx(stored))
    assert session.run(None, {"x": x})[0] == pytest.approx(expected, abs=1e-4)
    with pytest.raises(Invalid, match="add up"):
        Model.from_bytes(answers(shares[0], second)[0].to_bytes())
