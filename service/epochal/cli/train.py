"""Commands that upload data, start work and follow it."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from epochal.cli.arguments import (
    build_spec,
    class_weights_of,
    names,
    pairs,
    parse,
    read_options,
    threshold_of,
)
from epochal.cli.following import follow
from epochal.cli.output import note, show_one, warn
from epochal.cli.remote import AsJson, Read, find, remote
from epochal.client import descriptions
from epochal.client.display import activity
from epochal.client.formatting import count
from epochal.errors import NotFound

if TYPE_CHECKING:
    from epochal.client import Client, Dataset

BUILT_IN = ("mnist", "fashion-mnist", "xor", "xor-blobs")

Data = Annotated[
    str | None,
    Argument(
        metavar="DATASET",
        help="A file or a folder of pictures to upload, an uploaded dataset, "
        f"or one of {', '.join(BUILT_IN)}.",
    ),
]
Target = Annotated[str | None, Option("--target", "-t", help="The column to predict.")]
Ignore = Annotated[list[str] | None, Option(metavar="A,B", help="Columns to leave out.")]
Keep = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="Columns to use although they look like ids, noise or leaks."),
]
Task = Annotated[
    Literal["classification", "regression"] | None,
    Option(help="What to predict.", show_default="told from the target"),
]
TimeColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="Test on the latest rows by this column.")
]
GroupColumn = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Keep rows that share its value on one side of every split."),
]
Refit = Annotated[
    bool | None,
    Option(help="After scoring, train on all rows.", show_default="with --time-column"),
]
Folds = Annotated[
    int | None, Option(help="Folds to bag a table's networks over, or 0 for one validation split.")
]
ClassWeights = Annotated[
    str | None, Option(metavar="WEIGHTS", help="balanced, or by label, as in yes=5,no=1.")
]
PositiveClass = Annotated[
    str | None,
    Option(metavar="LABEL", help="Of two classes, the one that matters.", show_default="the rarer"),
]
Threshold = Annotated[
    str | None,
    Option(
        metavar="GOAL",
        help="When to answer the positive class: a probability, f1, recall=0.8, precision=0.5, "
        "or costs=1:10 for a false positive and a false negative.",
        show_default="the likeliest class",
    ),
]
Preset = Annotated[str | None, Option(help="accurate, online-relu or full-batch-sigmoid.")]
Epochs = Annotated[int | None, Option(help="Passes over the training rows.")]
Name = Annotated[str | None, Option(help="A name to find it by.")]
MaxSeconds = Annotated[float | None, Option(help="End with the best model so far after this long.")]
SpecFile = Annotated[
    Path | None, Option("--spec", "-f", help="A JSON or YAML spec, or - for standard input.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="PATH=VALUE", help="Any field of the job, such as model.dropout=0.1."),
]
Detach = Annotated[bool, Option("--detach", "-d", help="Print the id and do not wait.")]


def train(
    dataset: Data = None,
    target: Target = None,
    ignore: Ignore = None,
    keep: Keep = None,
    task: Task = None,
    time_column: TimeColumn = None,
    group_column: GroupColumn = None,
    refit: Refit = None,
    folds: Folds = None,
    class_weights: ClassWeights = None,
    positive_class: PositiveClass = None,
    threshold: Threshold = None,
    preset: Preset = None,
    hidden: Annotated[
        str | None, Option(metavar="N,N", help="The width of each hidden layer.")
    ] = None,
    epochs: Epochs = None,
    batch_size: Annotated[str | None, Option(metavar="N|full", help="Rows in a step.")] = None,
    learning_rate: Annotated[float | None, Option(help="The peak of the schedule.")] = None,
    seed: Annotated[int | None, Option(help="Seeds the split, weights and order.")] = None,
    init_from: Annotated[str | None, Option(help="A model to continue from.")] = None,
    max_seconds: MaxSeconds = None,
    name: Name = None,
    tag: Annotated[
        list[str] | None, Option(metavar="TAG", help="A tag to find it by. May be repeated.")
    ] = None,
    alias: Annotated[
        str | None, Option(help="Take this alias, if the model beats the one that holds it.")
    ] = None,
    spec_file: SpecFile = None,
    settings: Settings = None,
    read: Read = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Train a model, and show its progress and report."""
    flags = {
        "dataset": dataset,
        "target": target,
        "ignore": names(ignore),
        "keep": names(keep),
        "task": task,
        "time_column": time_column,
        "group_column": group_column,
        "refit": refit,
        "folds": folds,
        "class_weights": class_weights_of(class_weights),
        "positive_class": positive_class,
        "threshold": threshold_of(threshold),
        "preset": preset,
        "model.hidden": None if hidden is None else parse(f"[{hidden.strip('[]')}]", "--hidden"),
        "training.epochs": epochs,
        "training.batch_size": batch_size and parse(batch_size, "--batch-size"),
        "training.learning_rate": learning_rate,
        "seed": seed,
        "init_from": init_from,
        "max_seconds": max_seconds,
        "name": name,
        "tags": tag,
        "alias": alias,
    }
    spec, client = build_spec(spec_file, flags, settings or []), remote.client()
    file = _upload_files(client, spec, read)
    follow(client.submit(spec), file, detach=detach, as_json=as_json)


def sweep(
    dataset: Data = None,
    target: Target = None,
    ignore: Ignore = None,
    keep: Keep = None,
    task: Task = None,
    time_column: TimeColumn = None,
    group_column: GroupColumn = None,
    refit: Refit = None,
    folds: Folds = None,
    class_weights: ClassWeights = None,
    positive_class: PositiveClass = None,
    threshold: Threshold = None,
    preset: Preset = None,
    epochs: Epochs = None,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="PATH=VALUES",
            help="A field to search: a list such as [0,0.1], a range 0..0.5, or 1e-4..0.1:log.",
            show_default="a space that suits the dataset",
        ),
    ] = None,
    trials: Annotated[int | None, Option(help="How many to run.")] = None,
    sampler: Annotated[
        Literal["tpe", "random", "grid"] | None, Option(help="How trials are chosen.")
    ] = None,
    prune: Annotated[bool | None, Option(help="Stop weak trials early.")] = None,
    parallel: Annotated[int | None, Option(help="The most trials at a time.")] = None,
    max_seconds: MaxSeconds = None,
    name: Name = None,
    spec_file: SpecFile = None,
    settings: Settings = None,
    read: Read = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Search for the best settings, and show the leaderboard."""
    space = {path: _dimension(path, text) for path, text in pairs(vary or [], "--vary").items()}
    flags = {
        "base.dataset": dataset,
        "base.target": target,
        "base.ignore": names(ignore),
        "base.keep": names(keep),
        "base.task": task,
        "base.time_column": time_column,
        "base.group_column": group_column,
        "base.refit": refit,
        "base.folds": folds,
        "base.class_weights": class_weights_of(class_weights),
        "base.positive_class": positive_class,
        "base.threshold": threshold_of(threshold),
        "base.preset": preset,
        "base.training.epochs": epochs,
        "trials": trials,
        "sampler": sampler,
        "prune": prune,
        "parallel": parallel,
        "max_seconds": max_seconds,
        "name": name,
    }
    spec = build_spec(spec_file, flags, settings or [], within="base.")
    if space:
        spec["space"] = {**spec["space"], **space} if isinstance(spec.get("space"), dict) else space
    client = remote.client()
    file = _upload_files(client, spec.get("base"), read)
    follow(client.submit_sweep(**spec), file, detach=detach, as_json=as_json)


def watch(
    work_id: Annotated[str, Argument(metavar="ID", help="A job or a sweep.")],
    as_json: AsJson = False,
) -> None:
    """Follow a job or a sweep to its end."""
    follow(find(work_id, "job", "sweep"), None, as_json=as_json)


def upload(
    file: Annotated[
        str,
        Argument(
            metavar="FILE", help="A table, an npz, a folder or archive of pictures, or - for input."
        ),
    ],
    name: Annotated[
        str | None,
        Option(help="What specs may call it.", show_default="the file's name and a digest"),
    ] = None,
    read: Read = None,
    as_json: AsJson = False,
) -> None:
    """Upload a dataset, and show how its columns were read."""
    dataset = _upload(remote.client(), file, read_options(read), name)
    show_one(dataset.raw, descriptions.dataset, as_json)


def reread(
    dataset: Annotated[str, Argument(metavar="DATASET", help="An uploaded table's id or name.")],
    read: Read = None,
    afresh: Annotated[
        bool, Option("--afresh", help="Forget the options that it was read with before.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Correct how an uploaded table is read, without sending it again."""
    with activity(f"Reading {dataset}"):
        corrected = remote.client().dataset(dataset).reread(afresh=afresh, **read_options(read))
    show_one(corrected.raw, descriptions.dataset, as_json)


def _upload(client: "Client", file: str, options: dict[str, Any], name: str | None) -> "Dataset":
    with activity(f"Uploading {file}"):
        return client.upload(
            sys.stdin.buffer if file == "-" else file, name=name, progress=True, **options
        )


def _upload_files(client: "Client", spec: Any, read: list[str] | None) -> str | None:
    """Put datasets' ids in the place of a job spec's files. Returns the training file, if any."""
    if not isinstance(spec, dict) or spec.get("dataset") is None:
        raise BadParameter("name a DATASET, such as mnist or sales.csv, or give a --spec with one.")
    if _names_a_folder(client, spec["dataset"]):
        spec["dataset"] += "/"
    piped = {field: sys.stdin for field, given in spec.items() if given == "-"}
    files = {f: spec[f] for f in client.to_upload(spec | piped) if isinstance(spec[f], str)}
    for field, file in files.items():
        dataset = _upload(client, file, client.options_for(spec, field) | read_options(read), None)
        source = "The input" if file == "-" else file
        note(f"{source} is the dataset {dataset.name}, of {count(dataset.rows, 'row')}.")
        warn(dataset.warnings)
        spec[field] = dataset.id
    if read and not files:
        raise BadParameter("it applies to a file that is uploaded.", param_hint="--read")
    return files.get("dataset")


def _names_a_folder(client: "Client", dataset: Any) -> bool:
    """A bare word is first of all a dataset's name."""
    if not isinstance(dataset, str) or dataset in BUILT_IN or not re.fullmatch(r"[^/.]+", dataset):
        return False
    try:
        return Path(dataset).is_dir() and not client.dataset(dataset)
    except NotFound:
        return True


def _dimension(path: str, text: str) -> Any:
    low, is_range, high = text.removesuffix(":log").partition("..")
    if is_range:
        bounds = {"low": parse(low, path), "high": parse(high, path)}
        return bounds | {"log": text.endswith(":log")}
    values = parse(text if text.lstrip()[:1] in "[{" else f"[{text}]", path)
    return {"choices": values} if isinstance(values, list) else values
