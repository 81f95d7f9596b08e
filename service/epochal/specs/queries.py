"""Query strings and the small request bodies."""

from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from epochal.specs.base import CURSOR, Name, Spec
from epochal.specs.resources import Status


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    @cache  # The request validator asks for the schema on every request.
    def model_json_schema(cls, **options: Any) -> dict[str, Any]:  # type: ignore[override]
        return super().model_json_schema(**options)


class Paging(Query):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=CURSOR)
    """The `next` of the previous page."""


class StatusFilter(Paging):
    status: Status | None = None


class JobSearch(Paging):
    """What picks jobs, and models by their jobs."""

    search: Name | None = None
    """Words that must each be a job's id, or part of its name, dataset or tags, in any case."""
    name: Name | None = None
    tag: Name | None = None
    dataset: Name | None = None
    """An id or a name."""
    sweep_id: Name | None = None
    trials: bool | None = None
    """False leaves out sweeps' trials, and true keeps only them."""


class JobFilter(JobSearch, StatusFilter):
    pass


class RunFilter(StatusFilter):
    model: Name | None = None
    """The id of the model that was asked for."""


class ModelFilter(JobSearch):
    job_id: Name | None = None
    final: bool | None = None
    """True keeps only each job's current best model."""


class MetricsQuery(Paging):
    every: int = Field(1, ge=1, le=10**9)
    """Keep one epoch in this many, and the latest: for plotting long runs."""


class Wait(Query):
    wait: float = Field(0, ge=0, le=3600)
    """Hold the reply until the work ends, for at most this many seconds."""


class Expectation(Query):
    expect: Name | None = None
    """Change nothing, and answer 409, unless the alias names this model id. `none`: it is new."""


class Rollback(Expectation):
    to: Name | None = None
    """Change nothing, and answer 409, unless the rollback leads to this model id."""


class AliasTarget(Spec):
    model_id: Name


class SignIn(Spec):
    key: str
