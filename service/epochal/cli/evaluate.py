"""`epochal evaluate`"""

import sys
from typing import Annotated

from typer import Argument, Option

from epochal.cli.arguments import read_options
from epochal.cli.manage import ModelRef
from epochal.cli.output import count, say, show_fields, show_json, show_table, warn
from epochal.cli.remote import AsJson, Read, remote
from epochal.cli.views import Json
from epochal.client.formatting import figure


def evaluate(
    ref: ModelRef,
    file: Annotated[
        str,
        Argument(
            metavar="FILE", help="A file in any upload format, a dataset's name, or - for input."
        ),
    ],
    against: Annotated[
        str | None, Option(metavar="MODEL", help="Compare with this model, on the same rows.")
    ] = None,
    read: Read = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on new rows, and look for drift.

    Rows that a model learned from are left out. Without the target, only drift is reported.
    """
    data = sys.stdin.buffer if file == "-" else file
    options = read_options(read) | {"against": against, "progress": False if as_json else None}
    evaluation = remote.client().evaluate(ref, data, **options).raw
    (show_json if as_json else _show)(evaluation)


def _show(evaluation: Json) -> None:
    rows, against = evaluation["rows"], evaluation["against"]
    fields = {
        "Evaluation": evaluation["id"],
        "Model": evaluation["spec"]["model"],
        "Against": evaluation["spec"]["against"],
        "Dataset": evaluation["dataset_name"],
        "Scored": f"{rows['scored']:,} of {count(rows['total'], 'row')}",
    }
    show_fields(fields)
    if evaluation["metrics"]:
        say()
        _show_figures(evaluation["metrics"], against)
    if against and against["metrics"]:
        winner = against["better"]
        verdict = f"{winner} is better" if winner else "These rows show neither to be better"
        say(f"{verdict} in {against['metric']}.")
    if drifts := evaluation["drift"]:
        drifted = [item for item in drifts if item["drifted"]]
        say()
        say(f"Drifted: {len(drifted) or 'none'} of {count(len(drifts), 'column')}")
        for item in drifted:
            say(f"  {item['column']}: {item['reason']}")
    warn(evaluation["warnings"])


def _show_figures(metrics: Json, against: Json | None) -> None:
    header, rows = ["FIGURE", "MODEL", "95% INTERVAL"], []
    header += ["AGAINST", "DIFFERENCE", "95% INTERVAL"] if against else ["BASELINE"]
    names = metrics["intervals"] or [name for name in metrics if isinstance(metrics[name], float)]
    for name in names:
        row = [name, figure(metrics[name], name), _interval(metrics["intervals"].get(name), name)]
        if against:
            gap = against["difference"].get(name, {})
            row += [figure(against["metrics"].get(name), name), figure(gap.get("value"), name)]
            row.append(_interval(gap.get("interval"), name))
        else:
            row.append(figure(metrics["baseline"].get(name), name))
        rows.append(row)
    show_table(header, rows)


def _interval(ends: list[float] | None, name: str) -> str:
    return " to ".join(figure(end, name) for end in ends or [])
