"""`epochal predict`"""

import csv
import io
import shutil
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Annotated, Any

from typer import Argument, BadParameter, Option

from epochal.cli.arguments import names, parse, read_options
from epochal.cli.manage import ModelRef
from epochal.cli.output import count, note, show_json, show_table, warn
from epochal.cli.remote import AsJson, Read, remote
from epochal.cli.views import Json, titled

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
    reading = read_options(read)
    scoring = {"keep": names(keep) or [], "digit": digit, **reading}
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
        reply = remote.client().predict(ref, source, digit=digit, **reading).raw
    if as_json:
        return show_json(reply)
    warn(reply["warnings"])
    keys = files or range(1, len(source) + 1)
    if len(keys) != len(reply["predictions"]):
        raise BadParameter("give one table at a time, or add --json.")
    return show_answers(["FILE" if files else "ROW"], ([key] for key in keys), reply)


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
    fields: Json = {"predictions": [cells[kept] for cells in first]}
    if len(header) > kept + 1:
        model = remote.client().model(ref).raw
        labels, fields["class_names"] = model["classes"], model["class_names"]
        fields["classes"] = [x if isinstance(x, str) else str(x).lower() for x in labels]
        fields["probabilities"] = [list(map(float, cells[kept + 1 :])) for cells in first]
    else:
        fields["predictions"] = list(map(float, fields["predictions"]))
    show_answers(
        ["ROW", *header[:kept]],
        ([number, *cells[:kept]] for number, cells in enumerate(first, 1)),
        fields,
    )
    if hidden:
        note(f"and {count(hidden, 'more row')}. `--output FILE` saves them all.")


def show_answers(header: list[str], keys: Iterable[list[Any]], fields: Json) -> None:
    """Each row's `keys`, then its prediction and, for a class, how likely that is."""
    if probabilities := fields.get("probabilities"):
        titles = ["PREDICTION", "PROBABILITY"]
        chosen = zip(fields["predictions"], probabilities, strict=True)
        place = fields["classes"].index  # With class weights, not always the likeliest.
        shown = titled(fields["classes"], fields.get("class_names"))
        answers = [[shown[place(it)], f"{shares[place(it)]:.1%}"] for it, shares in chosen]
    else:
        titles, answers = ["PREDICTION"], [[f"{value:.7g}"] for value in fields["predictions"]]
    rows = (key + answer for key, answer in zip(keys, answers, strict=True))
    show_table(header + titles, rows, crop=False)
