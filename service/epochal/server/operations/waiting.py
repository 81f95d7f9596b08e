"""Waiting for stored work to change, without starving the requests that don't wait."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from epochal.server.store.watch import Watch

State = TypeVar("State")

# Hundreds of waiters can wake at once. In single file, they leave the GIL to predictions too.
single_file = threading.Lock()


def wait_for(
    watch: Watch, row_id: str, seconds: float, read: Callable[[], tuple[State, bool]]
) -> State:
    """The state that `read` gives, as soon as it calls that final or `seconds` have passed."""
    deadline = time.monotonic() + seconds
    state, final = read()
    if not seconds or final:
        return state
    with watch.changes(row_id) as changed:
        while not final and (left := deadline - time.monotonic()) > 0:
            changed.wait(left)
            changed.clear()
            with single_file:
                state, final = read()
    return state
