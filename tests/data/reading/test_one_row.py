"""The quick ways of reading and writing one row of CSV agree with the general ones."""

import csv
import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epochal.data.protocols import TableSchema
from epochal.data.sources import table_file
from epochal.data.tables.reading.one_row import read_one_row
from epochal.errors import Invalid
from epochal.limits import Limits
from epochal.server.serving.csv_output import to_csv
from epochal.specs.dataset import Column

NAMES = ["id", "size", "kind", "y"]
WANTED = [
    Column.model_construct(name="size", type="number"),
    Column.model_construct(name="kind", type="category"),
]
SCHEMA = TableSchema(WANTED, NAMES, "y")
CELLS = [
    "",
    "7",
    " 1.234",
    "1,234",
    "2,5",
    "NA",
    "a b",
    "é",
    "Total",
    "kind",
    '"a,b"',
    'a"b',
    "a;b",
    "Source: x",
]


def outcome(read, body):
    try:
        found = read(body, SCHEMA)
    except Invalid as error:
        return str(error)
    return found and repr(({name: [*cells] for name, cells in found[0].items()}, found[1]))


def generally(body, schema):
    return table_file(body, Limits()).columns(schema)


@settings(max_examples=400)
@given(
    st.sampled_from(
        [[], NAMES, NAMES[:3], ["kind", "size"], ['"size"', " kind"], ["size", "Kind"]]
    ),
    st.lists(st.sampled_from(CELLS), min_size=4, max_size=4),
    st.integers(2, 4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_a_row_is_read_alike_or_left(header, cells, width, separator, ending):
    rows = filter(None, [header, cells[: len(header) or width]])
    body = "".join(separator.join(row) + ending for row in rows).encode()
    assert outcome(read_one_row, body) in (None, outcome(generally, body))


@pytest.mark.parametrize(
    "body", [b"size,kind\n1.5,a", b'\xef\xbb\xbf"kind";"size"\r\n"a";2\r\n', b"3,1.5,a\n"]
)
def test_what_programs_write_is_never_left(body):
    assert outcome(read_one_row, body) == outcome(generally, body)


@given(
    st.text('a=-+1. ,"\n\t@\uff1d') | st.booleans() | st.integers(-9, 9), st.floats(0, 1, width=32)
)
def test_a_row_is_written_alike(label, share):
    columns = {"=name": [label], "share": np.float32([share])}
    quick, general = (
        [*csv.reader(io.StringIO(to_csv(each).decode()))]
        for each in (columns, pl.DataFrame(columns))
    )
    assert (quick[0], quick[1][0]) == (general[0], general[1][0])
    assert np.float32(quick[1][1]) == np.float32(share)
