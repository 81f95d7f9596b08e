"""What a prediction request may hold."""

from typing import Any

from pydantic import Field

from epochal.specs.base import Spec
from epochal.specs.extras import Coverage, ReasonCount
from epochal.specs.queries import Query


class PredictionRows(Spec):
    inputs: list[list[Any] | dict[str, Any]] = Field(min_length=1)
    """Raw rows: each a list in column order, or an object by column name."""


class PredictionOptions(Query):
    verbatim: bool = False
    """In a CSV reply, leave text that a spreadsheet would run as a formula as it is."""
    digit: bool | None = None
    """Crop, centre and invert a picture as MNIST's were. The default for models of `mnist`."""
    coverage: Coverage = None
    explain: ReasonCount = None
