"""What commands print. Results go to standard output and all else to standard error.

`typer.echo` drops the styles when its stream is not a terminal.
"""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import typer
from rich.cells import cell_len

from epochal.client.text import duration, printable

STATUS_COLOURS = {
    "running": "cyan",
    "paused": "yellow",
    "succeeded": "green",
    "failed": "red",
}
LONGEST_CELL = 60


def say(text: object = "", *, err: bool = False, **style: Any) -> None:
    typer.echo(_styled(printable(text), **style), err=err)


def note(text: str) -> None:
    say(text, err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}", err=True, fg="yellow")


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one line a row. Only a terminal's cells are shortened."""
    is_terminal = sys.stdout.isatty()
    lines = [[_cell(value, is_terminal) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, width: int, title: str) -> str:
        colour = STATUS_COLOURS.get(cell) if title == "STATUS" else None
        return _styled(cell, fg=colour) + " " * (width - cell_len(cell))

    first, *others = ("  ".join(map(padded, line, widths, header)).rstrip() for line in lines)
    typer.echo("\n".join([_styled(first, bold=True), *others]))


def show_fields(fields: dict[str, object]) -> None:
    shown = {name: value for name, value in fields.items() if value not in (None, "")}
    width = max(map(len, shown))
    for name, value in shown.items():
        typer.echo(f"{_styled(name.ljust(width), bold=True)}  {printable(value)}")


def ago(time: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()
    return "just now" if seconds < 10 else f"{duration(seconds)} ago"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _cell(value: object, shorten: bool) -> str:
    text = "-" if value in (None, "") else printable(value)
    return f"{text[: LONGEST_CELL - 1]}…" if shorten and len(text) > LONGEST_CELL else text


def _styled(text: str, **style: Any) -> str:
    is_plain = not any(style.values()) or os.environ.get("NO_COLOR")
    return text if is_plain else typer.style(text, **style)
