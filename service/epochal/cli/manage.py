"""Commands that change or fetch one resource."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from epochal.cli import listing
from epochal.cli.output import note, say, show_json, warn
from epochal.cli.remote import AsJson, find, kind_of, remote
from epochal.wording import listed

if TYPE_CHECKING:
    from epochal.client import Record

JobId = Annotated[str, Argument(metavar="JOB", help="A job's id.")]
ModelRef = Annotated[str, Argument(metavar="MODEL", help="A model's id or alias.")]


def cancel(
    work_id: Annotated[
        str, Argument(metavar="ID", help="A job, a sweep, a scoring run or an evaluation.")
    ],
    as_json: AsJson = False,
) -> None:
    """Stop a job or a sweep, keeping its best model."""
    _show_status(find(work_id, "job", "sweep", "scoring", "evaluation").cancel(), as_json)


def pause(job_id: JobId, as_json: AsJson = False) -> None:
    """Pause a job and free its slot."""
    _show_status(remote.client().job(job_id).pause(), as_json)


def resume(job_id: JobId, as_json: AsJson = False) -> None:
    """Put a paused job back in the queue."""
    _show_status(remote.client().job(job_id).resume(), as_json)


def delete(
    ids: Annotated[list[str], Argument(metavar="ID", help="Ids, as the lists show them.")],
) -> None:
    """Delete jobs, sweeps, models, datasets or evaluations.

    A job's models go with it. What is unfinished, in use or aliased is refused.
    """
    deletable = "job", "sweep", "scoring", "evaluation", "model", "dataset"
    kinds = {one: kind_of(one, *deletable) for one in ids}
    before = _rollbacks()
    for resource_id, kind in kinds.items():
        find(resource_id, kind).delete()
        say(f"Deleted {resource_id}.")
    for name, left in _rollbacks().items():
        if lost := [it for it in before.get(name, []) if it not in left]:
            warn([f"The alias {name!r} can no longer be rolled back to {listed(lost, 3)}."])


def _rollbacks() -> dict[str, list[str]]:
    return {it.raw["name"]: it.raw["rollbacks"] for it in remote.client().aliases()}


def alias(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="Alone, shows the alias's history.")
    ] = None,
    model: Annotated[
        str | None, Argument(metavar="MODEL", help="Point the alias at this id or alias.")
    ] = None,
    rollback: Annotated[bool, Option("--rollback", help="Go back to the model before.")] = False,
    remove: Annotated[bool, Option("--delete", help="Delete the alias, not its model.")] = False,
    expect: Annotated[
        str | None,
        Option(metavar="ID", help="Change it only if it names this model, or is new for `none`."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List aliases, or point one at a model."""
    changes = (model is not None) + rollback + remove
    if changes > (name is not None) or (expect is not None and not changes):
        raise BadParameter("give a NAME, and one of MODEL, --rollback and --delete.")
    client = remote.client()
    if name is None:
        listing.show_list("aliases", client.aliases(), listing.ALIASES, as_json)
    elif not changes:
        listing.show_list("aliases", client.alias_history(name), listing.ALIAS_CHANGES, as_json)
        if not as_json:
            _say_where_rollback_leads(client.alias(name).raw)
    elif remove:
        client.delete_alias(name, expect=expect)
        say(f"Deleted the alias {name}.", err=as_json)
    else:
        if model is None:
            changed = client.roll_back_alias(name, expect=expect)
        else:
            changed = client.set_alias(name, model, expect=expect)
        if as_json:
            show_json(changed.raw)
        else:
            say(f"{name} now names {changed.raw['model_id']}.")


def _say_where_rollback_leads(alias: dict[str, Any]) -> None:
    if not alias["rollbacks"]:
        return note("There is no model to roll back to.")
    command = remote.command("alias", alias["name"], "--rollback", "--expect", alias["model_id"])
    return note(f"To go back to {alias['rollbacks'][0]}: {command}")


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


def _show_status(work: "Record", as_json: bool) -> None:
    if as_json:
        show_json(work.raw)
    else:
        say(f"{work.raw['id']} is {work.raw['status']}.")
