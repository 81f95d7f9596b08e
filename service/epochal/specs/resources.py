"""What the API answers with."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, RootModel, computed_field

from epochal.specs import reports
from epochal.specs.dataset import DatasetInfo
from epochal.specs.extras import Reason
from epochal.specs.reports import ClassFigures, FiguresJson, Label, ShapedAs, ValueFigures, Weighted

Status = Literal["queued", "running", "paused", "succeeded", "failed", "cancelled"]
ENDED: tuple[Status, ...] = ("succeeded", "failed", "cancelled")
StopCause = Literal["early_stopping", "max_seconds", "pruned"]
Item = TypeVar("Item")

_HEADLINES: tuple[Literal["accuracy", "log_loss", "rmse"], ...] = ("accuracy", "log_loss", "rmse")
_NEARLY_ALL = 0.8


class Resource(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Page(Resource, Generic[Item]):
    items: list[Item]
    next: str | None
    """Pass this as `cursor` for the next page."""


class Progress(Resource):
    epoch: int
    """Epochs completed and stored."""
    epochs: int
    fraction: float
    seconds: float
    """Training time so far."""
    seconds_left: float | None


class Promotion(Resource):
    alias: str
    promoted: bool
    reason: str
    holder_id: str | None
    """The model that held the alias when the job ended."""
    metric: str | None = None
    rows: int | None = None
    score: float | None = None
    holder_score: float | None = None
    """Both models' scores on the same `rows`, if they could be compared."""


class Job(Resource):
    id: str
    name: str | None
    status: Status
    spec: dict[str, Any]
    """The job spec with every default filled in."""
    dataset_name: str
    progress: Progress
    attempts: int
    model_id: str | None
    """The best model so far."""
    score: float | None
    """That model's score in `spec.metric`, on the rows that come first in `scores`."""
    scores: dict[Literal["validation", "training", "new_groups", "later_rows"], float]
    """`score` by the rows that gave it, then the score on new rows that are clearly worse."""
    promotion: Promotion | None
    """What became of `spec.alias`, once the job has succeeded."""
    stopped_by: StopCause | None
    """What ended it before all its training was done, other than a user or an error."""
    sweep_id: str | None
    warnings: list[str]
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class EpochMetrics(Resource):
    epoch: int
    train_loss: float
    val_loss: float | None
    val_score: float | None
    seconds: float


class Checkpoint(Resource):
    id: str
    epoch: int
    bytes: int
    created_at: datetime


class ModelMetrics(Resource):
    validation: (
        Annotated[dict[str, Any], ShapedAs((ClassFigures, ValueFigures, dict[str, float]))] | None
    )
    """Only `loss` and the job's metric until the job has succeeded."""
    test: FiguresJson | None
    """Null until the job has succeeded."""
    new_groups: FiguresJson | None = None
    """The figures of `test`, for entities never trained on. Null where they don't apply."""
    later_rows: FiguresJson | None = None
    """The figures of `test`, for the latest rows. Null where they don't apply."""
    worse: list[Literal["new_groups", "later_rows"]] = []
    """Those of the two that are clearly worse than `test`."""
    refit: bool = False
    """This model learned from all rows. The figures are those of one trained without some."""
    portfolio: list[Annotated[dict[str, Any], ShapedAs((Weighted,))]] = []
    """What became of each setting in the spec's `portfolio`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def headline(self) -> Literal["accuracy", "log_loss", "auc", "rmse"] | None:
        """The one figure to quote. Where nearly all rows have one class, accuracy says little."""
        figures = self.test or self.validation or {}
        if figures.get("auc") is not None:
            # Accuracy also hides much of what two classes lose on another kind of row.
            loses = self.worse and len(figures["per_class"]) == 2
            if loses or figures["baseline"]["accuracy"] >= _NEARLY_ALL:
                return "auc"
        return next((name for name in _HEADLINES if name in figures), None)


class StoredModel(Resource):
    id: str
    job_id: str
    job_name: str | None
    job_status: Status
    dataset_name: str
    target: str | None
    """For a table, the column that it predicts."""
    epoch: int
    task: Literal["classification", "regression"]
    classes: list[Label] | None
    class_names: list[str] | None = None
    """What each of the `classes` stands for, where a built-in dataset numbers them."""
    inputs: dict[str, Any]
    """The shape or the columns of a row."""
    weights_sha256: str
    bytes: int
    metrics: ModelMetrics
    aliases: list[str]
    created_at: datetime


class Insight(RootModel[Annotated[dict[str, Any], ShapedAs((reports.Insight,))]]):
    pass


class Extras(Resource):
    """What a model can add to a prediction."""

    coverage: list[float]
    """Those of 0.8, 0.9, 0.95 and 0.99 that it can give."""
    explain: bool
    positive_class: Label | None
    """Of two classes, the one whose chance the reasons and the `threshold` are about."""
    threshold: float | None


class Predictions(Resource):
    model_id: str
    predictions: list[Label | float]
    files: list[str] | None = None
    """For many pictures: the one that each prediction is for."""
    classes: list[Label] | None = None
    class_names: list[str] | None = None
    """As the model's."""
    probabilities: list[list[float]] | None = None
    lower: list[float] | None = None
    upper: list[float] | None = None
    """With `coverage`, for regression: the ends of each row's interval."""
    sets: list[list[Label]] | None = None
    """With `coverage`, for classification: each row's labels, the likeliest first."""
    reasons: list[list[Reason]] | None = None
    """With `explain`: each row's reasons, the largest first."""
    warnings: list[str]


class Alias(Resource):
    name: str
    model_id: str
    rollbacks: list[str]
    """The models that rollbacks would lead to, in turn. The list ends before a deleted one."""
    updated_at: datetime


class AliasChange(Resource):
    model_id: str
    cause: Literal["set", "job", "rollback"]
    created_at: datetime


class StoredDataset(DatasetInfo):
    id: str
    name: str
    sha256: str
    bytes: int
    left_out: dict[str, str] = Field(default_factory=dict)
    """The columns that jobs leave out, as `an id`, `constant` or `empty`. An id can be kept."""
    created_at: datetime


class Worker(Resource):
    id: str
    host: str
    pid: int
    slots: int
    jobs: list[str]
    """The jobs that it is running."""
    started_at: datetime
    seen_at: datetime


class Problem(Resource):
    """An error, as in RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    field: str | None = None
