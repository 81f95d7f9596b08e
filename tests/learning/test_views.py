"""`model.numbers`: networks learn from a view of the inputs, and are served without it."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from epochal.engine import Network
from epochal.errors import Invalid
from epochal.model.onnx.export import to_onnx

KINDS = ["knots", "steps", "whitened"]
EVERY_KIND = {"portfolio": [{"model": {"numbers": kind}} for kind in KINDS]}
CHURN = {"target": "churn", "ignore": ["spend", "note"]}


@pytest.fixture(scope="module")
def viewed(lab, table):
    return lab.prepare(table, **CHURN, **EVERY_KIND)


def seen(problem, kind):
    return problem.views[kind].of(problem.train).rows


def in_use(rows):
    dense = rows.to_csr().toarray()
    return dense[:, dense.any(axis=0)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_folded_network_gives_the_same_answers(viewed, kind):
    rows = seen(viewed, kind)
    network = Network.untrained((rows.width, 8, 2), "tanh", "softmax", "he", members=2, seed=0)
    served = replace(viewed, setting=KINDS.index(kind)).model(network).blend
    assert served.predict(viewed.train.rows) == pytest.approx(network.predict(rows), abs=1e-4)


def test_the_knots_that_steps_need_are_hidden_from_other_settings(lab, table, viewed):
    plain = lab.prepare(table, **CHURN)
    assert not plain.views
    assert plain.encoding.width < viewed.encoding.width
    assert in_use(seen(viewed, "knots")) == pytest.approx(in_use(plain.train.rows), abs=1e-5)


def test_steps_are_centred_and_rise_with_the_number(lab):
    x = np.sort(np.random.default_rng(0).lognormal(size=300))
    name = lab.upload({"x": x, "y": np.sin(3 * np.log(x))})
    problem = lab.prepare(name, target="y", model={"numbers": "steps"})
    steps = in_use(seen(problem, "steps"))[problem.parts.train.rows.argsort()]
    assert steps.shape[1] == 32
    assert np.abs(steps.mean(axis=0)).max() < 1e-5
    assert np.diff(steps, axis=0).min() > -1e-5


def test_whitening_finds_a_faint_difference_between_columns_also_in_onnx(lab):
    random = np.random.default_rng(0)
    level, y = random.uniform(-1, 1, (2, 400))
    rows = pd.DataFrame({"a": level, "b": level + 0.02 * y})
    fields = {"target": "y", "training": {"epochs": 8}}
    name = lab.upload(rows.assign(y=y))
    plain, whitened = (
        lab.train(name, model={"hidden": [16], "numbers": kind}, **fields) for kind in KINDS[::2]
    )
    assert whitened.report.test["rmse"] < plain.report.test["rmse"] / 2
    session = onnxruntime.InferenceSession(to_onnx(whitened.model))
    (exported,) = session.run(None, {name: rows[name].to_numpy() for name in rows})
    assert exported == pytest.approx(whitened.model.predict(rows).predictions, abs=1e-3)


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize(
    "x", [["a", "b"] * 20, [0, 1] * 20, [7, None] * 20, [1e300, 1, -1e300, 2] * 10], ids=range(4)
)
def test_any_column_can_be_viewed(lab, kind, x):
    name = lab.upload({"x": x, "y": ["p", "q"] * 20})
    trained = lab.train(name, target="y", model={"hidden": [8], "numbers": kind})
    assert np.isfinite(trained.model.predict([{"x": x[0]}]).probabilities).all()


def test_a_child_starts_from_its_parents_answers(lab, table):
    model = {"hidden": [8], "ensemble": 1, "numbers": "steps"}
    parent = lab.train(table, **CHURN, model=model, training={"epochs": 5})
    child = lab.train(table, parent, training={"epochs": 1, "learning_rate": 1e-9})
    assert child.best.val_loss == pytest.approx(parent.best.val_loss, rel=1e-4)


def test_arrays_have_no_views(lab):
    with pytest.raises(Invalid, match="needs a table"):
        lab.resolve("xor", model={"numbers": "steps"})


@pytest.mark.parametrize("kind", KINDS[1:])
def test_no_view_lets_a_fold_profit_from_columns_chosen_by_its_targets(lab, kind):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(80, 200)).round(2)).add_prefix("x")
    name = lab.upload(rows.assign(y=random.integers(2, size=80)))
    fields = {"model": {"hidden": [], "numbers": kind}, "training": {"epochs": 10}}
    figures = lab.conclude(name, target="y", folds=5, test=0, **fields).metrics["validation"]
    assert figures["auc"] < 0.65
