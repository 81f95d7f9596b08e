"""The job spec. A posted spec is partial; `learning.planning` fills in the rest."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from epochal.specs.base import AliasName, Name, Spec
from epochal.specs.dataset import Roles
from epochal.specs.sections import (
    MOST_FOLDS,
    MOST_SETTINGS,
    Fraction,
    ModelSpec,
    Setting,
    TrainingSpec,
)
from epochal.specs.thresholds import Goal, Threshold

Task = Literal["classification", "regression"]
Metric = Literal["accuracy", "log_loss", "rmse"]
Fields = dict[str, Any]
"""Some fields of a spec, as JSON."""
ClassWeight = Annotated[float, Field(ge=1e-6, le=1e6)]


def is_better(metric: Metric, score: float, other: float) -> bool:
    return score > other if metric == "accuracy" else score < other


class JobSpec(Spec):
    dataset: Name
    """A built-in dataset, or the id or name of an uploaded one."""
    preset: Literal["online-relu", "full-batch-sigmoid", "accurate"] | None = None
    """A set of defaults. Fields given beside it override it one by one."""
    target: Name | None = None
    """For tables: the column to predict."""
    ignore: list[Name] = Field(default_factory=list)
    """For tables: columns to leave out."""
    keep: list[Name] = Field(default_factory=list)
    """For tables: columns to use although they look like ids."""
    task: Task | None = None
    """Told from the target if not given."""
    class_weights: Literal["balanced"] | dict[Name, ClassWeight] | None = None
    """How much each class's rows count in training, by label. Labels left out count 1."""
    positive_class: bool | int | float | Name | None = None
    """For two classes: the one that matters. The rarer by default."""
    threshold: Threshold | None = None
    """The probability from which `positive_class` is the answer, or a goal to choose it by."""
    model: ModelSpec = ModelSpec()
    training: TrainingSpec = TrainingSpec()
    folds: int = Field(0, ge=0, le=MOST_FOLDS)
    """The number of folds that a table's networks are bagged over; 0 for one validation split."""
    portfolio: list[Setting] = Field(default_factory=list, max_length=MOST_SETTINGS)
    """Settings to train and weight, each as its changes to `model` and `training`."""
    metric: Metric = "accuracy"
    """What chooses the best epoch; reported as `val_score`."""
    validation: Fraction = 0.05
    """Share of the non-test rows held out to choose the best epoch."""
    test: Fraction = 0
    """For uploaded datasets: share held out for the final report."""
    time_column: Name | None = None
    """For tables: hold out the latest rows by this date or number, instead of random ones."""
    refit: bool | None = None
    """After scoring, train the served model on all rows. Defaults to true with `time_column`."""
    group_column: Name | None = None
    """For tables: rows that share its value stay on one side of the split. It is not an input."""
    validation_dataset: Name | None = None
    """Another uploaded dataset whose rows are the validation rows."""
    test_dataset: Name | None = None
    """Another uploaded dataset whose rows are the test rows."""
    samples_per_class: PositiveInt | None = None
    """Train on this many rows of each class, drawn after validation rows are set aside."""
    init_from: Name | None = None
    """A model to continue from."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the initial weights, the order of rows and dropout."""
    split_seed: int | None = Field(None, ge=0, lt=2**32)
    """Seeds the choice of held-out rows. Defaults to that of `alias`'s holder, else `seed`."""

    name: Name | None = None
    tags: list[Name] = Field(default_factory=list, max_length=50)
    priority: int = Field(0, ge=-1000, le=1000)
    """Queued jobs start in order of priority, highest first, then of age."""
    max_seconds: float | None = Field(None, gt=0)
    """End the job, with its best model so far, after this much training time."""
    alias: AliasName | None = None
    """Take this alias on success, if the model beats its holder on rows new to both."""

    @property
    def roles(self) -> Roles:
        return Roles(self.target, self.time_column, self.group_column, self.ignore, self.keep)

    @property
    def goal(self) -> Goal | None:
        """What the threshold is chosen by, unless it is given or there is none."""
        return None if isinstance(self.threshold, float) else self.threshold

    @property
    def settings(self) -> list["JobSpec"]:
        """The spec of each setting alone. Without a portfolio, this is the only one."""

        def changed(own: Spec, changes: Spec) -> Spec:
            return own.model_copy(update={n: getattr(changes, n) for n in changes.model_fields_set})

        return [
            self.model_copy(
                update={
                    "model": changed(self.model, setting.model),
                    "training": changed(self.training, setting.training),
                    "portfolio": [],
                    "seed": (self.seed + place * 0x9E3779B9) % 2**32,
                }
            )
            for place, setting in enumerate(self.portfolio or [Setting()])
        ]

    @property
    def members(self) -> int:
        """How many networks a setting has."""
        return self.model.ensemble * (self.folds or 1)

    @property
    def named_classes(self) -> dict[str, list[bool | int | float | str]]:
        """The labels that each field names, which only the dataset's rows can confirm."""
        named: dict[str, list[bool | int | float | str]] = {}
        if isinstance(self.class_weights, dict):
            named["class_weights"] = [*self.class_weights]
        if self.positive_class is not None:
            named["positive_class"] = [self.positive_class]
        return named

    @property
    def held_out(self) -> dict[str, str]:
        """The other datasets that give rows, by the field that names each."""
        named = {"validation_dataset": self.validation_dataset, "test_dataset": self.test_dataset}
        return {field: name for field, name in named.items() if name}
