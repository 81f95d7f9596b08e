"""The scikit-learn estimators, as their users meet them."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import epochal
from epochal.errors import Invalid
from epochal.sklearn import EpochalClassifier, EpochalRegressor, EpochalWarning

pytestmark = pytest.mark.filterwarnings("ignore::epochal.sklearn.EpochalWarning")

QUICK = {"folds": 2, "hidden": [16], "epochs": 20}
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(150, 3))
LEVEL = X[:, 0] + 0.3 * RANDOM.normal(size=150)
THIRDS = np.digitize(LEVEL, [-0.5, 0.5])


def orders(rows=400):
    """Each column adds its own share to the amount."""
    random = np.random.default_rng(1)
    size, days = random.normal(size=rows), random.integers(700, size=rows)
    shop, rush, mood = (random.integers(count, size=rows) for count in (4, 2, 2))
    filler = random.choice(["box", "door", "van", "tape", "note", "bell", "gate"], (rows, 5))
    frame = pd.DataFrame(
        {
            " size  (kg)": np.where(random.random(rows) < 0.05, np.nan, size),
            "shop": pd.Categorical(np.array([30, 10, 40, 20])[shop]),
            "rush": rush.astype(bool),
            "region": random.choice(["north", "south", None], rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "comment": [
                " ".join([["awful", "lovely"][m], *f]) for m, f in zip(mood, filler, strict=True)
            ],
        },
        index=random.permutation(rows),
    )
    return frame, pd.Series(
        size + shop + 2 * rush + days / 200 + 2 * mood, frame.index, name="amount"
    )


@pytest.mark.parametrize("kind", [EpochalClassifier, EpochalRegressor])
def test_the_checks_of_scikit_learn_pass(kind):
    results = check_estimator(kind(**QUICK), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 45
    check_dataframe_column_names_consistency(kind.__name__, kind(**QUICK))


def test_an_array_gets_the_very_model_of_a_tables_job(lab):
    fitted = EpochalRegressor(random_state=3, n_jobs=2).fit(X, LEVEL)
    table = lab.upload({"x0": X[:, 0], "x1": X[:, 1], "x2": X[:, 2], "y": LEVEL})
    job = lab.conclude(table, target="y", test=0, seed=3, folds=None)
    assert fitted.model_.weights_sha256 == job.scored.weights_sha256
    assert fitted.spec_["portfolio"]
    assert fitted.spec_["training"]["threads"] == 2
    assert (fitted.metrics_["validation"]["rows"], fitted.metrics_["test"]) == (len(X), None)


def test_raw_frames_are_learned_and_the_model_outlives_the_estimator(tmp_path):
    frame, amount = orders()
    fitted = EpochalRegressor(**QUICK).fit(frame[:300], amount[:300])
    new = frame[300:]
    assert fitted.score(new, amount[300:]) > 0.9
    types = {column["name"]: column["type"] for column in fitted.model_.inputs["columns"]}
    assert [types[name] for name in ("shop", "day", "comment")] == ["category", "date", "text"]

    expected = fitted.predict(new)
    fitted.save(tmp_path / "orders.safetensors")
    assert epochal.load(tmp_path / "orders.safetensors").predict(new).predictions == [*expected]
    assert [*pickle.loads(pickle.dumps(fitted)).predict(new)] == [*expected]
    with pytest.warns(UserWarning, match="feature names"):
        np.testing.assert_allclose(fitted.predict(new.to_numpy()), expected)

    polars = epochal.frames.to_polars(frame).cast({"shop": pl.Categorical})
    other = clone(fitted).fit(polars[:300].lazy(), pl.Series(amount.to_numpy()[:300]))
    assert other.model_.weights_sha256 == fitted.model_.weights_sha256


@pytest.mark.parametrize(
    "labels",
    [
        np.array([10, -1, 2], np.int8),
        np.array([3.0, 1.0, 20.0], np.float32),
        np.array(["10", "9", "1"]),
        np.array(["", "NA", "nan"], object),
        np.array(["Yes", "yes", " yes"]),
        np.array([True, True, False]),
        np.array([7, 5, 6], object),
        np.array(["2024-03", "2024-01", "2024-02"], "datetime64[D]"),
    ],
    ids=str,
)
def test_labels_come_back_as_given(labels):
    y = labels[THIRDS]
    fitted = EpochalClassifier(**QUICK).fit(X, y)
    predicted, chances = fitted.predict(X), fitted.predict_proba(X)
    assert [*fitted.classes_] == sorted(set(labels))
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.7
    assert (fitted.classes_[chances.argmax(axis=1)] == predicted).all()


@pytest.mark.parametrize(("dtype", "kind"), [("Int64", "i"), ("boolean", "b"), ("category", "i")])
def test_labels_of_pandas_own_dtypes_keep_their_kind(dtype, kind):
    y = pd.Series(THIRDS.clip(0, 1)).astype(dtype)
    assert EpochalClassifier(**QUICK).fit(X, y).predict(X).dtype.kind == kind


def test_pipelines_and_searches_work():
    codes = np.column_stack([THIRDS, RANDOM.permutation(150) % 30])
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), EpochalRegressor(**QUICK))
    assert cross_val_score(pipeline, codes, LEVEL, cv=2).min() > 0.5
    grid = {"learning_rate": np.array([1e-7, 0.02]), "hidden": [(8,)], "epochs": np.array([20])}
    search = GridSearchCV(EpochalClassifier(folds=2), grid, cv=2, scoring="neg_log_loss")
    assert search.fit(X, THIRDS).best_estimator_.spec_["training"]["learning_rate"] == 0.02


def test_a_threshold_decides_the_positive_class():
    y = np.where(THIRDS == 0, "10", "9")
    fitted = EpochalClassifier(**QUICK, positive_class="9", threshold=np.float64(0.9))
    chances = fitted.fit(X, y).predict_proba(X)[:, 1]
    assert ((fitted.predict(X) == "9") == (chances >= 0.9)).all()
    assert 0 < (chances >= 0.9).sum() < (chances >= 0.5).sum()
    fitted.set_params(positive_class=None, threshold={"recall": 0.98}).fit(X, y)
    assert (fitted.predict(X) == "10").sum() > (y == "10").sum()


def test_intervals_and_sets_cover_new_rows():
    random = np.random.default_rng(2)
    new = random.normal(size=(1000, 3))
    level = new[:, 0] + 0.3 * random.normal(size=1000)
    lower, upper = EpochalRegressor(**QUICK).fit(X, LEVEL).predict_interval(new, 0.8).T
    assert 0.7 < ((lower <= level) & (level <= upper)).mean() < 0.95
    labels = np.array(["10", "9", "1"])
    sets = EpochalClassifier(**QUICK).fit(X, labels[THIRDS]).predict_sets(new, 0.8)
    actual = labels[np.digitize(level, [-0.5, 0.5])]
    assert 0.7 < np.mean([label in each for label, each in zip(actual, sets, strict=True)]) < 0.95


def test_reasons_name_the_column_that_matters():
    fitted = EpochalRegressor(**QUICK).fit(X, LEVEL)
    (reasons,) = fitted.explain([[2, 0.5, 0.5]], top=2)
    assert (len(reasons), reasons[0]["column"], reasons[0]["value"]) == (2, "x0", 2)
    assert reasons[0]["effect"] > 1


def test_the_seed_decides_the_model():
    seeds = [0, 0, 1, None, np.random.RandomState(5)]
    models = [EpochalRegressor(**QUICK, random_state=seed).fit(X, LEVEL).model_ for seed in seeds]
    assert models[0].weights_sha256 == models[1].weights_sha256
    assert len({model.weights_sha256 for model in models}) == 4


def test_warnings_point_at_the_users_line_and_are_kept():
    frame = pd.DataFrame({"a": X[:, 0], "order_id": range(150), "y": X[:, 1]})
    with pytest.warns(EpochalWarning, match="Left out as an id: 'order_id'") as caught:
        fitted = EpochalRegressor(**QUICK).fit(frame, (10 * LEVEL).round())
    assert [(it.filename, str(it.message)) for it in caught] == [(__file__, *fitted.warnings_)]
    with pytest.warns(EpochalWarning, match="'a'") as caught:
        fitted.predict(frame.assign(a=1e6))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("params", "y", "words"),
    [
        ({"epochs": 0}, THIRDS, "training.epochs"),
        ({"ignore": ["x9"]}, THIRDS, "no column 'x9'"),
        ({"class_weight": {7: 2}}, THIRDS, "no class '7'"),
        ({"spec": {"alias": "live"}}, THIRDS, "spec.alias"),
        ({"spec": {"task": "regression"}}, THIRDS, "spec.task"),
        ({"read_options": {"typs": {}}}, THIRDS, "typs"),
        ({}, np.zeros(150), "one class"),
        ({}, ["a", "b", None] * 50, "missing"),
        ({}, pd.Series(["a", "b", None] * 50), "missing"),
        ({}, pd.Series(["a", "b", None] * 50, dtype="string"), "missing"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_model(params, y, words):
    fitted = EpochalClassifier(**QUICK).fit(X[:30], THIRDS[:30])
    with pytest.raises(Invalid, match=words):
        fitted.set_params(**params).fit(X, y)
    with pytest.raises(NotFittedError):
        fitted.predict(X)


def test_an_interval_needs_a_level():
    with pytest.raises(Invalid, match="coverage: give a number"):
        EpochalRegressor(**QUICK).fit(X[:30], THIRDS[:30]).predict_interval(X, None)


def test_a_missing_scikit_learn_is_named():
    code = "import sys; sys.modules['sklearn'] = None; import epochal.sklearn"
    outcome = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "needs scikit-learn" in outcome.stderr.splitlines()[-1]
