"""The sweep spec, and what the API answers about a sweep."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import Discriminator, Field, PositiveInt, Tag, model_validator

from epochal.specs.base import Name, Spec
from epochal.specs.job import JobSpec, Metric
from epochal.specs.resources import Resource, Status

Params = dict[str, Any]
"""A value for each field of a space, by its dotted path."""
TrialStatus = Literal[Status, "pruned"]
SweepStatus = Literal["running", "succeeded", "failed", "cancelled"]
Number = Annotated[int | float, Field(ge=-1e15, le=1e15)]


class Range(Spec):
    """Numbers from `low` to `high`, both included. They are whole if the field's are."""

    low: Number
    high: Number
    log: bool = False
    """Draw evenly over orders of magnitude."""
    step: Number | None = None
    """Draw only `low` plus multiples of this."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be under high")
        if self.log and self.low <= 0:
            raise ValueError("with log, low must be above 0")
        if self.step is not None:
            if self.log:
                raise ValueError("give step or log, not both")
            if not 1e-12 <= self.step / (self.high - self.low) <= 1 + 1e-9:
                raise ValueError("step must be above 0, and fit between low and high")
        return self

    @property
    def steps(self) -> int:
        return int((self.high - self.low) / (self.step or 1) + 1e-9)

    def after(self, steps: int) -> float:
        """The value this many steps above `low`."""
        return self.rounded(self.low + steps * (self.step or 1), 12)

    def rounded(self, value: float, digits: int) -> float:
        if isinstance(value, int):
            return value
        return min(max(float(f"{value:.{digits}g}"), self.low), self.high)


class Choices(Spec):
    choices: list[Any] = Field(min_length=1, max_length=1000)

    @model_validator(mode="after")
    def _check(self) -> Self:
        try:
            orjson.dumps(self.choices)
        except TypeError:
            raise ValueError("a number among the choices is too large to store") from None
        return self


def _kind(given: Any) -> str | None:
    if isinstance(given, dict):
        return "Choices" if "choices" in given else "Range"
    return type(given).__name__ if isinstance(given, Range | Choices) else None


Dimension = Annotated[
    Annotated[Range, Tag("Range")] | Annotated[Choices, Tag("Choices")],
    Discriminator(
        _kind,
        custom_error_type="dimension",
        custom_error_message='give {"choices": [...]} or {"low": ..., "high": ...}',
    ),
]
Space = dict[Name, Dimension]


class SweepSpec(Spec):
    base: JobSpec
    """What every trial starts from."""
    space: Annotated[Space, Field(min_length=1, max_length=50)] | None = None
    """What to vary, by path, such as `training.learning_rate`. The default suits the dataset."""
    trials: PositiveInt | None = None
    """How many to run: 20, or the whole of a grid."""
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    prune: bool = True
    """Stop weak trials early."""
    parallel: int | None = Field(None, ge=1, le=10**6)
    """The most trials at a time. There are never more than there are live slots."""
    max_seconds: float | None = Field(None, gt=0)
    """End the sweep, with its best model so far, this long after its first trial starts."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the sampler."""
    name: Name | None = None


class Trial(Resource):
    number: int
    """From 1, in the order of creation."""
    job_id: str | None
    """Null if the sampled spec was refused, or the job has been deleted."""
    status: TrialStatus
    params: Params
    score: float | None
    """Its best score so far, out of fold or on the validation rows."""
    rungs: list[float]
    """Its scores at the points where weak trials are pruned."""
    model_id: str | None
    error: str | None


class SweepProgress(Resource):
    trials: int
    """Trials asked for."""
    ended: int
    pruned: int
    failed: int


class SweepSummary(Resource):
    id: str
    name: str | None
    status: SweepStatus
    spec: dict[str, Any]
    """The sweep spec with its defaults filled in."""
    dataset_name: str
    metric: Metric
    progress: SweepProgress
    best_job_id: str | None
    best_model_id: str | None
    best_score: float | None
    """The winner's validation score, which its being the best of many flatters."""
    test_score: float | None
    """The winner's score on the test rows, which took no part in choosing it."""
    warnings: list[str]
    error: str | None
    created_at: datetime
    finished_at: datetime | None


class Sweep(SweepSummary):
    trials: list[Trial]
    """The leaderboard: trials that succeeded, best first, and then the others."""
