import numpy as np
import pytest

from epochal.errors import Invalid


def test_architecture_encoding_and_split_carry_over(lab, table, churn):
    child = lab.train(table, churn, seed=9, training={"epochs": 1})
    assert child.spec.model.hidden == churn.spec.model.hidden
    assert child.model.encoding == churn.model.encoding
    for ours, theirs in zip(child.problem.parts[:3], churn.problem.parts[:3], strict=True):
        assert ours.rows.tolist() == theirs.rows.tolist()
    assert lab.resolve(parent=churn, **child.spec.model_dump()) == child.spec


def test_the_parent_competes_as_epoch_zero(lab, table, churn):
    ruinous = {"epochs": 1, "learning_rate": 0.5, "schedule": "constant", "label_smoothing": 0.9}
    child = lab.train(table, churn, training=ruinous)
    assert (child.best.epoch, child.model.weights_sha256) == (0, churn.model.weights_sha256)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"model": {"hidden": [7]}}, "model.hidden"),
        ({"model": {"activation": "tanh"}}, "model.activation"),
        ({"target": "region"}, "target"),
        ({"ignore": []}, "ignore"),
        ({"validation": 0.4}, "validation"),
        ({"split_seed": 4}, "split_seed"),
    ],
)
def test_a_conflicting_field_is_refused(lab, table, churn, fields, field):
    with pytest.raises(Invalid) as refusal:
        lab.resolve(table, churn, **fields)
    assert refusal.value.field == field


def test_another_dataset_gets_its_own_split_and_the_parents_encoding(lab, customers, spend):
    newer = lab.upload(
        customers[:200]
        .drop(columns=["churn", "note", "customer_id"])
        .assign(age=np.arange(200) / 3)
    )
    child = lab.train(newer, spend, test=0.5, training={"epochs": 2})
    assert (child.model.encoding, child.model.decoding) == (
        spend.model.encoding,
        spend.model.decoding,
    )
    assert child.report.test["rows"] == 100


def test_a_dataset_that_does_not_fit_is_refused(lab, customers, churn):
    with pytest.raises(Invalid, match=r"init_from: .*'age'"):
        lab.resolve(lab.upload(customers.drop(columns="age")), churn)
    with pytest.raises(Invalid, match="init_from"):
        lab.resolve("xor", churn)
    with pytest.raises(Invalid, match=r"init_from: .*shape"):
        lab.resolve("mnist", lab.train("xor"))
    with pytest.raises(Invalid, match=r"init_from: .*'Maybe'"):
        lab.prepare(lab.upload(customers.replace("No", "Maybe")), churn)
