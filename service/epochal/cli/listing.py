"""Commands that list resources, or show one."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from epochal.cli import views
from epochal.cli.output import ago, note, show_json, show_table
from epochal.cli.remote import AsJson, Limit, remote
from epochal.cli.views import Json
from epochal.client.formatting import headline, score, scores

if TYPE_CHECKING:
    from epochal.client import Record

Status = Literal["queued", "running", "paused", "succeeded", "failed", "cancelled"]
Columns = dict[str, Callable[[Json], object]]

JOBS: Columns = {
    "JOB": lambda job: job["id"],
    "STATUS": lambda job: job["status"],
    "DATASET": lambda job: job["dataset_name"],
    "SCORE": lambda job: scores(job["scores"], job["spec"]["metric"]),
    "NAME": lambda job: job["name"],
    "EPOCH": lambda job: f"{job['progress']['epoch']}/{job['progress']['epochs']}",
    "CREATED": lambda job: _time(job["created_at"]),
}
MODELS: Columns = {
    "MODEL": lambda model: model["id"],
    "DATASET": lambda model: model["dataset_name"],
    "TEST SCORE": lambda model: headline(model["metrics"]),
    "ALIASES": lambda model: ",".join(model["aliases"]),
    "CREATED": lambda model: _time(model["created_at"]),
    "JOB": lambda model: model["job_id"],
}
DATASETS: Columns = {
    "DATASET": lambda dataset: dataset["id"],
    "NAME": lambda dataset: dataset["name"],
    "ROWS": lambda dataset: dataset["rows"],
    "COLUMNS": lambda dataset: "x".join(map(str, dataset["shape"])) or len(dataset["columns"]),
    "CREATED": lambda dataset: _time(dataset["created_at"]),
}
SWEEPS: Columns = {
    "SWEEP": lambda sweep: sweep["id"],
    "STATUS": lambda sweep: sweep["status"],
    "DATASET": lambda sweep: sweep["dataset_name"],
    "TRIALS": lambda sweep: f"{sweep['progress']['ended']}/{sweep['progress']['trials']}",
    "BEST": lambda sweep: score(sweep["best_score"], sweep["metric"]),
    "CREATED": lambda sweep: _time(sweep["created_at"]),
    "NAME": lambda sweep: sweep["name"],
}
ALIASES: Columns = {
    "ALIAS": lambda alias: alias["name"],
    "MODEL": lambda alias: alias["model_id"],
    "BEFORE": lambda alias: next(iter(alias["rollbacks"]), ""),
    "UPDATED": lambda alias: _time(alias["updated_at"]),
}
ALIAS_CHANGES: Columns = {
    "MODEL": lambda change: change["model_id"],
    "CAUSE": lambda change: change["cause"],
    "SINCE": lambda change: _time(change["created_at"]),
}


def jobs(
    job_id: Annotated[str | None, Argument(metavar="JOB", help="Show this job.")] = None,
    status: Annotated[Status | None, Option(help="Only jobs in this state.")] = None,
    name: Annotated[str | None, Option(help="Only jobs of this name.")] = None,
    tag: Annotated[str | None, Option(help="Only jobs with this tag.")] = None,
    dataset: Annotated[str | None, Option(help="Only jobs on this dataset.")] = None,
    sweep: Annotated[str | None, Option(help="Only this sweep's trials.")] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first, or show one."""
    if job_id:
        (show_json if as_json else views.show_job)(remote.client().job(job_id).raw)
    else:
        wanted: Json = {
            "status": status,
            "name": name,
            "tag": tag,
            "dataset": dataset,
            "sweep_id": sweep,
        }
        _show_newest("jobs", partial(remote.client().jobs, **wanted), JOBS, limit, as_json)


def models(
    ref: Annotated[
        str | None, Argument(metavar="MODEL", help="Show the report on this id or alias.")
    ] = None,
    job: Annotated[str | None, Option(help="Only this job's, superseded ones too.")] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List each job's best model, or show one's report."""
    if not ref:
        fetch = partial(remote.client().models, job_id=job, final=None if job else True)
        _show_newest("models", fetch, MODELS, limit, as_json)
    elif as_json:
        show_json(remote.client().model(ref).raw)
    else:
        model = remote.client().model(ref)
        views.show_model(model.raw, model.insight())


def datasets(
    ref: Annotated[
        str | None, Argument(metavar="DATASET", help="Show the columns of this id or name.")
    ] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List uploaded datasets, or show one's columns."""
    if ref:
        (show_json if as_json else views.show_dataset)(remote.client().dataset(ref).raw)
    else:
        _show_newest("datasets", remote.client().datasets, DATASETS, limit, as_json)


def sweeps(
    sweep_id: Annotated[str | None, Argument(metavar="SWEEP", help="Show this sweep.")] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List sweeps, or show one's leaderboard."""
    if sweep_id:
        (show_json if as_json else views.show_sweep)(remote.client().sweep(sweep_id).raw)
    else:
        _show_newest("sweeps", remote.client().sweeps, SWEEPS, limit, as_json)


def show_list(noun: str, items: Sequence["Record"], columns: Columns, as_json: bool) -> None:
    if as_json:
        show_json([item.raw for item in items])
    elif items:
        show_table(list(columns), ([cell(i.raw) for cell in columns.values()] for i in items))
    else:
        note(f"No {noun} found.")


def _show_newest(
    noun: str, fetch: Callable[..., Sequence["Record"]], columns: Columns, limit: int, as_json: bool
) -> None:
    found = fetch(limit=limit + 1 if limit else None)
    show_list(noun, found[: limit or None], columns, as_json)
    if len(found) > limit > 0:
        note(f"These are the newest {limit:,}. `--limit 0` lists them all.")


def _time(time: str) -> str:
    return ago(time) if sys.stdout.isatty() else f"{time[:19]}Z"
