"""Progress on standard error: a live bar in a terminal or a notebook, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from epochal.client.formatting import printable

if TYPE_CHECKING:
    from rich.console import Console

# An idle slot starts work at once, so a longer wait deserves a reason.
QUEUED_SECONDS = 3
WHY_QUEUED = (
    "Waiting for a free slot. After its very first start, a server compiles its kernels "
    "for up to half a minute."
)
LINE_SECONDS = 5

rewording = ContextVar[Callable[[str], str]]("rewording", default=str)
"""Puts a warning into the words of the interface that shows it."""


class State(NamedTuple):
    status: str
    fraction: float
    detail: str
    warnings: list[str]


Show = Callable[[State], None]


def is_watched() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


@contextmanager
def activity(text: str) -> Iterator[None]:
    """A spinner, for work that reports no progress."""
    if not is_watched():
        yield
        return
    from rich.text import Text

    with _console().status(Text(printable(text))):
        yield


@cache
def _console() -> "Console":
    """Only one, so that a bar can appear below a spinner."""
    from rich.console import Console

    return Console(stderr=True, markup=False, emoji=False, highlight=False)


@contextmanager
def display() -> Iterator[Show]:
    """Shows each state, and each warning once."""
    started, said = time.monotonic(), set()
    with _bar() if is_watched() else _lines() as (draw, say):

        def show(state: State) -> None:
            notes = [f"Warning: {printable(rewording.get()(it))}" for it in state.warnings]
            waits = state.status == "queued" and time.monotonic() > started + QUEUED_SECONDS
            for note in notes or [WHY_QUEUED] * waits:
                if note not in said:
                    said.add(note)
                    say(note)
            draw(state)

        yield show


@contextmanager
def _bar() -> Iterator[tuple[Show, Callable[[str], None]]]:
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn

    console = _console()
    with Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(24),
        TaskProgressColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=1, detail="")

        def draw(state: State) -> None:
            is_news = state.status != bar.tasks[0].description
            bar.update(
                task,
                completed=state.fraction,
                refresh=is_news,
                description=state.status,
                detail=state.detail,
            )

        yield draw, lambda note: console.print(note, style="yellow")


@contextmanager
def _lines() -> Iterator[tuple[Show, Callable[[str], None]]]:
    """A line at each change of status, and every few seconds while there is news."""
    shown, shown_at = State("", 0, "", []), 0.0

    def say(line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def draw(state: State) -> None:
        nonlocal shown, shown_at
        is_due = state != shown and time.monotonic() > shown_at + LINE_SECONDS
        if is_due or state.status != shown.status:
            shown, shown_at = state, time.monotonic()
            say(f"{state.status}  {state.detail}".strip())

    yield draw, say
