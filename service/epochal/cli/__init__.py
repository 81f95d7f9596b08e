"""The `epochal` command."""

import typer

from epochal.cli import server
from epochal.errors import EpochalError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for command in (server.serve, server.worker, server.backup):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="epochal")
    except EpochalError as error:
        raise SystemExit(f"Error: {error}") from None
