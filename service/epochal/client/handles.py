"""The API's resources, with what can be done to each."""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from epochal.client import deferred, descriptions, polling, predicting, results
from epochal.client.connection import Connection, route
from epochal.client.display import State
from epochal.client.formatting import headline, status
from epochal.client.notebook import as_html
from epochal.client.payloads import encode
from epochal.client.replies import Json, Record
from epochal.client.transfers import (
    Destination,
    FilePath,
    is_local,
    reread,
    saving,
    size_option,
    upload,
)
from epochal.errors import Invalid, NotFound

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class AliasChange(Record, deferred.AliasChange):
    pass


class EpochMetrics(Record, deferred.EpochMetrics):
    pass


class Worker(Record, deferred.Worker):
    pass


class Predictions(Record, deferred.Predictions):
    _index: Any = None

    @classmethod
    def fetch(
        cls,
        connection: Connection,
        ref: str,
        data: Any,
        extras: Json,
        digit: bool | None,
        read: Json,
    ) -> Self:
        answer = cls.of(predicting.predict(connection, ref, data, extras, digit, read))
        answer._index = results.index_of(data)
        return answer

    def to_pandas(self) -> "pd.DataFrame":
        """One row a prediction, with the index of the input if that was pandas'."""
        import pandas as pd

        return pd.DataFrame(results.result_columns(self.raw), index=self._index)

    def to_polars(self) -> "pl.DataFrame":
        """One row a prediction, in the order of the input."""
        return results.polars_frame(self.raw)

    def _repr_html_(self) -> str:
        return as_html(descriptions.predictions(self.raw, self._index), self.raw["warnings"])

    @cached_property
    def _typed(self) -> Any:
        """Not validated, which would copy every probability."""
        return resolve_name(self._schema).model_construct(**self.raw)


class Bound(Record):
    """A record that can ask its server for more."""

    _connection: Connection

    @classmethod
    def bind(cls, connection: Connection, raw: Json) -> Self:
        record = cls.of(raw)
        record._connection = connection
        return record

    def __deepcopy__(self, _: object = None) -> Self:
        return self.bind(self._connection, deepcopy(self.raw))

    __copy__ = __deepcopy__

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the fields, and neither the connection nor its key."""
        return self.of, (self.raw,)


class Alias(Bound, deferred.Alias):
    def model(self) -> "Model":
        """The model that it names just now."""
        return Model.fetch(self._connection, self.raw["name"])


class Handle(Bound):
    """A resource with an id, as the server last described it."""

    _collection: ClassVar[str]
    _summary: ClassVar[tuple[str, ...]]
    _describe: ClassVar[Callable[[Json], descriptions.Blocks]]
    id: str

    @classmethod
    def of(cls, raw: Json) -> Self:
        handle = super().of(raw)
        handle.id = raw["id"]
        return handle

    @classmethod
    def fetch(cls, connection: Connection, ref: str) -> Self:
        return cls.bind(connection, connection.get(route(cls._collection, ref)))

    @classmethod
    def fetch_all(cls, connection: Connection, limit: int | None, **query: Any) -> list[Self]:
        items = connection.items(route(cls._collection), limit, **query)
        return [cls.bind(connection, item) for item in items]

    def refresh(self) -> Self:
        """Fetch the fields again."""
        return self._update(self._connection.get(self._path))

    def delete(self) -> None:
        self._connection.delete(self._path)

    @property
    def _path(self) -> str:
        return route(self._collection, self.id)

    def _shown(self) -> Json:
        return {name: self.raw[name] for name in ("id", *self._summary)}

    def _repr_html_(self) -> str:
        return as_html(type(self)._describe(self.raw), self.raw.get("warnings", []))

    def _update(self, raw: Json) -> Self:
        self.raw = raw
        vars(self).pop("_typed", None)
        return self


class Dataset(Handle, deferred.StoredDataset):
    _collection = "datasets"
    _summary = ("name", "rows")
    _describe = descriptions.dataset

    def reread(self, *, afresh: bool = False, **options: Any) -> Self:
        """Correct how the stored file is read, with options of `Client.upload`. The id changes."""
        self._update(reread(self._connection, self.raw["name"], options | {"afresh": afresh}))
        self.id = self.raw["id"]
        return self


class Model(Handle, deferred.StoredModel):
    _collection = "models"
    _summary = ("dataset_name", "task", "aliases")
    _describe = descriptions.model

    def _shown(self) -> Json:
        score = headline(self.raw["metrics"])
        return super()._shown() | ({"test": score} if score else {})

    def predict(
        self,
        data: Any,
        *,
        coverage: float | None = None,
        explain: int | None = None,
        digit: bool | None = None,
        **read: Any,
    ) -> Predictions:
        """Predict from rows, an array, a data frame, or a table's, image's or folder's path.

        `coverage` adds `lower` and `upper`, or `sets`. `explain` adds that many `reasons` a row.
        """
        extras = predicting.extras_of(coverage, explain)
        return Predictions.fetch(self._connection, self.id, data, extras, digit, read)

    def score(self, data: Any, path: Destination, **options: Any) -> list[str]:
        """As `Client.score`."""
        return predicting.score(self._connection, self.id, data, path, **options)

    def evaluate(self, data: Any, y: Any = None, /, **options: Any) -> "Evaluation":
        """As `Client.evaluate`."""
        return Evaluation.submit(self._connection, self, data, y, **options)

    def example_row(self) -> Json | list[int]:
        """A row that `predict` takes."""
        row: Json | list[int] = self._connection.get(f"{self._path}/example")["inputs"][0]
        return row

    def download(
        self, path: FilePath | None = None, *, format: Literal["safetensors", "onnx"] | None = None
    ) -> Path:
        """Save the model, as ONNX if `path` ends in `.onnx`. `epochal.load` reads safetensors."""
        target = Path(path or ".").expanduser()
        format = format or ("onnx" if target.suffix.lower() == ".onnx" else "safetensors")
        if target.is_dir():
            target /= Path(f"{self.id}.{format}").name
        with saving(target) as file:
            self._connection.send(
                "GET", f"{self._path}/export", query={"format": format}, into=file
            )
        return target

    def extras(self) -> Json:
        """The `coverage` levels it can give, whether it can `explain`, and how it decides."""
        return self._connection.get(f"{self._path}/extras")

    def insight(self) -> Json:
        """Column importance, sample predictions and misclassified images."""
        return self._connection.get(f"{self._path}/insight")


class Work(Handle):
    """What runs on the workers."""

    _state: ClassVar[Callable[[Json], State]]

    def wait(
        self,
        timeout: float | None = None,
        *,
        progress: bool | Callable[[Self], object] | None = None,
        check: bool = True,
    ) -> Self:
        """Wait for the end, and with `check` raise `Unsuccessful` unless it is a success.

        `progress` turns the display on or off, or is called with this object a few times a
        second. By default there is a bar in a terminal or a notebook.
        """
        ended = polling.wait(
            self._connection,
            self._path,
            type(self)._state,
            show=False if callable(progress) else progress,
            timeout=timeout,
            on_reply=(lambda fields: progress(self._update(fields)))
            if callable(progress)
            else None,
        )
        self._update(ended)
        return self.check() if check else self

    def check(self) -> Self:
        """Raise `Unsuccessful` if it has failed or was cancelled."""
        polling.check_success(self.raw)
        return self

    def cancel(self) -> Self:
        """Stop for good. A job or a sweep keeps its best model so far."""
        return self._update(self._connection.act(self._path, "cancel"))


class Scoring(Work, deferred.Scoring):
    _collection = "scorings"
    _describe = descriptions.scoring
    _summary = ("dataset_name", "status")
    _state = polling.plain_state

    def download(self, path: FilePath) -> None:
        """Save the result, which is in the format that the run was given."""
        with saving(path) as file:
            self._connection.send("GET", f"{self._path}/result", into=file)


class Evaluation(Work, deferred.Evaluation):
    _collection = "evaluations"
    _describe = descriptions.evaluation
    _summary = ("dataset_name", "status")
    _state = polling.plain_state

    @classmethod
    def submit(
        cls,
        connection: Connection,
        model: Model | str,
        data: Any,
        y: Any,
        *,
        against: Model | str | None = None,
        wait: bool = True,
        progress: bool | None = None,
        idempotency_key: str | None = None,
        **read: Any,
    ) -> Self:
        refs = {"model": model, "against": against, "dataset": data}
        spec = {name: ref.id if isinstance(ref, Handle) else ref for name, ref in refs.items()}
        if is_local(connection, spec["dataset"]):
            # A mistyped name should not cost an upload.
            named = filter(None, (spec["model"], spec["against"]))
            inputs = [Model.fetch(connection, ref).raw["inputs"] for ref in named]
            read = size_option(data, inputs[0].get("shape") if inputs else None) | read
            spec["dataset"] = upload(connection, data, y, None, read, progress)["id"]
        elif read or y is not None:
            raise Invalid("a stored dataset is read already, and holds its targets.", "dataset")
        created = connection.create(route(cls._collection), encode(spec), idempotency_key)
        evaluation = cls.bind(connection, created)
        return evaluation.wait(progress=progress) if wait else evaluation


class Training(Work):
    """Work that ends with a model."""

    _model_field: ClassVar[str]

    @property
    def has_model(self) -> bool:
        return self.raw[self._model_field] is not None

    def model(self) -> Model:
        """The best model so far."""
        if not self.refresh().has_model:
            raise NotFound(f"{self.id} has no model. If it has not ended, call wait() first.")
        return Model.fetch(self._connection, self.raw[self._model_field])


class Job(Training, deferred.Job):
    _collection = "jobs"
    _describe = descriptions.job
    _summary = ("dataset_name", "status", "score")
    _state = polling.job_state
    _model_field = "model_id"

    def _shown(self) -> Json:
        return super()._shown() | {"status": status(self.raw)}

    def pause(self) -> Self:
        return self._update(self._connection.act(self._path, "pause"))

    def resume(self) -> Self:
        return self._update(self._connection.act(self._path, "resume"))

    def metrics(self, every: int = 1) -> list[EpochMetrics]:
        """The losses and the score of each epoch, or of one in `every`."""
        items = self._connection.items(f"{self._path}/metrics", every=every)
        return [EpochMetrics.of(item) for item in items]


class SweepSummary(Training, deferred.SweepSummary):
    """A sweep as it is listed: without its trials."""

    _collection = "sweeps"
    _describe = descriptions.sweep
    _summary = ("dataset_name", "status", "best_score")
    _state = polling.sweep_state
    _model_field = "best_model_id"

    def _update(self, raw: Json) -> Self:
        self._schema = Sweep._schema  # type: ignore[misc]  # Asked for alone, it has its trials.
        return super()._update(raw)


class Sweep(SweepSummary, deferred.Sweep):
    pass
