"""The API's resources, with what can be done to each."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr

from epochal.client import predicting, waiting
from epochal.client.connection import Connection, Json, route
from epochal.client.files import FilePath, saving
from epochal.client.frames import is_frame, to_polars
from epochal.client.progress import State
from epochal.errors import NotFound
from epochal.specs import resources, sweep
from epochal.specs.resources import EpochMetrics, Predictions


class Handle(BaseModel):
    """A resource as the server last described it."""

    model_config = ConfigDict(defer_build=True)
    _collection: ClassVar[str]
    _summary: ClassVar[tuple[str, ...]]
    _connection: Connection = PrivateAttr()

    id: str

    @classmethod
    def bind(cls, connection: Connection, fields: Json) -> Self:
        handle = cls.model_validate(fields)
        handle._connection = connection
        return handle

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        return [(name, getattr(self, name)) for name in ("id", *self._summary)]

    def refresh(self) -> Self:
        """Fetch the fields again."""
        return self._update(self._connection.get(self._path))

    def delete(self) -> None:
        self._connection.delete(self._path)

    @property
    def _path(self) -> str:
        return route(self._collection, self.id)

    def _update(self, fields: Json) -> Self:
        vars(self).update(vars(self.model_validate(fields)))
        return self


class Dataset(Handle, resources.StoredDataset):
    _collection = "datasets"
    _summary = ("name", "rows")


class Model(Handle, resources.StoredModel):
    _collection = "models"
    _summary = ("dataset_name", "task", "aliases")

    def predict(self, data: Any, *, digit: bool | None = None, **read: Any) -> Predictions:
        """Predict from a list of rows, an array, a data frame, or the path of a table or image."""
        if is_frame(data) and "shape" in self.inputs:  # A model of arrays knows no names.
            data = to_polars(data).to_numpy()
        fields = predicting.predict(self._connection, self.id, data, digit, read)
        return Predictions.model_construct(**fields)

    def score(
        self,
        data: Any,
        path: FilePath,
        *,
        keep: Sequence[str] = (),
        verbatim: bool = False,
        progress: bool | None = None,
        **read: Any,
    ) -> list[str]:
        """Write a table's predictions, beside the columns in `keep`, and return the warnings.

        The file is Parquet if `path` ends in `.parquet`, and otherwise CSV. `read` takes the
        options of `Client.upload`.
        """
        with saving(path) as file:
            return predicting.score(
                self._connection,
                self.id,
                data,
                file,
                keep=[keep] if isinstance(keep, str) else keep,
                format=predicting.table_format(path),
                verbatim=verbatim,
                read=read,
                show=progress,
            )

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

    def insight(self) -> Json:
        """Column importance, sample predictions and misclassified images."""
        return self._connection.get(f"{self._path}/insight")


class Work(Handle):
    """What runs on the workers, and ends with a model."""

    _state: ClassVar[Callable[[Json], State]]
    _model_field: ClassVar[str]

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
        ended = waiting.wait(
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
        if check:
            waiting.check_success(ended)
        return self

    def cancel(self) -> Self:
        """Stop for good. The best model so far is kept."""
        return self._update(self._connection.act(self._path, "cancel"))

    def model(self) -> Model:
        """The best model so far."""
        if (model_id := getattr(self.refresh(), self._model_field)) is None:
            raise NotFound(f"{self.id} has no model. If it has not ended, call wait() first.")
        return Model.bind(self._connection, self._connection.get(route("models", model_id)))


class Job(Work, resources.Job):
    _collection = "jobs"
    _summary = ("dataset_name", "status", "score")
    _state = waiting.job_state
    _model_field = "model_id"

    def pause(self) -> Self:
        return self._update(self._connection.act(self._path, "pause"))

    def resume(self) -> Self:
        return self._update(self._connection.act(self._path, "resume"))

    def metrics(self, every: int = 1) -> list[EpochMetrics]:
        """The losses and the score of each epoch, or of one in `every`."""
        items = self._connection.items(f"{self._path}/metrics", every=every)
        return [EpochMetrics.model_validate(item) for item in items]


class Sweep(Work, sweep.Sweep):
    _collection = "sweeps"
    _summary = ("dataset_name", "status", "best_score")
    _state = waiting.sweep_state
    _model_field = "best_model_id"
