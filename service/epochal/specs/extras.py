"""What may be asked for beside a prediction: a coverage, and reasons."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

MOST_REASONS = 30

Coverage = Annotated[
    Annotated[float, Field(gt=0, lt=1)] | None,
    Field(description="Add intervals, or sets of labels, that hold the truth this often."),
]
ReasonCount = Annotated[
    Annotated[int, Field(ge=1, le=MOST_REASONS)] | None,
    Field(description="Add this many reasons to each row: the columns that moved it most."),
]


class Reason(TypedDict):
    """How far one of a row's values moved its prediction from that of usual training rows."""

    column: str
    value: int | float | str | None
    effect: float
