"""One resource, laid out for reading."""

import json
from typing import Any

from epochal.cli.output import ago, count, say, show_fields, show_table, warn
from epochal.client.formatting import duration, figure, score

Json = dict[str, Any]

METRICS = ("accuracy", "log_loss", "auc", "rmse", "mae", "r2")
LONGEST_LIST = 10


def show_job(job: Json) -> None:
    spec, done = job["spec"], job["progress"]
    fields = {
        "Job": job["id"],
        "Name": job["name"],
        "Status": job["status"],
        "Dataset": job["dataset_name"],
        "Target": spec["target"],
        "Epochs": f"{done['epoch']:,} of {done['epochs']:,}, in {duration(done['seconds'])}",
        "Time left": done["seconds_left"] and duration(done["seconds_left"]),
        "Validation": score(job["score"], spec["metric"]),
        "Model": job["model_id"],
        "Network": _settings(spec["model"]),
        "Training": _settings(spec["training"]),
        "Tags": ", ".join(spec["tags"]),
        "Sweep": job["sweep_id"],
        "Created": ago(job["created_at"]),
        "Error": job["error"],
    }
    show_fields(fields)
    warn(job["warnings"])


def show_model(model: Json, insight: Json) -> None:
    """The report: figures beside the trivial baseline, each class, and the columns that matter."""
    fields = {
        "Model": model["id"],
        "Aliases": ", ".join(model["aliases"]),
        "Task": f"{model['task']} on {model['dataset_name']}",
        "From": f"epoch {model['epoch']:,} of {model['job_id']}",
    }
    show_fields(fields)
    parts = {part: figures for part, figures in model["metrics"].items() if figures}
    if not parts:
        return
    part, last = list(parts.items())[-1]
    if "baseline" in last:
        guess = last["baseline"]["prediction"]
        guess = figure(guess) if model["task"] == "regression" else guess
        parts[f"always {guess}"] = {"rows": last["rows"], **last["baseline"]}
    metrics = [metric for metric in METRICS if metric in last]
    say()
    show_table(
        ["SCORED ON", "ROWS", *map(str.upper, metrics)],
        (
            [name, _number(figures.get("rows")), *(figure(figures.get(m), m) for m in metrics)]
            for name, figures in parts.items()
        ),
    )
    if classes := last.get("per_class"):
        _show_classes(classes, part)
    useful = [item["column"] for item in insight.get("importance", []) if item["importance"] > 0]
    if useful:
        say()
        say(f"Columns that matter most: {', '.join(useful[:5])}")


def show_dataset(dataset: Json) -> None:
    shape = " x ".join(map(str, dataset["shape"]))
    fields = {"Dataset": dataset["id"], "Name": dataset["name"], "Rows": f"{dataset['rows']:,}"}
    show_fields(fields | {"Row shape": shape})
    say()
    show_table(
        ["COLUMN", "TYPE", "MISSING", "DISTINCT", "VALUES"],
        (
            [c["name"], c["type"], _number(c["missing"]), _number(c["distinct"]), _values(c)]
            for c in dataset["columns"]
        ),
    )
    warn(dataset["warnings"])


def show_sweep(sweep: Json) -> None:
    done = sweep["progress"]
    fields = {
        "Sweep": sweep["id"],
        "Name": sweep["name"],
        "Status": sweep["status"],
        "Dataset": sweep["dataset_name"],
        "Trials": f"{done['ended']:,} of {done['trials']:,} ended, "
        f"{done['pruned']:,} pruned, {done['failed']:,} failed",
        "Best model": sweep["best_model_id"],
        "Error": sweep["error"],
    }
    show_fields(fields)
    trials, metric = sweep["trials"], sweep["metric"]
    if not trials:
        return
    paths = list(trials[0]["params"])
    say()
    show_table(
        ["TRIAL", "STATUS", metric.upper(), *(path.rpartition(".")[2].upper() for path in paths)],
        (
            [t["number"], t["status"], figure(t["score"], metric)]
            + [_setting(t["params"].get(path)) for path in paths]
            for t in trials[:LONGEST_LIST]
        ),
    )
    if len(trials) > LONGEST_LIST:
        say(f"and {count(len(trials) - LONGEST_LIST, 'more trial')}, which --json lists")


def _show_classes(classes: list[Json], part: str) -> None:
    hidden = len(classes) - LONGEST_LIST
    if hidden > 0:
        classes = sorted(classes, key=lambda item: -item["rows"])[:LONGEST_LIST]
    shares = ("precision", "recall")
    say()
    show_table(
        ["CLASS", f"{part.upper()} ROWS", "PRECISION", "RECALL"],
        ([c["class"], _number(c["rows"]), *(figure(c[s], s) for s in shares)] for c in classes),
    )
    if hidden > 0:
        say(f"and {hidden:,} rarer, which --json lists")


def _number(number: int | None) -> str:
    return "" if number is None else f"{number:,}"


def _values(column: Json) -> str:
    summary = column["summary"]
    if summary.get("min") is None:
        return ", ".join(summary.get("top") or [])
    low, high = (
        f"{v:.10g}" if isinstance(v, float) else v for v in (summary["min"], summary["max"])
    )
    return f"{low} to {high}"


def _settings(fields: Json) -> str:
    return " ".join(f"{name}={_setting(value)}" for name, value in fields.items() if value)


def _setting(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
