"""`Client`: one server's datasets, jobs, sweeps, models, aliases, other work and workers."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from epochal.client import predicting, transfers
from epochal.client.connection import Connection, route
from epochal.client.handles import (
    Alias,
    AliasChange,
    Dataset,
    Evaluation,
    Handle,
    Job,
    Model,
    Predictions,
    Scoring,
    Sweep,
    SweepSummary,
    Worker,
)
from epochal.client.payloads import encode
from epochal.client.replies import Json, Record
from epochal.errors import NotFound
from epochal.frames import is_frame, target_name

if TYPE_CHECKING:
    from epochal.specs.resources import Status

DATASET_FIELDS = ("dataset", "validation_dataset", "test_dataset")


class Client:
    """Talks to the server at `url`, by default `EPOCHAL_URL`, with the key in `EPOCHAL_API_KEY`.

    A request that fails because the server is restarting or busy is retried for `retry_seconds`.
    One client may be shared between threads.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, retry_seconds: float = 60
    ) -> None:
        self._connection = Connection(url, api_key, retry_seconds)

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def check_ready(self) -> None:
        """Raise `Unavailable` unless the server is ready for work."""
        self._connection.get("/readyz")

    def upload(
        self,
        data: Any,
        /,
        y: Any = None,
        *,
        name: str | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> Dataset:
        """Upload a path, an open file, a data frame, an array with its targets, or named arrays.

        A path may be a folder of pictures, with one folder a class; `progress` turns its bar on
        or off. `options` override how a file is read: `types={"zip": "category"}`, or `size=96`.
        """
        return Dataset.bind(
            self._connection, transfers.upload(self._connection, data, y, name, options, progress)
        )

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
        created = self._connection.create(route("jobs"), body, idempotency_key)
        return Job.bind(self._connection, created)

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
        created = self._connection.create(route("sweeps"), body, idempotency_key)
        return Sweep.bind(self._connection, created)

    def predict(
        self,
        ref: Model | str,
        data: Any,
        *,
        coverage: float | None = None,
        explain: int | None = None,
        digit: bool | None = None,
        **read: Any,
    ) -> Predictions:
        """As `Model.predict`, but it follows an alias, and the predict-only key is enough."""
        if isinstance(ref, Model):
            return ref.predict(data, coverage=coverage, explain=explain, digit=digit, **read)
        extras = predicting.extras_of(coverage, explain)
        return Predictions.fetch(self._connection, ref, data, extras, digit, read)

    def score(
        self, ref: Model | str, data: Any, path: transfers.Destination, **options: Any
    ) -> list[str]:
        """Write predictions to a path or a seekable file, and return the warnings.

        `data` is a table, or pictures: a folder, an archive or a list of paths.
        They are Parquet if `path` ends in `.parquet`, and otherwise CSV. The options are `keep`,
        the columns to put beside them, `coverage`, `explain`, `verbatim`, `progress`, and those
        of `upload`.
        """
        ref = ref.id if isinstance(ref, Model) else ref
        return predicting.score(self._connection, ref, data, path, **options)

    def evaluate(self, ref: Model | str, data: Any, y: Any = None, /, **options: Any) -> Evaluation:
        """Score a model on a dataset, given as to `submit`, and look for drift in it.

        The options are `against`, another model to compare with; `wait=False`, to return at once;
        `progress`; `idempotency_key`; and those of `upload`.
        """
        return Evaluation.submit(self._connection, ref, data, y, **options)

    def dataset(self, ref: str) -> Dataset:
        return Dataset.fetch(self._connection, ref)

    def job(self, job_id: str) -> Job:
        return Job.fetch(self._connection, job_id)

    def model(self, ref: str) -> Model:
        """The model with this id, or the one that this alias names just now."""
        return Model.fetch(self._connection, ref)

    def sweep(self, sweep_id: str) -> Sweep:
        return Sweep.fetch(self._connection, sweep_id)

    def scoring(self, scoring_id: str) -> Scoring:
        return Scoring.fetch(self._connection, scoring_id)

    def evaluation(self, evaluation_id: str) -> Evaluation:
        return Evaluation.fetch(self._connection, evaluation_id)

    def alias(self, name: str) -> Alias:
        return Alias.bind(self._connection, self._connection.get(route("aliases", name)))

    def datasets(self, *, limit: int | None = None) -> list[Dataset]:
        return Dataset.fetch_all(self._connection, limit)

    def jobs(
        self,
        *,
        status: "Status | None" = None,
        name: str | None = None,
        tag: str | None = None,
        dataset: str | None = None,
        sweep_id: str | None = None,
        search: str | None = None,
        trials: bool | None = None,
        limit: int | None = None,
    ) -> list[Job]:
        """Newest first, as every list is."""
        wanted = {"status": status, "name": name, "tag": tag, "dataset": dataset}
        wanted |= {"sweep_id": sweep_id, "search": search}
        return Job.fetch_all(self._connection, limit, trials=trials, **wanted)

    def models(
        self,
        *,
        job_id: str | None = None,
        final: bool | None = True,
        name: str | None = None,
        tag: str | None = None,
        dataset: str | None = None,
        sweep_id: str | None = None,
        search: str | None = None,
        trials: bool | None = None,
        limit: int | None = None,
    ) -> list[Model]:
        """Each job's best model, and with `final=None` its superseded ones too.

        The other filters are those of `jobs`, and apply to each model's job.
        """
        wanted = {"job_id": job_id, "final": final, "search": search, "trials": trials}
        wanted |= {"name": name, "tag": tag, "dataset": dataset, "sweep_id": sweep_id}
        return Model.fetch_all(self._connection, limit, **wanted)

    def sweeps(self, *, limit: int | None = None) -> list[SweepSummary]:
        return SweepSummary.fetch_all(self._connection, limit)

    def scorings(
        self, *, status: "Status | None" = None, limit: int | None = None
    ) -> list[Scoring]:
        return Scoring.fetch_all(self._connection, limit, status=status)

    def evaluations(
        self, *, status: "Status | None" = None, limit: int | None = None
    ) -> list[Evaluation]:
        return Evaluation.fetch_all(self._connection, limit, status=status)

    def workers(self) -> list[Worker]:
        return [Worker.of(item) for item in self._connection.items(route("workers"))]

    def aliases(self) -> list[Alias]:
        return [
            Alias.bind(self._connection, item) for item in self._connection.items(route("aliases"))
        ]

    def alias_history(self, name: str) -> list[AliasChange]:
        items = self._connection.items(route("aliases", name, "history"))
        return [AliasChange.of(item) for item in items]

    def set_alias(self, name: str, model: Model | str, *, expect: str | None = None) -> Alias:
        """`expect` is the id that the alias must name now, or "none" if it must be new."""
        body = encode({"model_id": model.id if isinstance(model, Model) else model})
        reply = self._connection.send("PUT", route("aliases", name), body, query={"expect": expect})
        return Alias.bind(self._connection, reply.json())

    def roll_back_alias(self, name: str, *, expect: str | None = None) -> Alias:
        """Point an alias at the model it had before. Each call goes one step further back."""
        path, query = route("aliases", name, "rollback"), {"expect": expect}
        reply = self._connection.send("POST", path, query=query, repeatable=False)
        return Alias.bind(self._connection, reply.json())

    def delete_alias(self, name: str, *, expect: str | None = None) -> None:
        self._connection.delete(route("aliases", name), expect=expect)

    def to_upload(self, spec: Json) -> list[str]:
        """The fields of a job spec that hold data or a file's path, which `submit` would upload."""
        given = [f for f in DATASET_FIELDS if not isinstance(spec.get(f), Handle | None)]
        return [field for field in given if transfers.is_local(self._connection, spec[field])]

    def options_for(self, spec: Json, field: str) -> Json:
        """Pictures in this field of a job spec need the size of the dataset, or of `init_from`."""
        other = spec.get("init_from") or (field != "dataset" and spec.get("dataset"))
        if not other:
            return {}
        ref, shape = other.id if isinstance(other, Handle) else str(other), None
        with suppress(NotFound):  # The job's own refusal says more.
            known = (
                self.model(ref).raw["inputs"] if spec.get("init_from") else self.dataset(ref).raw
            )
            shape = known.get("shape")
        return transfers.size_option(spec[field], shape)

    def _job_spec(self, data: Any, fields: Json) -> Json:
        if not isinstance(data, Record) and hasattr(data, "model_dump"):
            data = data.model_dump(exclude_unset=True)
        given = data if isinstance(data, Mapping) else {} if data is None else {"dataset": data}
        spec = {**given, **fields}
        match spec.get("dataset"):
            case (x, y) if is_frame(x):
                spec.setdefault("target", target_name(y))
        for field in self.to_upload(spec):
            local = spec[field]
            if isinstance(local, tuple):
                spec[field] = self.upload(*local)
            else:
                spec[field] = self.upload(local, **self.options_for(spec, field))
        return {name: v.id if isinstance(v, Handle) else v for name, v in spec.items()}
