"""Commands that change or fetch one resource."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from epochal.cli import listing
from epochal.cli.output import say, show_json
from epochal.cli.remote import AsJson, collection_of, remote

JobId = Annotated[str, Argument(metavar="JOB", help="A job's id.")]
ModelRef = Annotated[str, Argument(metavar="MODEL", help="A model's id or alias.")]


def cancel(
    work_id: Annotated[str, Argument(metavar="ID", help="A job, a sweep or a scoring run.")],
    as_json: AsJson = False,
) -> None:
    """Stop a job or a sweep, keeping its best model."""
    _act(collection_of(work_id, "job", "sweep", "scoring"), work_id, "cancel", as_json)


def pause(job_id: JobId, as_json: AsJson = False) -> None:
    """Pause a job and free its slot."""
    _act("jobs", job_id, "pause", as_json)


def resume(job_id: JobId, as_json: AsJson = False) -> None:
    """Put a paused job back in the queue."""
    _act("jobs", job_id, "resume", as_json)


def delete(
    ids: Annotated[list[str], Argument(metavar="ID", help="Ids, as the lists show them.")],
) -> None:
    """Delete jobs, sweeps, models or datasets.

    A job's models go with it. What is unfinished, in use or aliased is refused.
    """
    from epochal.client.connection import route

    kinds = ("job", "sweep", "scoring", "model", "dataset")
    paths = {one: route(collection_of(one, *kinds), one) for one in ids}
    connection = remote.connection()
    for resource_id, path in paths.items():
        connection.delete(path)
        say(f"Deleted {resource_id}.")


def alias(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="Alone, shows the alias's history.")
    ] = None,
    model: Annotated[
        str | None, Argument(metavar="MODEL", help="Point the alias at this id or alias.")
    ] = None,
    rollback: Annotated[bool, Option("--rollback", help="Go back to the model before.")] = False,
    remove: Annotated[bool, Option("--delete", help="Delete the alias, not its model.")] = False,
    as_json: AsJson = False,
) -> None:
    """List aliases, or point one at a model."""
    changes = (model is not None) + rollback + remove
    if changes > (name is not None):
        raise BadParameter("give a NAME, and one of MODEL, --rollback and --delete.")
    if name is None:
        listing.show_list(["aliases"], listing.ALIASES, 0, as_json)
    elif not changes:
        listing.show_list(["aliases", name, "history"], listing.ALIAS_CHANGES, 0, as_json)
    elif remove:
        remote.client().delete_alias(name)
        say(f"Deleted the alias {name}.", err=as_json)
    else:
        client = remote.client()
        changed = client.roll_back_alias(name) if model is None else client.set_alias(name, model)
        if as_json:
            show_json(changed.model_dump(mode="json"))
        else:
            say(f"{name} now names {changed.model_id}.")


def export(
    ref: ModelRef,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A file or a folder.", show_default="the id and format"),
    ] = None,
    format: Annotated[
        Literal["safetensors", "onnx"] | None,
        Option(help="The file's format.", show_default="safetensors, unless -o ends in .onnx"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Download a model with all that prediction needs."""
    model = remote.client().model(ref)
    path = model.download(output, format=format)
    if as_json:
        show_json({"model_id": model.id, "path": str(path)})
    else:
        say(path, err=not path.is_file())  # It may be standard output itself.


def _act(collection: str, work_id: str, action: str, as_json: bool) -> None:
    from epochal.client.connection import route

    work = remote.connection().act(route(collection, work_id), action)
    if as_json:
        show_json(work)
    else:
        say(f"{work['id']} is {work['status']}.")
