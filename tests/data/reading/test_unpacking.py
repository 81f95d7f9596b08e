"""Small files that unpack to a lot are refused by their measures, and damaged ones clearly."""

import gzip
import io
import json
import os
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl
import pytest

from epochal.data.tables.reading.files import thrift
from epochal.data.tables.reading.files.apart import read_apart
from epochal.data.tables.reading.files.formats import read_grid
from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits
from epochal.specs.dataset import ReadOptions
from tests.data.reading.writers import npz, ods, ods_of, parquet, saved, xls, xlsx, xlsx_of, zipped

LONG = "lÿ€" * 10_000
ONE = "<c><v>1</v></c>"
SHARED = '<c t="s"><v>1</v></c>'


def sheet(rows, after=""):
    return xlsx_of(f"<sheetData>{rows}</sheetData>{after}", ["a", LONG])


def merged(cells):
    return f'<mergeCells><mergeCell ref="{cells}"/></mergeCells>'


def repeated(down, across, text="<text:p>a</text:p>"):
    return (
        f'<table:table-row table:number-rows-repeated="{down}"><table:table-cell '
        f'table:number-columns-repeated="{across}"' + ' office:value-type="string"' * bool(text)
    ) + f">{text}</table:table-cell></table:table-row>"


OVERSIZED = {
    "xlsx shared text": sheet(f"<row>{SHARED}</row>" * 100),
    "xlsx without references": sheet(f"<row>{ONE * 500}</row>{'<row/>' * 500}<row>{ONE}</row>"),
    "xlsx merged text": sheet(
        f"<row>{SHARED}</row>" + f"<row><c/>{ONE}</row>" * 100, merged("A1:A101")
    ),
    "xls shared text": xls([["a", "b"], *[["x" * 9000, LONG]] * 20]),
    "xls far cell": xls([["a"], *[[]] * 5000, [*[None] * 200, 1]]),
    "ods repeats": ods_of(repeated(1000, 1000)),
    "ods repeated text": ods_of(repeated(10, 10, f"<text:p>{LONG}</text:p>")),
    "ods spaces": ods_of(repeated(1, 1, '<text:p>a<text:s text:c="9000000"/></text:p>')),
    "ods far cell": ods_of(repeated(1, 99) + repeated(9999, 1, "") + repeated(1, 1)),
    "parquet categories": parquet({"a": pl.Series([LONG] * 100, dtype=pl.Categorical)}),
    "parquet page": parquet({"a": ["x" * 2_000_000]}),
    "json keys": json.dumps([{f"k{n}": 1} for n in range(1000)]),
    "json values": "[" + "[]," * 100_000 + "[]]",
    "gzip of long lines": gzip.compress(LONG.encode() * 100),
    "gzip of Parquet": gzip.compress(b"PAR1\x15" + bytes(2_000_000)),
    "gzip of zip": gzip.compress(b"PK\3\4" + bytes(2_000_000)),
    "zip": zipped({"a.csv": "1,2\n" * 300_000}),
    "npz as floats": npz(x=np.zeros((5000, 100), np.uint8), y=np.zeros(5000)),
    "npz labels": npz(x=np.zeros(100_000, bool), y=np.zeros(100_000, bool)),
}


@pytest.mark.parametrize("how", OVERSIZED)
def test_refused_by_what_it_would_take(read, how):
    assert len(OVERSIZED[how]) < 400_000
    with pytest.raises(TooLarge, match="max_upload_bytes"):
        read(OVERSIZED[how], {"max_upload_bytes": 1_000_000})


def test_a_file_that_aborts_its_reader_is_refused_and_the_next_is_read(read):
    whole = saved(
        partial(pl.DataFrame({"a": [1.5, None]}).write_parquet, compression="uncompressed")
    )
    file = io.BytesIO(whole)
    file.seek(4)
    page = thrift.read_struct(file)
    page[5][1] = -1  # its count of values, for which Polars then asks for exabytes
    with pytest.raises(Invalid, match="damaged"):
        read(b"PAR1" + thrift.written(page) + file.read())
    with pytest.raises(Invalid, match="damaged"):
        read_apart(os.abort)
    assert read(whole).info.rows == 2


def test_blank_repeats_and_huge_merges_cost_nothing(read):
    small = {"max_upload_bytes": 1_000_000}
    assert read(ods_of(repeated(3, 2) + repeated(1_000_000, 1024, "")), small).info.rows == 3
    assert read(sheet(f"<row>{ONE * 2}</row>" * 3, merged("A1:XFD1048576")), small).info.rows == 3


def body(content, most):
    limits = Limits(max_request_rows=most)
    return read_grid(io.BytesIO(content), ReadOptions(), limits, in_request=True)


@pytest.mark.parametrize(
    "write",
    [
        lambda rows: b"a,b\n" + b'1,"x\ny"\n\n,\n' * rows,
        lambda rows: b'{"a": 1}\n' * rows,
        lambda rows: parquet({"a": [1] * rows}),
        lambda rows: xlsx([["a", "b"], *[[1, 2]] * rows]),
    ],
    ids=["csv", "json", "parquet", "xlsx"],
)
def test_a_request_is_held_to_its_rows(write):
    assert body(write(200), 200).rows == 200
    with pytest.raises(TooLarge, match=r"Rows: 201 .* max_request_rows"):
        body(write(201), 200)
    with pytest.raises(TooLarge, match=r"Rows, at least: .* max_request_rows"):
        body(write(500), 200)


@pytest.mark.parametrize("write", [xlsx, xls, ods, parquet, lambda rows: json.dumps(rows).encode()])
def test_a_damaged_file_gives_a_table_or_a_refusal(read, write):
    whole = write([["a", "b"], ["x", "2"], ["y", "3"]])
    random = np.random.default_rng(0)
    for _ in range(40):
        content = bytearray(whole)
        content[random.integers(len(content))] = random.integers(256)
        with suppress(Invalid, TooLarge):
            assert read(bytes(content)).info.rows
