"""Evaluations: how a model does on a dataset, and how that differs from its training rows."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from epochal.specs.base import Name, Spec
from epochal.specs.reports import Difference, FiguresJson, ShapedAs
from epochal.specs.resources import Resource, Status


class EvaluationSpec(Spec):
    model: Name
    """A model id or an alias. The evaluation stays with the model that this means at submission."""
    dataset: Name
    """The id or name of a dataset. Without the model's target, only drift is reported."""
    against: Name | None = None
    """Another model, to score on the very same rows."""


class RowCounts(Resource):
    """`total` is the sum of the others."""

    total: int
    scored: int
    learned: int
    """Left out, because either model learned from them."""
    unlabelled: int
    """Left out, because they have no target."""
    unknown_class: int
    """Left out, because neither model has their class."""


class Comparison(Resource):
    model_id: str
    metrics: FiguresJson | None
    difference: Annotated[dict[str, Any], ShapedAs((dict[str, Difference],))] | None
    """By figure: the `value` for the evaluated model less this one's, and its 95% `interval`."""
    better: str | None
    """The id of the model that is better in `metric`, if the interval shows one to be."""
    metric: str
    """The one that the evaluated model was trained for."""


class Overview(Resource):
    """A column in one set of rows."""

    missing: float
    """As a share of the rows."""
    quartiles: list[float] | list[str] | None = None
    """Of dates, or of the numbers other than 0."""
    commonest: str | None = None


class Drift(Resource):
    column: str
    drifted: bool
    """It has changed by more than chance explains, and by enough to matter."""
    reason: str | None
    """What has changed, in words."""
    shift: float
    """From 0 to 1: the largest change in the share of any kind of value that was compared."""
    training: Overview
    dataset: Overview


class EvaluationProgress(Resource):
    fraction: float
    seconds: float


class Evaluation(Resource):
    id: str
    status: Status
    spec: EvaluationSpec
    """The request, with ids for names."""
    dataset_name: str
    rows: RowCounts | None = None
    metrics: FiguresJson | None = None
    """As a model's `metrics.test`. Null if no row can be scored."""
    against: Comparison | None = None
    drift: list[Drift] = Field(default_factory=list)
    """Drifted columns first."""
    progress: EvaluationProgress
    attempts: int
    warnings: list[str]
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
