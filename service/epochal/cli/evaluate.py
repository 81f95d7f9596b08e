"""`epochal evaluate`"""

import sys
from typing import Annotated

from typer import Argument, Option

from epochal.cli.arguments import read_options
from epochal.cli.manage import ModelRef
from epochal.cli.output import show_one
from epochal.cli.remote import AsJson, Read, remote
from epochal.client import descriptions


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
    show_one(evaluation, descriptions.evaluation, as_json)
