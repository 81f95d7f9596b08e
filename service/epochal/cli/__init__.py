"""The `epochal` command. Commands import what they need when called, so that all start quickly."""

from typing import Annotated

import typer

from epochal.cli import control, listing, predicting, server, training
from epochal.cli.output import say
from epochal.cli.remote import remote
from epochal.errors import EpochalError

COMMANDS = (
    server.serve,
    training.train,
    predicting.predict,
    training.sweep,
    training.watch,
    listing.jobs,
    listing.models,
    listing.datasets,
    listing.sweeps,
    training.upload,
    control.alias,
    control.export,
    control.cancel,
    control.pause,
    control.resume,
    control.delete,
    server.worker,
    server.backup,
)

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
for command in COMMANDS:
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"epochal {version('epochal')}")
        raise typer.Exit


@app.callback()
def options(
    url: Annotated[
        str | None,
        typer.Option(help="The server, in place of EPOCHAL_URL or http://127.0.0.1:8000."),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Train neural networks as a service, and serve them.

    Start with `epochal serve`, and then, in another terminal, `epochal train mnist`.
    """
    remote.url = url


def main() -> None:
    try:
        app(prog_name="epochal")
    except (EpochalError, OSError) as error:
        filename = getattr(error, "filename", None)
        reason = f"{filename}: {getattr(error, 'strerror', '')}." if filename else error
        say(f"Error: {reason}", err=True, fg="red")
        raise SystemExit(1) from None
