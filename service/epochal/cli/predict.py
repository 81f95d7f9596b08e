"""`epochal predict`"""

import csv
import io
import json
import shutil
import sys
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Annotated, Any

from typer import Argument, BadParameter, Option

from epochal.cli.arguments import names, parse, read_options
from epochal.cli.manage import ModelRef
from epochal.cli.output import note, show_json, show_table, warn
from epochal.cli.remote import AsJson, Read, remote
from epochal.client.descriptions import Json, answers
from epochal.client.formatting import count
from epochal.errors import Forbidden

PREVIEW_ROWS = 20


def predict(
    ref: ModelRef,
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE",
            help="A table in any upload format; pictures, or a folder or archive of them; "
            "or - for standard input.",
        ),
    ] = None,
    row: Annotated[
        list[str] | None,
        Option(metavar="JSON", help="A row, as a list or an object. May be repeated."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the results to a CSV or .parquet.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="A,B", help="A table's columns to copy to the results.")
    ] = None,
    coverage: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Add intervals, or sets of labels, that hold the truth this often, such as 0.9.",
        ),
    ] = None,
    explain: Annotated[
        int | None, Option(metavar="N", help="Add the N columns that moved each prediction most.")
    ] = None,
    verbatim: Annotated[
        bool, Option("--verbatim", help="Leave CSV text that could run as a formula as it is.")
    ] = False,
    digit: Annotated[
        bool | None,
        Option(help="Crop, centre and invert images as MNIST's were.", show_default="for mnist"),
    ] = None,
    read: Read = None,
    as_json: AsJson = False,
) -> None:
    """Predict from a table, pictures or single rows.

    The results for a table or a folder are CSV when piped, and a preview in a terminal.
    """
    from epochal.client import as_file, is_picture, is_picture_set

    if bool(files) == bool(row):
        raise BadParameter("give either a FILE or --row.")
    asked = {"coverage": coverage, "explain": explain, "digit": digit, **read_options(read)}
    scoring = {"keep": names(keep) or [], **asked}
    has_set = any(map(is_picture_set, files or []))
    if files and not as_json and (has_set or (output and len(files) > 1)):
        return _score(ref, files if files[1:] else files[0], output, verbatim, scoring, 1)
    with ExitStack() as opened:
        source: Any = files or [parse(text, "--row") for text in row or []]
        if files and len(files) == 1 and not has_set:
            source = opened.enter_context(as_file(sys.stdin.buffer if files == ["-"] else files[0]))
            if not (as_json or is_picture(source)):
                return _score(ref, source, output, verbatim, scoring, len(scoring["keep"]))
            if output and not as_json and files != ["-"]:
                return _score(ref, files, output, verbatim, scoring, 1)
        if output or keep:
            raise BadParameter("--output and --keep take files, and do not go with --json.")
        if row and not all(isinstance(one, list | dict) for one in source):
            raise BadParameter("write a row as [1, 2] or {age: 40}.", param_hint="--row")
        reply = remote.client().predict(ref, source, **asked).raw
    if as_json:
        return show_json(reply)
    warn(reply["warnings"])
    keys = files or range(1, len(source) + 1)
    if len(keys) != len(reply["predictions"]):
        raise BadParameter("give one table at a time, or add --json.")
    return _show(ref, ["FILE" if files else "ROW"], [[key] for key in keys], reply)


def _score(
    ref: str, data: Any, output: Path | None, verbatim: bool, options: Json, kept: int
) -> None:
    """`kept` columns come before the prediction. For pictures that is the file's name."""
    client = remote.client()
    if output:
        warn(client.score(ref, data, output, verbatim=verbatim, **options))
        note(f"Wrote {output}.")
        return
    is_preview = sys.stdout.isatty()
    with TemporaryFile() as result:
        warn(client.score(ref, data, result, verbatim=verbatim or is_preview, **options))
        result.seek(0)
        if is_preview:
            _preview(ref, result, kept)
        else:
            shutil.copyfileobj(result, sys.stdout.buffer)
            sys.stdout.flush()


def _preview(ref: str, result: IO[bytes], kept: int) -> None:
    """The first rows, each with the probability of its predicted class alone."""
    with io.TextIOWrapper(result, encoding="utf-8", newline="") as text:
        rows = csv.reader(text)
        header, first = next(rows), list(islice(rows, PREVIEW_ROWS))
        hidden = sum(1 for _ in rows)
    keys = [[number, *cells[:kept]] for number, cells in enumerate(first, 1)]
    fields = _as_reply(ref, header[kept:], [cells[kept:] for cells in first])
    _show(ref, ["ROW", *header[:kept]], keys, fields)
    if hidden:
        note(f"and {count(hidden, 'more row')}. `--output FILE` saves them all.")


def _as_reply(ref: str, header: list[str], rows: list[list[str]]) -> Json:
    def cells(start: str) -> list[list[str]]:
        """A title may have given way to a kept column's, and become `lower_2`."""
        places = [at for at, title in enumerate(header) if title.startswith(start)]
        return [[row[at] for at in places] for row in rows]

    fields: Json = {"predictions": [row[0] for row in rows]}
    if any(chances := cells("probability_")):
        fields["probabilities"] = [list(map(float, row)) for row in chances]
        fields |= _classes(ref, header[1 : 1 + len(chances[0])], fields["predictions"])
    else:
        fields["predictions"] = list(map(float, fields["predictions"]))
    for end in "lower", "upper":
        if any(ends := cells(end)):
            fields[end] = [float(value) for [value] in ends]
    if any(sets := cells("set")):
        fields["sets"] = [list(map(_spelt, json.loads(labels))) for [labels] in sets]
    fields["reasons"] = [
        [
            {"column": column, "value": value or None, "effect": float(effect)}
            for column, value, effect in zip(row[::3], row[1::3], row[2::3], strict=True)
        ]
        for row in cells("reason_")
    ]
    return fields


def _classes(ref: str, titles: list[str], predictions: list[str]) -> Json:
    """Titles are tidied and cut, so the model knows better. The predict-only key can't ask it."""
    try:
        model = remote.client().model(ref).raw
    except Forbidden:
        labels = [title.removeprefix("probability_") for title in titles]
        if {*predictions} <= {*labels}:
            return {"classes": labels}
        raise
    return {"classes": [*map(_spelt, model["classes"])], "class_names": model["class_names"]}


def _spelt(label: object) -> str:
    return label if isinstance(label, str) else json.dumps(label)


def _show(ref: str, header: list[str], keys: list[list[Any]], fields: Json) -> None:
    show_table(*answers(header, keys, fields), crop=False)
    if "classes" in fields and any(fields.get("reasons", ())):
        label = "the positive class" if len(fields["classes"]) == 2 else "the predicted class"
        with suppress(Forbidden):
            if (positive := remote.client().model(ref).extras()["positive_class"]) is not None:
                label = repr(_spelt(positive))
        note(f"Reasons say how far each value moved the chance of {label}, in percentage points.")
