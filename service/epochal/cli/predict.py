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
from epochal.cli.views import Json

PREVIEW_ROWS = 20


def predict(
    ref: ModelRef,
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="FILE",
            help="A table in any upload format, PNG or JPEG images, or - for standard input.",
        ),
    ] = None,
    row: Annotated[
        list[str] | None,
        Option(metavar="JSON", help="A row, as a list or an object. May be repeated."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write a table's results to a CSV or .parquet.")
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
    """Predict from a table, images or single rows.

    A table's results are CSV when piped, and a preview in a terminal.
    """
    from epochal.client import as_file, is_picture

    if bool(files) == bool(row):
        raise BadParameter("give either a FILE or --row.")
    reading = read_options(read)
    with ExitStack() as opened:
        source: Any = files or [parse(text, "--row") for text in row or []]
        if files and len(files) == 1:
            source = opened.enter_context(as_file(sys.stdin.buffer if files == ["-"] else files[0]))
            if not (as_json or is_picture(source)):
                return _score(ref, source, output, names(keep) or [], verbatim, reading)
        if output or keep:
            raise BadParameter("--output and --keep take one table, and do not go with --json.")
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
    ref: str, table: IO[bytes], output: Path | None, keep: list[str], verbatim: bool, read: Json
) -> None:
    client, options = remote.client(), {"keep": keep, **read}
    if output:
        warn(client.score(ref, table, output, verbatim=verbatim, **options))
        note(f"Wrote {output}.")
        return
    is_preview = sys.stdout.isatty()
    with TemporaryFile() as result:
        warn(client.score(ref, table, result, verbatim=verbatim or is_preview, **options))
        result.seek(0)
        if is_preview:
            _preview(ref, result, len(keep))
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
        labels = remote.client().model(ref).raw["classes"]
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
        answers = [[label, f"{shares[place(label)]:.1%}"] for label, shares in chosen]
    else:
        titles, answers = ["PREDICTION"], [[f"{value:.7g}"] for value in fields["predictions"]]
    rows = (key + answer for key, answer in zip(keys, answers, strict=True))
    show_table(header + titles, rows, crop=False)
