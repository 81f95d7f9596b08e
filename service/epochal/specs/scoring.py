"""Scoring runs: a model's predictions for a whole dataset."""

from datetime import datetime
from typing import Literal

from epochal.specs.base import Name, Spec
from epochal.specs.extras import Coverage, ReasonCount
from epochal.specs.resources import Resource, Status


class ScoringSpec(Spec):
    model: Name
    """A model id or an alias. The run stays with the model that this means at submission."""
    dataset: Name
    """The id or name of the dataset to predict."""
    keep: list[Name] | None = None
    """The dataset's columns to put before the predictions, such as an id. The default is all."""
    format: Literal["csv", "parquet"] = "csv"
    verbatim: bool = False
    """In CSV, leave text that a spreadsheet would run as a formula as it is."""
    coverage: Coverage = None
    explain: ReasonCount = None


class ScoringProgress(Resource):
    rows: int
    """Rows predicted and stored."""
    fraction: float
    seconds: float
    seconds_left: float | None


class Scoring(Resource):
    id: str
    status: Status
    spec: ScoringSpec
    """The request, with ids for names and every default filled in."""
    dataset_name: str
    progress: ScoringProgress
    attempts: int
    warnings: list[str]
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
