"""Resources laid out for reading, as blocks that a terminal or a notebook then draws."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from epochal.client.formatting import (
    ago,
    count,
    duration,
    figure,
    headline,
    interval,
    rows_name,
    score,
    scores,
    status,
)

Json = dict[str, Any]


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


Blocks = Iterator[Json | Table | str]
"""Named fields, of which the empty ones are not drawn; tables; and lines of text."""

METRICS = ("accuracy", "log_loss", "auc", "average_precision", "lift", "rmse", "mae", "r2")
PARTS = ("validation", "test", "new_groups", "later_rows")
PROBES = {
    "new_groups": "New groups are entities never trained on, scored by a network kept from them.",
    "later_rows": "Later rows are the latest, scored by a network trained on earlier ones.",
}
STOPS = {
    "early_stopping": "early, as the validation score no longer improved",
    "max_seconds": "at its time limit",
    "pruned": "by its sweep, as it was behind the other trials",
}
LONGEST_LIST = 10


def job(job: Json) -> Blocks:
    spec, done = job["spec"], job["progress"]
    network, training = dict(spec["model"]), dict(spec["training"])
    if training["schedule"] != "robbins_monro":  # No other schedule reads them.
        training |= {"tau0": None, "kappa": None}
    if not spec["target"]:  # It is for tables.
        network["numbers"] = None
    stages = network.pop("convolutions", [])
    yield {
        "Job": job["id"],
        "Name": job["name"],
        "Status": status(job),
        "Dataset": job["dataset_name"],
        "Target": spec["target"],
        "Epochs": f"{done['epoch']:,} of {done['epochs']:,}, in {duration(done['seconds'])}",
        "Stopped": STOPS.get(job["stopped_by"]),
        "Time left": done["seconds_left"] and duration(done["seconds_left"]),
        "Validation" if [*job["scores"]] == ["validation"] else "Score": scores(
            job["scores"], spec["metric"]
        ),
        "Promotion": promotion(job),
        "Model": job["model_id"],
        "Time column": spec.get("time_column"),
        "Group column": spec.get("group_column"),
        "Left out": ", ".join(spec["ignore"]),
        "Class weights": _setting(spec.get("class_weights") or ""),
        "Positive class": spec.get("positive_class"),
        "Threshold": _setting(spec.get("threshold") or ""),
        "Folds": spec.get("folds") or None,
        "Network": _settings(network),
        "Training": _settings(training),
        "Tags": ", ".join(spec["tags"]),
        "Sweep": job["sweep_id"],
        "Created": ago(job["created_at"]),
        "Error": job["error"],
    }
    if stages:
        yield _convolutions(stages)
    if portfolio := spec.get("portfolio"):
        changes = (it.get("model", {}) | it.get("training", {}) for it in portfolio)
        rows = [[number, _pairs(it) or "none"] for number, it in enumerate(changes, 1)]
        yield Table(["SETTING", "CHANGES TO THE ABOVE"], rows)


def promotion(job: Json) -> str:
    """Why an alias was not won is among the job's warnings."""
    if not (outcome := job["promotion"]):
        return ""
    if not outcome["promoted"]:
        return f"Not promoted to {outcome['alias']!r}."
    return f"Promoted to {outcome['alias']!r}. {outcome['reason']}"


def model(model: Json, insight: Json | None = None) -> Blocks:
    """The report: figures beside the trivial baseline, each class, and the columns that matter."""
    metrics = model["metrics"]
    of_target = f" of {model['target']}" if model["target"] else ""
    named = f" ({model['job_name']})" if model["job_name"] else ""
    yield {
        "Model": model["id"],
        "Aliases": ", ".join(model["aliases"]),
        "Task": f"{model['task']}{of_target} on {model['dataset_name']}",
        "From": f"epoch {model['epoch']:,} of {model['job_id']}{named}",
        "Portfolio": _weights(metrics["portfolio"]),
        "Score": headline(metrics) if metrics["worse"] else None,
    }
    parts = {part: metrics[part] for part in PARTS if metrics[part]}
    if not parts:
        return
    # With `time_column` or `group_column`, those are the test rows.
    kinds = [
        kind for kind in ("new_groups", "later_rows") if parts.get(kind, {}) == metrics["test"]
    ]
    parts = {part: figures for part, figures in parts.items() if part not in kinds}
    if parts.get("test", {}).get("exhaustive"):
        parts["training"] = parts.pop("test")
    part = next(part for part in ("training", "test", *parts) if part in parts)
    yield from _figures(parts, part, model["task"])
    yield from (meaning for kind, meaning in PROBES.items() if kind in parts)
    if kinds:
        yield f"The test rows are {' and '.join(map(rows_name, kinds))}."
    if metrics["refit"]:
        yield "This model then learned from all rows. The figures are from before that."
    if classes := parts[part].get("per_class"):
        shown = titled(model["classes"], model["class_names"])
        titles = dict(zip(model["classes"], shown, strict=True))
        yield from _classes(
            [it | {"class": titles.get(it["class"], it["class"])} for it in classes], part
        )
    yield from _decision(parts[part])
    yield from _coverage(parts[part], part)
    importance = (insight or {}).get("importance", [])
    if useful := [item["column"] for item in importance if item["importance"] > 0]:
        yield ""
        yield f"Columns that matter most: {', '.join(useful[:5])}"


def titled(classes: list[Any], names: list[str] | None) -> list[Any]:
    """Each label, with its name if it has one."""
    return [f"{it} ({name})" for it, name in zip(classes, names, strict=True)] if names else classes


def dataset(dataset: Json) -> Blocks:
    yield {
        "Dataset": dataset["id"],
        "Name": dataset["name"],
        "Rows": f"{dataset['rows']:,}",
        "Row shape": " x ".join(map(str, dataset["shape"])),
        "Jobs leave out": ", ".join(f"{name} ({why})" for name, why in dataset["left_out"].items()),
    }
    rows = [
        [c["name"], c["type"], _number(c["missing"]), _number(c["distinct"]), _values(c)]
        for c in dataset["columns"]
    ]
    yield Table(["COLUMN", "TYPE", "MISSING", "DISTINCT", "VALUES"], rows)


def sweep(sweep: Json) -> Blocks:
    done, metric = sweep["progress"], sweep["metric"]
    yield {
        "Sweep": sweep["id"],
        "Name": sweep["name"],
        "Status": sweep["status"],
        "Dataset": sweep["dataset_name"],
        "Trials": f"{done['ended']:,} of {done['trials']:,} ended, "
        f"{done['pruned']:,} pruned, {done['failed']:,} failed",
        "Best model": sweep["best_model_id"],
        "On test rows": score(sweep["test_score"], metric),
        "Error": sweep["error"],
    }
    if not (trials := sweep.get("trials")):
        return
    paths = list(trials[0]["params"])
    yield Table(
        ["TRIAL", "STATUS", metric.upper(), *(path.rpartition(".")[2].upper() for path in paths)],
        [
            [t["number"], t["status"], figure(t["score"], metric)]
            + [_setting(t["params"].get(path)) for path in paths]
            for t in trials[:LONGEST_LIST]
        ],
    )
    if len(trials) > LONGEST_LIST:
        yield f"and {count(len(trials) - LONGEST_LIST, 'more trial')}"


def evaluation(evaluation: Json) -> Blocks:
    rows, against, metrics = evaluation["rows"], evaluation["against"], evaluation["metrics"]
    yield {
        "Evaluation": evaluation["id"],
        "Status": None if evaluation["status"] == "succeeded" else evaluation["status"],
        "Model": evaluation["spec"]["model"],
        "Against": evaluation["spec"]["against"],
        "Dataset": evaluation["dataset_name"],
        "Scored": rows and f"{rows['scored']:,} of {count(rows['total'], 'row')}",
        "Error": evaluation["error"],
    }
    if metrics:
        yield _comparison(metrics, against)
        if against and against["metrics"]:
            winner = against["better"]
            verdict = f"{winner} is better" if winner else "These rows show neither to be better"
            yield f"{verdict} in {against['metric']}."
        yield from _decision(metrics)
        yield from _coverage(metrics, "these")
    if drifts := evaluation["drift"]:
        drifted = [item for item in drifts if item["drifted"]]
        yield ""
        yield f"Drifted: {len(drifted) or 'none'} of {count(len(drifts), 'column')}"
        yield from (f"  {item['column']}: {item['reason']}" for item in drifted)


def scoring(scoring: Json) -> Blocks:
    yield {
        "Scoring run": scoring["id"],
        "Status": scoring["status"],
        "Model": scoring["spec"]["model"],
        "Dataset": scoring["dataset_name"],
        "Scored": count(scoring["progress"]["rows"], "row"),
        "Error": scoring["error"],
    }


def answers(header: list[str], keys: Sequence[list[Any]], fields: Json) -> Table:
    """For the first rows, one for each of the `keys`: its prediction, and what else was asked."""
    first = {name: it[: len(keys)] for name, it in fields.items() if isinstance(it, list)}
    columns: Json = {}
    if classes := fields.get("classes"):
        place = classes.index  # With class weights or a threshold, not always the likeliest.
        shown = titled(classes, fields.get("class_names"))
        chosen = zip(first["predictions"], first["probabilities"], strict=True)
        columns["PREDICTION"] = [shown[place(it)] for it in first["predictions"]]
        columns["PROBABILITY"] = [f"{shares[place(it)]:.1%}" for it, shares in chosen]
    else:
        for title, name in ("PREDICTION", "predictions"), ("LOWER", "lower"), ("UPPER", "upper"):
            if name in first:
                columns[title] = [f"{value:.7g}" for value in first[name]]
    if "sets" in first:
        columns["SET"] = [" or ".join(map(str, labels)) for labels in first["sets"]]
    for rank, reasons in enumerate(zip(*first.get("reasons", ()), strict=True), 1):
        columns[f"REASON {rank}"] = [_reason(it, bool(classes)) for it in reasons]
    rows = zip(keys, *columns.values(), strict=True)
    return Table([*header, *columns], [[*key, *cells] for key, *cells in rows])


def predictions(reply: Json, index: Sequence[Any] | None) -> Blocks:
    total, files = len(reply["predictions"]), reply.get("files")
    keys = (files or (range(total) if index is None else index))[:LONGEST_LIST]
    yield answers(["FILE" if files else "ROW"], [[key] for key in keys], reply)
    if total > LONGEST_LIST:
        yield f"and {count(total - LONGEST_LIST, 'more row')}"


def _reason(reason: Json, is_chance: bool) -> str:
    value, effect = "missing" if reason["value"] is None else str(reason["value"]), reason["effect"]
    value = value if len(value) <= 24 else f"{value[:21]}..."
    moved = f"{100 * effect:+.1f} pts" if is_chance else "+" * (effect > 0) + figure(effect)
    return f"{reason['column']}={value} ({moved})"


def _figures(parts: dict[str, Json], main: str, task: str) -> Blocks:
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
    yield Table(
        ["SCORED ON", "ROWS", *map(str.upper, metrics)],
        [
            [name, _number(figures.get("rows")), *(figure(figures.get(m), m) for m in metrics)]
            for name, figures in lines
        ],
    )
    if "lift" in metrics:
        yield (
            f"Average precision and lift are for {str(report['positive_class'])!r}. "
            "Lift is in the tenth of rows likeliest to have it."
        )


def _comparison(metrics: Json, against: Json | None) -> Table:
    header, rows = ["FIGURE", "MODEL", "95% INTERVAL"], []
    header += ["AGAINST", "DIFFERENCE", "95% INTERVAL"] if against else ["BASELINE"]
    names = metrics["intervals"] or [name for name in metrics if isinstance(metrics[name], float)]
    for name in names:
        row = [name, figure(metrics[name], name), interval(metrics["intervals"].get(name), name)]
        if against:
            gap = against["difference"].get(name, {})
            row += [figure(against["metrics"].get(name), name), figure(gap.get("value"), name)]
            row.append(interval(gap.get("interval"), name))
        else:
            row.append(figure(metrics["baseline"].get(name), name))
        rows.append(row)
    return Table(header, rows)


def _classes(classes: list[Json], part: str) -> Blocks:
    hidden = len(classes) - LONGEST_LIST
    if hidden > 0:
        classes = sorted(classes, key=lambda item: -item["rows"])[:LONGEST_LIST]
    shares = ("precision", "recall")
    yield Table(
        ["CLASS", f"{part.upper()} ROWS", "PRECISION", "RECALL"],
        [[c["class"], _number(c["rows"]), *(figure(c[s], s) for s in shares)] for c in classes],
    )
    if hidden > 0:
        yield f"and {hidden:,} rarer"


def _decision(figures: Json) -> Blocks:
    if not (decision := figures.get("decision")):
        return
    yield ""
    label = str(figures["positive_class"])
    yield f"The answer is {label!r} from a probability of {decision['threshold']:.4g}, which gives:"
    for name in "precision", "recall":
        ends = interval(decision["intervals"].get(name), name)
        yield f"  {name} {figure(decision[name], name)}" + f" (95% interval {ends})" * bool(ends)


def _coverage(figures: Json, rows: str) -> Blocks:
    for it in figures.get("coverage", []):
        if it["level"] == 0.9:
            if "mean_width" in it:
                what = f"intervals, {figure(it['mean_width'])} wide on average,"
            else:
                what = f"sets, of {it['mean_size']:.2f} labels on average,"
            yield ""
            share = f"{it['covered']:.1%} of {rows} rows"
            yield f"At a coverage of 0.9, {what} hold the truth for {share}."


def _weights(portfolio: list[Json]) -> str:
    weights = ["given up" if it["epoch"] is None else f"{it['weight']:.0%}" for it in portfolio]
    return f"{len(weights)} settings, weighted {', '.join(weights)}" if weights[1:] else ""


def _convolutions(stages: list[Json]) -> Table:
    rows = [
        [number, it["filters"], it["kernel"], it["pool"], "yes" if it["norm"] else "no"]
        for number, it in enumerate(stages, 1)
    ]
    return Table(["CONVOLUTION", "FILTERS", "KERNEL", "POOL", "NORM"], rows)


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
    return _pairs({name: value for name, value in fields.items() if value})


def _pairs(fields: Json) -> str:
    return " ".join(f"{name}={_setting(value)}" for name, value in fields.items())


def _setting(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, str):
        return value
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
