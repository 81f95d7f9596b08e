"""scikit-learn estimators. `fit` runs a table's job in the calling process, with no server."""

import numbers
import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray
from pydantic import ValidationError
from scipy.sparse import issparse

from epochal.data.tables.reading.names import column_names, loosely
from epochal.data.uploads import read_frame
from epochal.errors import Invalid
from epochal.frames import is_frame, target_name, to_polars
from epochal.learning.planning.layering import merge
from epochal.learning.planning.resolve import resolve
from epochal.learning.preparation.problem import prepare
from epochal.learning.stages.programme import Programme
from epochal.limits import Limits
from epochal.model.decoding import Classes, Prediction, spell
from epochal.model.trained import Model
from epochal.specs.dataset import ReadOptions
from epochal.specs.extras import Reason
from epochal.specs.job import Fields, JobSpec, Task
from epochal.specs.validation import as_invalid

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import (
        assert_all_finite,
        check_array,
        check_consistent_length,
        check_random_state,
    )
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        "epochal.sklearn needs scikit-learn 1.6 or later. Install it, or the extra `sklearn`."
    ) from error

__all__ = ["EpochalClassifier", "EpochalRegressor", "EpochalWarning"]

_SECTIONS = {
    "model": ("hidden", "dropout"),
    "training": ("epochs", "batch_size", "learning_rate", "weight_decay"),
}
_FIELDS = ("preset", "folds", "group_column", "time_column", "ignore", "keep")
_DECIDED = ("dataset", "target", "task", "seed")
_OF_THE_SERVICE = (
    *("init_from", "validation_dataset", "test_dataset"),
    *("alias", "name", "tags", "priority", "max_seconds"),
)


class EpochalWarning(UserWarning):
    """What the service would list among the `warnings` of a dataset, a job or a prediction."""


class _Estimator(BaseEstimator):
    _task: ClassVar[Task]

    def __init__(
        self,
        *,
        preset: str | None = None,
        folds: int | None = None,
        hidden: Iterable[int] | None = None,
        dropout: float | None = None,
        epochs: int | None = None,
        batch_size: int | str | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        group_column: str | None = None,
        time_column: str | None = None,
        ignore: Iterable[str] | None = None,
        keep: Iterable[str] | None = None,
        spec: Fields | None = None,
        read_options: Fields | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.preset, self.folds, self.hidden, self.dropout = preset, folds, hidden, dropout
        self.epochs, self.batch_size = epochs, batch_size
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.group_column, self.time_column = group_column, time_column
        self.ignore, self.keep, self.spec, self.read_options = ignore, keep, spec, read_options
        self.random_state, self.n_jobs = random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        takes = tags.input_tags
        takes.allow_nan = takes.string = takes.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def fit(self, X: Any, y: Any) -> Self:
        """Train on every row. `X` is an array, or a pandas or Polars frame of raw columns."""
        if hasattr(self, "model_"):  # If this fit fails, the old model must not answer.
            delattr(self, "model_")
        X = _table(X)
        validate_data(self, X, y, skip_check_array=True)
        inputs, name = _frame(X), target_name(y)
        self._columns = inputs.columns = column_names(inputs.columns)
        # Given the series itself, scikit-learn would make floats of nullable integers and booleans.
        y = column_or_1d(y.to_numpy() if hasattr(y, "to_numpy") else y, warn=True)
        check_consistent_length(inputs, y)
        if any(map(_is_missing, y)) if y.dtype == object else (y != y).any():
            raise Invalid("some targets are missing (NaN or None). Leave those rows out.", "y")
        assert_all_finite(y, input_name="y")
        if len(y) < 2:
            raise Invalid("1 sample is too few to learn from.", "X")
        while loosely(name) in map(loosely, inputs.columns):
            name += " (target)"
        target = self._target(y).alias(*column_names([name]))
        try:
            request, options = self._request(target.name), self._options(X)
        except ValidationError as error:
            raise as_invalid(error) from None

        dataset = read_frame(inputs, target, options)
        spec = resolve(request, dataset.outline).spec
        problem = prepare(spec, lambda _: dataset)
        found = Programme(problem).complete()
        self.spec_, self.metrics_ = spec.model_dump(mode="json"), found.metrics
        self.warnings_ = [*dict.fromkeys(dataset.info.warnings + problem.warnings + found.warnings)]
        self.model_ = Model.from_bytes(found.served.content)
        _warn(self.warnings_, depth=1)
        return self

    def explain(self, X: Any, top: int = 3) -> list[list[Reason]]:
        """For each row, the columns that moved its prediction most."""
        reasons = self._answer(X, explain=top).reasons
        assert reasons is not None
        return reasons

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model's file, which `epochal.load` reads without scikit-learn."""
        check_is_fitted(self)
        Path(path).expanduser().write_bytes(self.model_.to_bytes())

    def _answer(self, X: Any, **asked: Any) -> Prediction:
        check_is_fitted(self)
        for name, value in asked.items():
            if value is None:
                raise Invalid("give a number, or leave it to its default.", name)
        X = _table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        inputs = _frame(X)
        inputs.columns = self._columns
        answer = self.model_.predict(inputs, **asked)
        _warn(answer.warnings, depth=2)
        return answer

    def _target(self, y: NDArray[Any]) -> pl.Series:
        raise NotImplementedError

    def _given(self) -> Fields:
        """The spec's fields that parameters stand for. None leaves one to the defaults."""

        def among(names: Iterable[str]) -> Fields:
            return {name: value for name in names if (value := getattr(self, name)) is not None}

        fields = among(_FIELDS) | {section: among(names) for section, names in _SECTIONS.items()}
        if self.n_jobs is not None:
            fields["training"]["threads"] = effective_n_jobs(self.n_jobs)
        return fields

    def _request(self, target: str) -> JobSpec:
        for field in self.spec or {}:
            if field in _DECIDED:
                raise Invalid("X, y, the estimator and random_state decide this.", f"spec.{field}")
            if field in _OF_THE_SERVICE:
                raise Invalid("only a job on the service takes this.", f"spec.{field}")
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31)
        usual = {"dataset": "X", "target": target, "task": self._task, "seed": seed, "test": 0}
        fields = merge(usual, self.spec or {}, self._given())
        # Through JSON, which makes plain values of a grid's tuples and NumPy numbers.
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        return JobSpec.model_validate_json(orjson.dumps(fields, list, options))

    def _options(self, X: Any) -> ReadOptions:
        """A column of categorical dtype holds categories, even if they look like numbers."""
        options = ReadOptions.model_validate(self.read_options or {})
        declared: Fields = {
            name: "category"
            for name, dtype in zip(self._columns, X.dtypes if is_frame(X) else (), strict=False)
            if str(dtype).lower().startswith(("categor", "enum"))
        }
        return options.model_copy(update={"types": declared | options.types})


class EpochalClassifier(ClassifierMixin, _Estimator):
    """Epochal's default model for a table, as a scikit-learn classifier.

    A parameter is the job spec's field of that name, and None leaves it to the defaults.
    `spec` takes any other fields, and `read_options` those of an upload.

    `fit` sets `classes_`, `model_`, `metrics_` (out of fold), `spec_` and `warnings_`.
    """

    _task = "classification"

    def __init__(
        self,
        *,
        preset: str | None = None,
        folds: int | None = None,
        hidden: Iterable[int] | None = None,
        dropout: float | None = None,
        epochs: int | None = None,
        batch_size: int | str | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        positive_class: Any = None,
        threshold: float | str | Fields | None = None,
        group_column: str | None = None,
        time_column: str | None = None,
        ignore: Iterable[str] | None = None,
        keep: Iterable[str] | None = None,
        spec: Fields | None = None,
        read_options: Fields | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        # scikit-learn finds parameters in the signature, so it can't be inherited.
        super().__init__(
            preset=preset,
            folds=folds,
            hidden=hidden,
            dropout=dropout,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            weight_decay=weight_decay,
            group_column=group_column,
            time_column=time_column,
            ignore=ignore,
            keep=keep,
            spec=spec,
            read_options=read_options,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight
        self.positive_class, self.threshold = positive_class, threshold

    def predict(self, X: Any) -> NDArray[Any]:
        """Labels, as `y` had them."""
        return self._as_given(self._answer(X).predictions)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Calibrated probabilities, in the order of `classes_`."""
        chances = np.asarray(self._answer(X).probabilities, np.float64)[:, self._places]
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict_sets(self, X: Any, coverage: float = 0.9) -> list[NDArray[Any]]:
        """For each row, labels that hold the true one in this share of rows, likeliest first."""
        sets = self._answer(X, coverage=coverage).sets
        assert sets is not None
        labels = self._as_given([label for each in sets for label in each])
        return np.split(labels, np.cumsum([*map(len, sets)])[:-1])

    @property
    def _places(self) -> NDArray[np.int32]:
        """Of `classes_` among the model's own, which may be sorted in another way."""
        assert isinstance(self.model_.decoding, Classes)
        return self.model_.decoding.indices([*map(_spelled, self.classes_)])

    def _as_given(self, labels: list[Any]) -> NDArray[Any]:
        assert self.model_.classes
        own = {self.model_.classes[place]: at for at, place in enumerate(self._places)}
        given: NDArray[Any] = self.classes_[[own[label] for label in labels]]
        return given

    def _target(self, y: NDArray[Any]) -> pl.Series:
        # Objects that are all numbers or all booleans are labels too.
        check_classification_targets(np.array(y.tolist()) if y.dtype == object else y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise Invalid("it holds one class only, so there is nothing to learn.", "y")
        return pl.Series(y) if y.dtype == bool else pl.Series(map(_spelled, self.classes_))[codes]

    def _given(self) -> Fields:
        weights = self.class_weight
        if isinstance(weights, Mapping):
            weights = {_spelled(label): weight for label, weight in weights.items()}
        positive = None if self.positive_class is None else _spelled(self.positive_class)
        own = {"class_weights": weights, "positive_class": positive, "threshold": self.threshold}
        return super()._given() | {name: it for name, it in own.items() if it is not None}


class EpochalRegressor(RegressorMixin, _Estimator):
    """Epochal's default model for a table, as a scikit-learn regressor.

    A parameter is the job spec's field of that name, and None leaves it to the defaults.
    `spec` takes any other fields, and `read_options` those of an upload.

    `fit` sets `model_`, `metrics_` (out of fold), `spec_` and `warnings_`.
    """

    _task = "regression"

    def predict(self, X: Any) -> NDArray[np.float64]:
        return np.array(self._answer(X).predictions, np.float64)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> NDArray[np.float64]:
        """[rows, 2]: bounds that hold the true value in this share of rows."""
        answer = self._answer(X, coverage=coverage)
        return np.array([answer.lower, answer.upper], np.float64).T

    def _target(self, y: NDArray[Any]) -> pl.Series:
        return pl.Series(check_array(y, dtype=np.float64, ensure_2d=False, input_name="y"))


def _table(X: Any) -> Any:
    """A data frame that can be counted, or else a two-dimensional array."""
    if is_frame(X):
        return X.collect() if isinstance(X, pl.LazyFrame) else X
    if issparse(X):
        if X.shape[-1] > Limits().max_columns:
            raise Invalid(
                f"{X.shape[-1]:,} sparse columns are too many to make dense. "
                "Give the text or the categories themselves, which Epochal encodes.",
                "X",
            )
        X = X.toarray()
    elif isinstance(X, list | tuple):
        X = np.array(X, object)  # Or else one string would turn every cell into text.
    elif np.ma.is_masked(X):
        X = np.array(X.tolist(), object)
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def _frame(X: Any) -> pl.DataFrame:
    if not is_frame(X):
        X = pl.DataFrame([_series(f"x{at}", cells) for at, cells in enumerate(X.T)])
    return to_polars(X)


def _series(name: str, cells: NDArray[Any]) -> pl.Series:
    if cells.dtype.kind == "M":
        cells = cells.astype("datetime64[us]")
    if cells.dtype != object:
        return pl.Series(name, cells, nan_to_null=True)
    known = [None if _is_missing(cell) else cell for cell in cells]
    if all(isinstance(cell, float | np.floating | None) for cell in known):
        return pl.Series(name, np.array(known, np.float64), nan_to_null=True)
    return pl.Series(name, known, pl.Object)


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")  # as pandas has them


def _spelled(label: Any) -> str:
    return spell(label.item() if isinstance(label, np.generic) else label)


def _warn(messages: list[str], depth: int) -> None:
    """As from the line that called the estimator, which is `depth` calls above."""
    for message in messages:
        warnings.warn(message, EpochalWarning, stacklevel=depth + 2)
