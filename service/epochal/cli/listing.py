"""Commands that list resources, or show one."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from epochal.cli.output import note, show, show_json, show_one, show_table
from epochal.cli.remote import AsJson, Limit, remote
from epochal.client import descriptions, formatting
from epochal.client.descriptions import Json
from epochal.client.formatting import ago, headline, score, scores

if TYPE_CHECKING:
    from epochal.client import Record

Status = Literal["queued", "running", "paused", "succeeded", "failed", "cancelled"]
Columns = dict[str, Callable[[Json], object]]

Search = Annotated[
    str | None,
    Option("--search", "-s", metavar="WORDS", help="Words in the job's name, dataset or tags."),
]
Named = Annotated[str | None, Option(help="Only where the job has this name.")]
Tagged = Annotated[str | None, Option(help="Only where the job has this tag.")]
OnDataset = Annotated[str | None, Option(help="Only those on this dataset.")]
OfSweep = Annotated[str | None, Option(help="Only this sweep's.")]
Trials = Annotated[
    bool | None, Option(help="Only those of sweeps, or none of them.", show_default="all")
]

JOBS: Columns = {
    "JOB": lambda job: job["id"],
    "STATUS": formatting.status,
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
    "TARGET": lambda model: model["target"],
    "NAME": lambda model: model["job_name"],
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
EVALUATIONS: Columns = {
    "EVALUATION": lambda evaluation: evaluation["id"],
    "STATUS": lambda evaluation: evaluation["status"],
    "MODEL": lambda evaluation: evaluation["spec"]["model"],
    "DATASET": lambda evaluation: evaluation["dataset_name"],
    "DRIFTED": lambda evaluation: ",".join(
        item["column"] for item in evaluation["drift"] if item["drifted"]
    ),
    "CREATED": lambda evaluation: _time(evaluation["created_at"]),
}
ALIASES: Columns = {
    "ALIAS": lambda alias: alias["name"],
    "MODEL": lambda alias: alias["model_id"],
    "ROLLS BACK TO": lambda alias: next(iter(alias["rollbacks"]), ""),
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
    search: Search = None,
    name: Named = None,
    tag: Tagged = None,
    dataset: OnDataset = None,
    sweep: OfSweep = None,
    trials: Trials = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first, or show one."""
    if job_id:
        show_one(remote.client().job(job_id).raw, descriptions.job, as_json)
    else:
        wanted: Json = {"search": search, "name": name, "tag": tag, "dataset": dataset}
        wanted |= {"sweep_id": sweep, "trials": trials, "status": status}
        _show_newest("jobs", partial(remote.client().jobs, **wanted), JOBS, limit, as_json)


def models(
    ref: Annotated[
        str | None, Argument(metavar="MODEL", help="Show the report on this id or alias.")
    ] = None,
    job: Annotated[str | None, Option(help="Only this job's, superseded ones too.")] = None,
    search: Search = None,
    name: Named = None,
    tag: Tagged = None,
    dataset: OnDataset = None,
    sweep: OfSweep = None,
    trials: Trials = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List each job's best model, or show one's report."""
    if not ref:
        wanted: Json = {"search": search, "name": name, "tag": tag, "dataset": dataset}
        wanted |= {"sweep_id": sweep, "trials": trials, "job_id": job}
        fetch = partial(remote.client().models, final=None if job else True, **wanted)
        _show_newest("models", fetch, MODELS, limit, as_json)
    elif as_json:
        show_json(remote.client().model(ref).raw)
    else:
        model = remote.client().model(ref)
        show(descriptions.model(model.raw, model.insight()))


def datasets(
    ref: Annotated[
        str | None, Argument(metavar="DATASET", help="Show the columns of this id or name.")
    ] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List uploaded datasets, or show one's columns."""
    if ref:
        show_one(remote.client().dataset(ref).raw, descriptions.dataset, as_json)
    else:
        _show_newest("datasets", remote.client().datasets, DATASETS, limit, as_json)


def sweeps(
    sweep_id: Annotated[str | None, Argument(metavar="SWEEP", help="Show this sweep.")] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List sweeps, or show one's leaderboard."""
    if sweep_id:
        show_one(remote.client().sweep(sweep_id).raw, descriptions.sweep, as_json)
    else:
        _show_newest("sweeps", remote.client().sweeps, SWEEPS, limit, as_json)


def evaluations(
    evaluation_id: Annotated[
        str | None, Argument(metavar="EVALUATION", help="Show this evaluation.")
    ] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List evaluations, or show one's figures and drift."""
    if evaluation_id:
        show_one(remote.client().evaluation(evaluation_id).raw, descriptions.evaluation, as_json)
    else:
        _show_newest("evaluations", remote.client().evaluations, EVALUATIONS, limit, as_json)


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
