"""What commands print. Results go to standard output and all else to standard error.

`typer.echo` drops the styles when its stream is not a terminal.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import typer
from rich.cells import cell_len, set_cell_size

from epochal.client.text import duration, printable

STATUS_COLOURS = {
    "running": "cyan",
    "paused": "yellow",
    "succeeded": "green",
    "failed": "red",
}
LONGEST_CELL = 60
GAP = "  "


def say(text: object = "", *, err: bool = False, **style: Any) -> None:
    typer.echo(_styled(printable(text), **style), err=err)


def note(text: str) -> None:
    say(text, err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}", err=True, fg="yellow")


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], crop: bool = True) -> None:
    """Aligned columns, one line a row. In a terminal, `crop` cuts what would wrap."""
    is_terminal = sys.stdout.isatty()
    room = shutil.get_terminal_size().columns if is_terminal and crop else sys.maxsize
    columns = []
    for title, *values in zip(header, *rows, strict=True):
        cells = ["-" if value in (None, "") else printable(value) for value in (title, *values)]
        width = min(max(map(cell_len, cells)), LONGEST_CELL if is_terminal else room, room)
        if room < 4 or (is_terminal and crop and set(cells[1:]) == {"-"}):
            continue
        room -= width + len(GAP)
        colours = STATUS_COLOURS if title == "STATUS" else {}
        columns.append([_fitted(cell, width, colours.get(cell)) for cell in cells])
    first, *others = (GAP.join(cells).rstrip() for cells in zip(*columns, strict=True))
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


def _fitted(cell: str, width: int, colour: str | None) -> str:
    if cell_len(cell) > width:
        cell = f"{set_cell_size(cell, width - 1)}…"
    return _styled(cell, fg=colour) + " " * (width - cell_len(cell))


def _styled(text: str, **style: Any) -> str:
    is_plain = not any(style.values()) or os.environ.get("NO_COLOR")
    return text if is_plain else typer.style(text, **style)
