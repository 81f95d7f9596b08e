"""Waiting for work to end."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack

from epochal.client.connection import Connection
from epochal.client.display import State, display, is_watched
from epochal.client.errors import Unsuccessful
from epochal.client.formatting import duration, score, scores, status
from epochal.client.replies import Json

ENDED = ("succeeded", "failed", "cancelled")  # Importing it would build the schemas.
WATCHED_POLL_SECONDS = 0.25
QUIET_POLL_SECONDS = 30


def wait(
    connection: Connection,
    path: str,
    describe: Callable[[Json], State],
    *,
    show: bool | None,
    timeout: float | None = None,
    on_reply: Callable[[Json], object] | None = None,
) -> Json:
    """The ended work. Each poll stands alone, so a restart of the server loses nothing."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    show = is_watched() if show is None else show
    poll_seconds = WATCHED_POLL_SECONDS if show or on_reply else QUIET_POLL_SECONDS
    with ExitStack() as stack:
        draw = stack.enter_context(display()) if show else None
        while True:
            left = max(0, deadline - time.monotonic())
            work = connection.get(path, wait=min(poll_seconds, left))
            if draw:
                draw(describe(work))
            if on_reply:
                on_reply(work)
            if work["status"] in ENDED:
                return work
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{work['id']} is still {work['status']}, and goes on.")


def check_success(work: Json) -> None:
    if work["status"] == "failed":
        raise Unsuccessful(f"{work['id']} failed: {work['error']}")
    if work["status"] == "cancelled":
        raise Unsuccessful(f"{work['id']} was {status(work)}.")


def job_state(job: Json) -> State:
    done = job["progress"]
    parts = [
        f"epoch {done['epoch']:,}/{done['epochs']:,}",
        scores(job["scores"], job["spec"]["metric"]),
        _time_left(done),
    ]
    return State(status(job), done["fraction"], _join(parts), job["warnings"])


def sweep_state(sweep: Json) -> State:
    done = sweep["progress"]
    parts = [
        f"trial {done['ended']:,}/{done['trials']:,}",
        f"{done['pruned']:,} pruned" if done["pruned"] else "",
        f"{done['failed']:,} failed" if done["failed"] else "",
        score(sweep["best_score"], sweep["metric"]),
    ]
    return State(sweep["status"], done["ended"] / done["trials"], _join(parts), sweep["warnings"])


def plain_state(work: Json) -> State:
    done = work["progress"]
    return State(work["status"], done["fraction"], _time_left(done), [])


def _time_left(done: Json) -> str:
    left = done.get("seconds_left")
    return "" if left is None else f"{duration(left)} left"


def _join(parts: list[str]) -> str:
    return "  ".join(filter(None, parts))
