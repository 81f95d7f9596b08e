"""A view never waits for a client or for work. It says what it needs, and the front does that.

The exceptions are no errors, so they pass through Flask's handlers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from epochal.server.serving.predictor import Question
from epochal.server.store.watch import Watch

View = TypeVar("View", bound=Callable[..., Any])

STARTED = "epochal.started"
"""In the environ: when the request came, by `time.perf_counter`."""
WAITED = "epochal.waited"
"""In the environ: the view has had the wait that it asked for."""


class Pause(NamedTuple):
    """Until a row is gone, or `seconds` have passed, or the row has changed or ended.

    The body of a response may yield one in place of bytes.
    """

    watch: Watch
    row_id: str
    seconds: float
    until_ended: bool = False


class Deferral(BaseException):
    pass


@dataclass(eq=False)
class NeedsBody(Deferral):
    """Call the view again once the body has come, unless that passes this limit."""

    limit_name: str


@dataclass(eq=False)
class NeedsPause(Deferral):
    """Call the view again after this."""

    pause: Pause


@dataclass(eq=False)
class NeedsPrediction(Deferral):
    """Reply with the answer to this, which is asked of the request's body."""

    question: Question
    route: str


def alone(view: View) -> View:
    """Mark a view that takes much memory, so that its requests are served one at a time."""
    vars(view)["alone"] = True
    return view
