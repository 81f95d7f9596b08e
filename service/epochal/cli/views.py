"""One resource, laid out for reading."""

import json
from typing import Any

from epochal.cli.output import ago, count, say, show_fields, show_table, warn
from epochal.client.formatting import duration, figure, headline, rows_name, score, scores

Json = dict[str, Any]

METRICS = ("accuracy", "log_loss", "auc", "average_precision", "lift", "rmse", "mae", "r2")
PARTS = ("validation", "test", "new_groups", "later_rows")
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
        "Validation" if [*job["scores"]] == ["validation"] else "Score": scores(
            job["scores"], spec["metric"]
        ),
        "Promotion": promotion(job),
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


def promotion(job: Json) -> str:
    """Why an alias was not won is among the job's warnings."""
    if not (outcome := job["promotion"]):
        return ""
    if not outcome["promoted"]:
        return f"Not promoted to {outcome['alias']!r}."
    return f"Promoted to {outcome['alias']!r}. {outcome['reason']}"


def show_model(model: Json, insight: Json) -> None:
    """The report: figures beside the trivial baseline, each class, and the columns that matter."""
    fields = {
        "Model": model["id"],
        "Aliases": ", ".join(model["aliases"]),
        "Task": f"{model['task']} on {model['dataset_name']}",
        "From": f"epoch {model['epoch']:,} of {model['job_id']}",
    }
    metrics = model["metrics"]
    show_fields(fields | {"Score": headline(metrics) if metrics["worse"] else None})
    parts = {part: metrics[part] for part in PARTS if metrics[part]}
    if not parts:
        return
    if metrics["later_rows"] == metrics["test"]:  # With `time_column` they are the same rows.
        parts.pop("later_rows", None)
    if parts.get("test", {}).get("exhaustive"):
        parts["training"] = parts.pop("test")
    part = next(part for part in ("training", "test", *parts) if part in parts)
    _show_figures(parts, part, model["task"])
    if metrics["refit"]:
        say("This model then learned from all rows. The figures are from before that.")
    if classes := parts[part].get("per_class"):
        shown = titled(model["classes"], model["class_names"])
        titles = dict(zip(model["classes"], shown, strict=True))
        _show_classes(
            [it | {"class": titles.get(it["class"], it["class"])} for it in classes], part
        )
    useful = [item["column"] for item in insight.get("importance", []) if item["importance"] > 0]
    if useful:
        say()
        say(f"Columns that matter most: {', '.join(useful[:5])}")


def titled(classes: list[Any], names: list[str] | None) -> list[Any]:
    """Each label, with its name if it has one."""
    return [f"{it} ({name})" for it, name in zip(classes, names, strict=True)] if names else classes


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
        "On test rows": score(sweep["test_score"], sweep["metric"]),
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


def _show_figures(parts: dict[str, Json], main: str, task: str) -> None:
    report, lines = parts[main], list[tuple[str, Json]]()
    for part, figures in parts.items():
        lines.append((rows_name(part), figures))
        intervals = figures.get("intervals")
        if intervals and not figures["exhaustive"] and (part != "validation" or part == main):
            for end, name in enumerate(["  95% from", "  95% to"]):
                lines.append((name, {metric: ends[end] for metric, ends in intervals.items()}))
    if baseline := report.get("baseline"):
        guess = figure(baseline["prediction"]) if task == "regression" else baseline["prediction"]
        lines.append((f"always {guess}", {"rows": report["rows"], **baseline}))
    metrics = [metric for metric in METRICS if report.get(metric) is not None]
    say()
    show_table(
        ["SCORED ON", "ROWS", *map(str.upper, metrics)],
        (
            [name, _number(figures.get("rows")), *(figure(figures.get(m), m) for m in metrics)]
            for name, figures in lines
        ),
    )
    if "lift" in metrics:
        say(
            f"Average precision and lift are for {report['positive_class']}. "
            "Lift is in the tenth of rows likeliest to have it."
        )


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
