import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epochal.data.builtin import BUILTIN
from epochal.errors import Invalid
from epochal.specs.job import JobSpec

optional_fields = st.fixed_dictionaries(
    {},
    optional={
        "preset": st.sampled_from(["online-relu", "full-batch-sigmoid", "accurate"]),
        "seed": st.integers(0, 9),
        "validation": st.sampled_from([0.0, 0.3]),
        "model": st.sampled_from([{}, {"hidden": [3]}, {"dropout": 0.5}]),
        "training": st.fixed_dictionaries(
            {},
            optional={
                "optimizer": st.sampled_from(["sgd", "adam", "adamw"]),
                "batch_size": st.sampled_from([1, 500, "full"]),
                "schedule": st.sampled_from(["constant", "cosine"]),
                "early_stopping": st.sampled_from([None, {"patience": 2}, {"tol": 0.1}]),
            },
        ),
    },
)


@given(st.sampled_from([*BUILTIN, "churn", "spend"]), optional_fields)
def test_a_resolved_spec_is_complete_and_resolves_to_itself(lab, table, name, fields):
    base = {"dataset": name} if name in BUILTIN else {"dataset": table, "target": name}
    spec = lab.resolve(**base, **fields)
    assert spec.model_dump(exclude_unset=True) == spec.model_dump()
    assert lab.resolve(**JobSpec.model_validate_json(spec.model_dump_json()).model_dump()) == spec
    for section in ("model", "training"):
        given_back = getattr(spec, section).model_dump()
        for field, value in fields.get(section, {}).items():
            assert given_back[field] in (value, {"every": 10, "tol": 0.1})


def test_given_fields_override_a_preset_one_by_one(lab):
    recipe = lab.resolve("mnist", preset="full-batch-sigmoid")
    changed = lab.resolve("mnist", preset="full-batch-sigmoid", training={"epochs": 10})
    assert (recipe.model.hidden, recipe.training.learning_rate) == ([16, 16], 10)
    assert changed.model == recipe.model
    assert changed.training == recipe.training.model_copy(update={"epochs": 10})


def test_split_seed_follows_seed(lab):
    assert lab.resolve("mnist", seed=7).split_seed == 7
    assert lab.resolve("mnist", seed=7, split_seed=0).split_seed == 0


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"dataset": "mnist", "target": "label"}, "target"),
        ({"dataset": "mnist", "ignore": ["a"]}, "ignore"),
        ({"dataset": "mnist", "test": 0.2}, "test"),
        ({"dataset": "mnist", "task": "regression"}, "task"),
        ({"dataset": "mnist", "metric": "rmse"}, "metric"),
        ({"dataset": "mnist", "model": {"output": "linear"}}, "model.output"),
        ({"dataset": "mnist", "validation": 0, "alias": "live"}, "alias"),
        (
            {"dataset": "xor", "training": {"optimizer": "adam", "momentum": 0.9}},
            "training.momentum",
        ),
        ({}, "target"),
        ({"target": "Churn"}, "target"),
        ({"target": "pressure"}, "target"),
        ({"target": "joined"}, "target"),
        ({"target": "churn", "ignore": ["agee"]}, "ignore"),
        ({"target": "churn", "ignore": ["churn"]}, "ignore"),
        (
            {"target": "churn", "ignore": ["age", "region", "income", "joined", "spend", "note"]},
            "ignore",
        ),
        ({"target": "churn", "ignore": ["age"], "keep": ["age"]}, "keep"),
        ({"target": "churn", "task": "regression"}, "task"),
        ({"target": "churn", "time_column": "region"}, "time_column"),
        ({"target": "churn", "test_dataset": "xor"}, "test_dataset"),
        ({"target": "churn", "test_dataset": "xor", "test": 0.1}, "test"),
        ({"target": "churn", "training": {"augmentation": {"shift": 1}}}, "training.augmentation"),
        ({"target": "spend", "model": {"output": "softmax"}}, "model.output"),
        ({"target": "spend", "model": {"loss": "cross_entropy"}}, "model.loss"),
        ({"target": "spend", "metric": "accuracy"}, "metric"),
        ({"target": "spend", "class_weights": "balanced"}, "class_weights"),
        ({"target": "spend", "samples_per_class": 5}, "samples_per_class"),
    ],
)
def test_fields_that_do_not_fit_are_refused_by_name(lab, table, fields, field):
    with pytest.raises(Invalid) as refusal:
        lab.resolve(**{"dataset": table} | fields)
    assert refusal.value.field == field


def test_a_misspelt_column_gets_a_suggestion(lab, table):
    with pytest.raises(Invalid, match="Did you mean 'churn'"):
        lab.resolve(table, target="Churn")


@pytest.mark.parametrize(
    "training",
    [
        {"optimizer": "sgd"},
        {"optimizer": "adam"},
        {"momentum": 0.9},
        {"batch_size": 1},
        {"batch_size": 1, "optimizer": "sgd"},
        {"batch_size": "full"},
        {"schedule": "constant"},
    ],
    ids=str,
)
def test_one_changed_field_still_trains(lab, table, training):
    small = {"model": {"hidden": [32], "ensemble": 1}, "training": training}
    labels = lab.train(table, target="churn", ignore=["spend"], **small)
    amounts = lab.train(table, target="spend", ignore=["churn"], **small)
    assert labels.report.test["auc"] > 0.9
    assert amounts.report.test["r2"] > 0.7


def test_a_recipe_trains_a_regression(lab, table):
    trained = lab.train(
        table, target="spend", ignore=["churn"], preset="online-relu", training={"epochs": 10}
    )
    assert trained.report.test["r2"] > 0.8


def test_integer_targets_say_which_task_was_chosen(lab):
    x = np.random.default_rng(0).random(100)
    stars = lab.upload({"x": x, "stars": (1 + 5 * x).astype(int)})
    chosen = lab.train_briefly(stars, target="stars")
    assert chosen.model.classes == [1, 2, 3, 4, 5]
    assert chosen.warned("'stars'", "the task is classification", "regression")
    overridden = lab.train_briefly(stars, target="stars", task="regression")
    assert overridden.model.classes is None
    assert not overridden.warned("the task is")


def test_footprint_counts_parameters(lab, table, churn):
    assert lab.plan("mnist", preset="full-batch-sigmoid").parameters == 13_002
    network = churn.model.blend.networks[0]
    actual = len(network.parameters) * sum(w.size + b.size for w, b in network.layers(0))
    assert actual <= lab.plan(**churn.spec.model_dump()).parameters <= 2 * actual


def test_the_memory_estimate_follows_the_engine(lab):
    def memory(dataset, **fields):
        return lab.plan(dataset, **fields).memory_bytes

    wide = {"hidden": [20_000]}
    full, large = (
        memory("mnist", model=wide, training={"batch_size": n}) for n in ("full", 50_000)
    )
    assert large == pytest.approx(full, rel=0.01)
    assert memory("xor", model={"hidden": [700_000, 1]}) > 4 * memory(
        "xor", model={"hidden": [100_000]}
    )
