"""What commands print. Results go to standard output and all else to standard error.

`typer.echo` drops the styles when its stream is not a terminal.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import typer
from rich.cells import cell_len, set_cell_size

from epochal.cli.messages import reworded
from epochal.client.descriptions import Blocks, Json, Table
from epochal.client.formatting import printable

STATUS_COLOURS = {
    "running": "cyan",
    "paused": "yellow",
    "succeeded": "green",
    "failed": "red",
}
NARROWEST_CELL, LONGEST_CELL = 4, 60
GAP = "  "


def say(text: object = "", *, err: bool = False, **style: Any) -> None:
    typer.echo(_styled(printable(text), **style), err=err)


def note(text: str) -> None:
    say(text, err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {reworded(warning)}", err=True, fg="yellow")


def show(blocks: Blocks, warnings: Iterable[str] = ()) -> None:
    for block in blocks:
        if isinstance(block, Table):
            say()
            show_table(*block)
        elif isinstance(block, dict):
            show_fields(block)
        else:
            say(block)
    warn(warnings)


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def show_one(raw: Json, describe: Callable[[Json], Blocks], as_json: bool) -> None:
    show_json(raw) if as_json else show(describe(raw), raw["warnings"])


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], crop: bool = True) -> None:
    """Aligned columns, one line a row. In a terminal, `crop` cuts what would wrap."""
    columns = [
        ["-" if value in (None, "") else printable(value) for value in column]
        for column in zip(header, *rows, strict=True)
    ]
    if sys.stdout.isatty():
        _draw([cells for cells in columns if not crop or set(cells[1:]) != {"-"}], crop)
    else:  # Scripts get every cell whole, and need not wait for Rich to load and lay them out.
        padded = map(_padded, columns)
        typer.echo("\n".join(GAP.join(row).rstrip() for row in zip(*padded, strict=True)))


def show_fields(fields: dict[str, object]) -> None:
    shown = {name: value for name, value in fields.items() if value not in (None, "")}
    for name, value in zip(_padded(list(shown)), shown.values(), strict=True):
        typer.echo(f"{_styled(name, bold=True)}{GAP}{printable(value)}")


def _padded(cells: list[str]) -> list[str]:
    width = max(map(cell_len, cells))
    return [set_cell_size(cell, width) for cell in cells]


def _draw(columns: list[list[str]], crop: bool) -> None:
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    is_plain = bool(os.environ.get("NO_COLOR"))
    console = Console(color_system=None if is_plain else "auto")
    table, room = Grid(box=None, pad_edge=False), console.width if crop else sys.maxsize
    # Left to itself, Rich would narrow every column, ids too. So the last ones give way instead.
    for title, *cells in columns:
        if room >= NARROWEST_CELL:
            width = min(max(map(cell_len, (title, *cells))), LONGEST_CELL, room)
            table.add_column(Text(title), no_wrap=True, width=width)
            room -= width + len(GAP)
    styles = [STATUS_COLOURS if title == "STATUS" else {} for title, *_ in columns]
    for row in list(zip(*columns[: len(table.columns)], strict=True))[1:]:
        table.add_row(*(Text(c, s.get(c, "")) for c, s in zip(row, styles, strict=False)))
    console.width = console.width if crop else 10**6
    console.print(table)


def _styled(text: str, **style: Any) -> str:
    is_plain = not any(style.values()) or os.environ.get("NO_COLOR")
    return text if is_plain else typer.style(text, **style)
