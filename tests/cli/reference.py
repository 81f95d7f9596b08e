"""Writes the reference in docs/cli.md from the commands: `python -m tests.cli.reference`."""

import re
from pathlib import Path

import typer

from epochal.__main__ import app

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
MARK = "<!-- What follows is written by `python -m tests.cli.reference`. -->\n"


def describe(name, command, parent):
    context = typer.Context(command, parent, info_name=name)
    words = [re.sub("[{}]", "", piece) for piece in command.collect_usage_pieces(context)]
    usage = " ".join([context.command_path, *words]).replace(" [OPTIONS]", "")
    yield f"\n### `{usage}`\n\n{' '.join(command.help.split())}\n"
    if records := [
        record for param in command.params if (record := param.get_help_record(context))
    ]:
        yield "\n| Parameter | Meaning |\n|---|---|\n"
    for parameter, meaning in records:
        parameter = parameter if parameter[0] == "-" else parameter.split()[0].strip("{}")
        cells = (f"`{parameter}`", " ".join(meaning.split()))
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from describe(child_name, child, context)


def current_page():
    guide = PAGE.read_text().partition(MARK)[0]
    return guide + MARK + "".join(describe("epochal", typer.main.get_command(app), None))


if __name__ == "__main__":
    PAGE.write_text(current_page())
