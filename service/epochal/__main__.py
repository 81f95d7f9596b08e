"""The `epochal` program: the commands of `cli`, and the three that run beside the database.

Those import the server only when called, so that all the others start quickly.
"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from epochal import cli

Slots = Annotated[
    int | None,
    Option(
        min=0,
        max=1024,
        metavar="N",
        help="Training slots.",
        show_default="one for each core, within a container's CPU and memory limits",
    ),
]


def serve(
    host: Annotated[str, Option(help="Any but loopback needs EPOCHAL_API_KEY.")] = "127.0.0.1",
    port: Annotated[
        int, Option(min=1, max=65535, metavar="N", help="The port to listen on.")
    ] = 8000,
    workers: Slots = None,
    web_workers: Annotated[int, Option(min=1, max=1024, metavar="N", help="API processes.")] = 1,
    demo: Annotated[bool, Option("--demo", help="Once up, train and try an XOR model.")] = False,
) -> None:
    """Run the API, the dashboard and training slots."""
    from epochal.server.processes.supervisor import Web, supervise

    def run_demo() -> None:
        from epochal.cli.demo import show_demo
        from epochal.settings import load_settings

        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = f"http://[{reachable}]:{port}" if ":" in host else f"http://{reachable}:{port}"
        show_demo(url, has_key=bool(load_settings().api_key))

    supervise(workers, Web(host, port, web_workers), run_demo if demo else None)


def worker(
    workers: Slots = None,
    check: Annotated[bool, Option("--check", help="Only check for a live worker here.")] = False,
) -> None:
    """Run training slots alone.

    Any machine that reaches the database and the broker will do.
    """
    from epochal.server.processes.supervisor import check_worker, supervise

    if check:
        check_worker()
    else:
        supervise(workers)


def backup(
    destination: Annotated[Path, Argument(metavar="FILE", help="The file to write.")],
) -> None:
    """Copy the embedded database, even while the service runs."""
    from epochal.server.store.backup import back_up
    from epochal.server.store.database import Database
    from epochal.settings import load_settings

    back_up(Database(load_settings()), destination)
    print(f"Wrote {destination}. To restore it, save it as epochal.db in an empty EPOCHAL_HOME.")


app = cli.build_app(serve, *cli.COMMANDS, worker, backup)


def main() -> None:
    cli.run(app)


if __name__ == "__main__":
    main()
