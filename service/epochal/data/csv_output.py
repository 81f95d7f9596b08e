"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

# A sign in front of a plain number starts no formula, so labels such as -1 stay as they are.
FORMULA = re.compile(r"[\t\r\n]|\s*(?![-+][0-9]+(?:\.[0-9]+)?\Z)[-+=@\uff0b\uff0d\uff1d\uff20]")


def to_csv(columns: Mapping[str, Iterable[Any]], verbatim: bool = False) -> bytes:
    """Write UTF-8 CSV. Unless `verbatim`, text that could run as a formula gets a leading `'`."""
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(_cells(columns, verbatim))
    writer.writerows(zip(*(_cells(values, verbatim) for values in columns.values()), strict=True))
    return output.getvalue().encode(errors="replace")


def _cells(values: Iterable[Any], verbatim: bool) -> list[Any]:
    if isinstance(values, np.ndarray):
        values = values.tolist()
    return [
        (value if verbatim or not FORMULA.match(value) else "'" + value)
        if isinstance(value, str)
        else (value if value == value else None)  # NaN is an empty cell
        for value in values
    ]
