import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epochal.data.splits import Splitter
from epochal.errors import Invalid


def rows_of(problem):
    return [part.rows.tolist() for part in problem.parts[:3]]


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 30)), min_size=1, max_size=80),
    st.floats(0, 0.99),
    st.booleans(),
)
def test_a_split_loses_no_row_and_parts_no_group(pairs, share, grouped):
    classes = np.array(pairs, np.int32)[:, 0]
    groups = np.array([pairs.index(pair) for pair in pairs]) if grouped else None
    rows = np.arange(len(pairs))
    kept, held = Splitter(classes, groups).hold_out(rows, share, np.random.default_rng(0))
    assert sorted([*kept, *held]) == rows.tolist()
    assert set(classes[kept]) == set(classes)
    if grouped:
        assert not set(groups[kept]) & set(groups[held])


def test_a_file_sorted_by_class_gets_a_seeded_stratified_split(lab):
    labels = ["a"] * 300 + ["b"] * 150 + ["c"] * 50
    name = lab.upload({"x": np.random.default_rng(0).random(500), "y": labels})
    first, again, other = (
        lab.prepare(name, target="y", validation=0.1, seed=seed) for seed in (1, 1, 2)
    )
    assert np.bincount(first.parts.test.targets).tolist() == [60, 30, 10]
    assert np.bincount(first.parts.validation.targets).tolist() == [24, 12, 4]
    assert rows_of(first) == rows_of(again) != rows_of(other)


def test_the_only_row_of_a_class_trains_with_a_warning(lab):
    name = lab.upload({"x": np.arange(41) / 7, "y": ["a"] * 20 + ["b"] * 20 + ["c"]})
    for seed in range(10):
        problem = lab.prepare(name, target="y", validation=0.2, seed=seed)
        assert 40 in problem.parts.train.rows
        assert any("'c'" in warning and "training" in warning for warning in problem.warnings)


def test_identical_rows_stay_on_one_side_whatever_their_ids(lab):
    random = np.random.default_rng(0)
    once = pd.DataFrame({"a": random.random(60), "b": random.random(60), "y": ["p", "q"] * 30})
    name = lab.upload(pd.concat([once] * 5).assign(id=range(300)))
    problem = lab.prepare(name, target="y", validation=0.2)
    sides = [{row % 60 for row in rows} for rows in rows_of(problem)]
    assert [len(side) for side in sides] == [38, 10, 12]
    assert any("240 rows with the same inputs" in warning for warning in problem.warnings)


def test_rows_that_repeat_by_chance_are_all_learned(lab):
    a, b = np.random.default_rng(0).integers(0, 2, (2, 400))
    trained = lab.train(lab.upload({"a": a, "b": b, "y": a ^ b}), target="y")
    assert (trained.report.test["rows"], trained.report.test["accuracy"]) == (80, 1)


def test_rows_with_no_target_are_left_out_and_counted(lab):
    name = lab.upload({"x": np.arange(50) / 7, "y": [None] * 3 + ["a", "b"] * 23 + ["a"]})
    problem = lab.prepare(name, target="y")
    assert sorted(np.concatenate(rows_of(problem))) == list(range(3, 50))
    assert "Left out 3 rows whose target is empty." in problem.warnings


def test_time_order_holds_out_the_latest_rows(lab, table, customers):
    problem = lab.prepare(table, target="churn", time_column="joined", validation=0.2)
    train, validation, test = (customers["joined"][rows] for rows in rows_of(problem))
    assert train.max() < validation.min()
    assert validation.max() < test.min()
    assert len(test) == pytest.approx(120, abs=2)


def test_own_validation_and_test_datasets(lab, customers):
    train, validation = lab.upload(customers[:400]), lab.upload(customers[400:520])
    test = lab.upload(customers[520:][customers.columns[::-1]])
    trained = lab.train_briefly(
        train, target="churn", ignore=["spend"], validation_dataset=validation, test_dataset=test
    )
    assert trained.problem.parts.train.size == 400
    assert (trained.report.validation["rows"], trained.report.test["rows"]) == (120, 80)
    predicted = trained.model.predict(customers[520:]).predictions
    assert trained.report.test["accuracy"] == np.mean(predicted == customers["churn"][520:])


def test_a_test_dataset_that_overlaps_training_gets_a_warning(lab, customers):
    train, test = lab.upload(customers[:400]), lab.upload(customers[370:])
    warnings = lab.prepare(train, target="churn", test_dataset=test).warnings
    assert any("30 rows of test_dataset" in warning for warning in warnings)


def test_a_test_dataset_with_other_labels_is_refused(lab, table, customers):
    test = lab.upload(customers.assign(churn=customers["churn"] + "."))
    with pytest.raises(Invalid, match=r"test_dataset: .*'No\.'"):
        lab.prepare(table, target="churn", test_dataset=test)


def test_samples_per_class_leaves_the_held_out_rows_alone(lab, table):
    whole = lab.prepare(table, target="churn", validation=0.1)
    few = lab.prepare(table, target="churn", validation=0.1, samples_per_class=25)
    assert np.bincount(few.parts.train.targets).tolist() == [25, 25]
    assert rows_of(few)[1:] == rows_of(whole)[1:]
    assert set(few.parts.train.rows) < set(whole.parts.train.rows)


def test_test_rows_do_not_touch_the_model(lab, customers):
    fields = {"target": "spend", "ignore": ["churn"]}
    first = lab.train_briefly(lab.upload(customers), **fields)
    changed = customers.copy()
    changed.loc[first.problem.parts.test.rows, ["income", "spend"]] *= 3
    changed.loc[first.problem.parts.test.rows, "region"] = "Moon"
    second = lab.train_briefly(lab.upload(changed), **fields)
    assert second.model.encoding.features == first.model.encoding.features
    assert second.model.weights_sha256 == first.model.weights_sha256
    assert second.report.test["rmse"] > first.report.test["rmse"]


def test_an_archive_keeps_its_own_test_rows(lab):
    x = np.random.default_rng(0).normal(size=(300, 3))
    y = (x[:, 0] > 0).astype(int)
    name = lab.upload_arrays(x_train=x[:250], y_train=y[:250], x_test=x[250:], y_test=y[250:])
    assert rows_of(lab.prepare(name))[2] == list(range(250, 300))
