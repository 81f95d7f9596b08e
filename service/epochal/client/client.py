"""`Client`: one server's datasets, jobs, sweeps, models and aliases."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from pydantic import BaseModel

from epochal.client import files, predicting
from epochal.client.connection import Connection, Json, route
from epochal.client.frames import is_frame, target_name
from epochal.client.handles import Dataset, Handle, Job, Model, Sweep
from epochal.client.rows import encode
from epochal.specs.resources import Alias, AliasChange, Predictions, Status
from epochal.specs.sweep import SweepSummary

__all__ = ["Client", "Dataset", "Job", "Model", "Sweep"]

DATASET_FIELDS = ("dataset", "validation_dataset", "test_dataset")


class Client:
    """Talks to the server at `url`, by default `EPOCHAL_URL`, with the key in `EPOCHAL_API_KEY`.

    A request that fails because the server is restarting or busy is retried for `retry_seconds`.
    One client may be shared between threads.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, retry_seconds: float = 60
    ) -> None:
        self.connection = Connection(url, api_key, retry_seconds)

    def __repr__(self) -> str:
        return f"Client({self.connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def upload(
        self, data: Any, /, y: Any = None, *, name: str | None = None, **options: Any
    ) -> Dataset:
        """Upload a path, an open file, a data frame, an array with its targets, or named arrays.

        `options` override how a file is read, such as `types={"zip": "category"}`.
        """
        return Dataset.bind(self.connection, files.upload(self.connection, data, y, name, options))

    def submit(
        self,
        data: Any = None,
        y: Any = None,
        /,
        *,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Job:
        """Start a job. `data` is a whole spec or its dataset, and `fields` are the spec's.

        A dataset is a name or an id, a `Dataset`, a path, a data frame, or inputs and their `y`.
        """
        body = encode(self._job_spec(data if y is None else (data, y), fields))
        created = self.connection.create(route("jobs"), body, idempotency_key)
        return Job.bind(self.connection, created)

    def train(
        self,
        data: Any = None,
        y: Any = None,
        /,
        *,
        progress: bool | Callable[[Job], object] | None = None,
        **fields: Any,
    ) -> Model:
        """`submit`, wait for success, and return the model."""
        return self.submit(data, y, **fields).wait(progress=progress).model()

    def submit_sweep(
        self, /, base: Any, *, idempotency_key: str | None = None, **fields: Any
    ) -> Sweep:
        """Start a sweep from a job spec or a dataset. `fields` are `space`, `trials` and so on."""
        body = encode({"base": self._job_spec(base, {}), **fields})
        created = self.connection.create(route("sweeps"), body, idempotency_key)
        return Sweep.bind(self.connection, created)

    def predict(
        self, ref: Model | str, data: Any, *, digit: bool | None = None, **read: Any
    ) -> Predictions:
        """As `Model.predict`, but it follows an alias, and the predict-only key is enough."""
        if isinstance(ref, Model):
            return ref.predict(data, digit=digit, **read)
        fields = predicting.predict(self.connection, ref, data, digit, read)
        return Predictions.model_construct(**fields)

    def dataset(self, ref: str) -> Dataset:
        return Dataset.bind(self.connection, self.connection.get(route("datasets", ref)))

    def job(self, job_id: str) -> Job:
        return Job.bind(self.connection, self.connection.get(route("jobs", job_id)))

    def model(self, ref: str) -> Model:
        """The model with this id, or the one that this alias names just now."""
        return Model.bind(self.connection, self.connection.get(route("models", ref)))

    def sweep(self, sweep_id: str) -> Sweep:
        return Sweep.bind(self.connection, self.connection.get(route("sweeps", sweep_id)))

    def datasets(self, *, limit: int | None = None) -> list[Dataset]:
        items = self.connection.items(route("datasets"), limit)
        return [Dataset.bind(self.connection, item) for item in items]

    def jobs(
        self,
        *,
        status: Status | None = None,
        name: str | None = None,
        tag: str | None = None,
        dataset: str | None = None,
        sweep_id: str | None = None,
        limit: int | None = None,
    ) -> list[Job]:
        """Newest first, as every list is."""
        wanted = {"status": status, "name": name, "tag": tag, "dataset": dataset}
        items = self.connection.items(route("jobs"), limit, sweep_id=sweep_id, **wanted)
        return [Job.bind(self.connection, item) for item in items]

    def models(
        self, *, job_id: str | None = None, final: bool | None = True, limit: int | None = None
    ) -> list[Model]:
        """Each job's best model, and with `final=None` its superseded ones too."""
        items = self.connection.items(route("models"), limit, job_id=job_id, final=final)
        return [Model.bind(self.connection, item) for item in items]

    def sweeps(self, *, limit: int | None = None) -> list[SweepSummary]:
        return [SweepSummary(**item) for item in self.connection.items(route("sweeps"), limit)]

    def aliases(self) -> list[Alias]:
        return [Alias(**item) for item in self.connection.items(route("aliases"))]

    def alias_history(self, name: str) -> list[AliasChange]:
        items = self.connection.items(route("aliases", name, "history"))
        return [AliasChange(**item) for item in items]

    def set_alias(self, name: str, model: Model | str) -> Alias:
        body = encode({"model_id": model.id if isinstance(model, Model) else model})
        return Alias(**self.connection.send("PUT", route("aliases", name), body).json())

    def roll_back_alias(self, name: str) -> Alias:
        """Point an alias at the model it had before. Each call goes one step further back."""
        path = route("aliases", name, "rollback")
        return Alias(**self.connection.send("POST", path, repeatable=False).json())

    def delete_alias(self, name: str) -> None:
        self.connection.delete(route("aliases", name))

    def _job_spec(self, data: Any, fields: Json) -> Json:
        if isinstance(data, BaseModel) and not isinstance(data, Handle):
            data = data.model_dump(exclude_unset=True)
        given = data if isinstance(data, Mapping) else {} if data is None else {"dataset": data}
        spec = {**given, **fields}
        match spec.get("dataset"):
            case (x, y) if is_frame(x):
                spec.setdefault("target", target_name(y))
        for field, value in spec.items():
            if isinstance(value, Handle):
                spec[field] = value.id
            elif field in DATASET_FIELDS and value is not None:
                spec[field] = self._dataset_ref(value)
        return spec

    def _dataset_ref(self, data: Any) -> str:
        if isinstance(data, str) and not files.names_a_file(self.connection, data):
            return data
        return (self.upload(*data) if isinstance(data, tuple) else self.upload(data)).id
