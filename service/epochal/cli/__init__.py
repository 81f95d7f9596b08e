"""The commands that talk to a server, all through `Client`, which they import when called."""

from collections.abc import Callable
from typing import Annotated

import typer

from epochal.cli import evaluate, listing, manage, predict, train
from epochal.cli.messages import reworded, rewording_progress
from epochal.cli.output import say
from epochal.cli.remote import remote
from epochal.errors import EpochalError

COMMANDS = (
    train.train,
    predict.predict,
    evaluate.evaluate,
    train.sweep,
    train.watch,
    listing.jobs,
    listing.models,
    listing.datasets,
    listing.sweeps,
    listing.evaluations,
    train.upload,
    train.reread,
    manage.alias,
    manage.export,
    manage.cancel,
    manage.pause,
    manage.resume,
    manage.delete,
)


def build_app(*commands: Callable[..., None]) -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
    )
    for command in commands:
        app.command()(command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"epochal {version('epochal')}")
        raise typer.Exit


def _options(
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


def run(app: typer.Typer) -> None:
    try:
        with rewording_progress():
            app(prog_name="epochal")
    except (EpochalError, OSError) as error:
        filename = getattr(error, "filename", None)
        reason = f"{filename}: {getattr(error, 'strerror', '')}." if filename else str(error)
        say(f"Error: {reworded(reason)}", err=True, fg="red")
        raise SystemExit(1) from None
