"""Parquet, xlsx and npz, and the stored form."""

import gzip
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from epochal.data import storage
from epochal.data.kinds import restore_dataset
from epochal.errors import Invalid, TooLarge
from tests.data.reading.writers import npz, parquet, workbook

CSV = """zip,share,count,day,at,opens,paid
02134,1.234,3,2024-01-02,2024-01-02 03:04:05,09:30,TRUE
10001,0.1,,2024-02-01,2024-02-01 00:00:01,10:00,FALSE
"""
NAMES = CSV.splitlines()[0].split(",")
ROWS = [
    ["02134", 1.234, 3, date(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5), time(9, 30), True],
    ["10001", 0.1, None, date(2024, 2, 1), datetime(2024, 2, 1, 0, 0, 1), time(10), False],
]


def test_parquet_gives_the_same_table_as_csv(read):
    frame = pl.DataFrame(ROWS, NAMES, orient="row").cast({"share": pl.Float32})
    assert read(parquet(frame)).frame.equals(read(CSV.lower()).frame)
    assert read(gzip.compress(parquet(frame))).info.rows == 2


def test_parquet_types(read):
    frame = pl.DataFrame(
        {
            "id": [2**53 + 1, 5],
            "cost": [Decimal("1.10"), None],
            "ratio": [0.5, float("inf")],
            "kind": pl.Series(["a", " b"], dtype=pl.Categorical),
            "at": pl.Series([datetime(1970, 1, 2, 1), None]).dt.replace_time_zone("Europe/Paris"),
            "code": [3.0, 1.5],
        }
    )
    assert read(parquet(frame), types="code:category").frame.rows() == [
        ("9007199254740993", 1.1, 0.5, "a", 86_400, "3"),
        ("5", None, None, "b", None, "1.5"),
    ]


@pytest.mark.parametrize("above", [[], [[], ["Shops"], []]])
@pytest.mark.parametrize("left", [[], [None, None]])
def test_a_workbook_gives_the_same_table_as_csv(read, above, left):
    rows = [left + row for row in [*above, NAMES, ROWS[0], [], ROWS[1]]]
    assert read(workbook(shops=rows)).frame.equals(read(CSV).frame)


def test_a_number_cell_is_not_in_doubt_beside_decimal_commas(read):
    assert read(workbook(a=[["x", "y"], [1.234, "2,5"]])).frame.rows() == [(1.234, 2.5)]


def test_sheets(read):
    book = workbook(notes=[["Read me"]], old=[["a", "b"], [1, 2]], new=[["c", "d"], [3, 4]])
    assert read(book).frame.columns == ["a", "b"]
    assert "sheet=" in read(book).info.warnings[0]
    assert read(book, sheet="New").frame.columns == ["c", "d"]
    with pytest.raises(Invalid, match="'notes', 'old', 'new'"):
        read(book, sheet="other")


@pytest.mark.parametrize("names", ["x y", "X Y", "features labels", "data target", "arr_0 arr_1"])
def test_npz(read, names):
    x = np.arange(6.0).reshape(3, 2)
    arrays = read(npz(**dict(zip(names.split(), (x, [[3], [5], [9]]), strict=True))))
    assert (arrays.inputs.tolist(), arrays.targets.tolist()) == (x.tolist(), [3, 5, 9])
    assert (arrays.info.shape, arrays.info.pixels, arrays.test_rows) == ([2], False, None)


def test_npz_as_keras_saves_it(read):
    images = np.full((3, 8, 8, 1), 255)
    arrays = read(npz(x_train=images, y_train=np.eye(3), x_test=images[:1], y_test=np.eye(3)[2:]))
    assert (arrays.info.shape, arrays.info.pixels, arrays.inputs.dtype) == ([8, 8], True, np.uint8)
    assert (arrays.targets.tolist(), arrays.test_rows.tolist()) == ([0, 1, 2, 2], [3])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npz(x=np.array([{}, {}]), y=[0, 1]), "pickle"),
        (npz(a=[1], b=[2]), "needs arrays x and y.*'a', 'b'"),
        (npz(x=[1, 2], y=[0]), "same number of rows"),
        (npz(x=[[1], [np.nan]], y=[0, 1]), r"x\[1\] holds NaN"),
        (npz(x=[1, 2], y=[[1, 2], [3, 4]]), "one-hot"),
        (npz(x=[[1]], y=[0], x_test=[[1, 2]], y_test=[0]), "differ in shape"),
        (npz(x=[1], y=[0])[:-30], "cut short"),
        (parquet({"a": [[1]]}), "'a' holds lists"),
        (parquet({"a": [1]})[:-5], "cut short"),
        (parquet({"a": []}), "no rows"),
        (workbook(a=[]), "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(read, content, message):
    with pytest.raises(Invalid, match=message):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        npz(x=np.zeros((1000, 100)), y=np.zeros(1000)),
        parquet({"a": np.zeros(100_000)}),
        parquet({"a": ["long" * 1000] * 100}),
        workbook(a=[["long" * 1000 + str(n)] for n in range(100)]),
        workbook(a=[["a"], *[[]] * 1000, {"ZZ": 1}]),
    ],
    ids=["npz", "parquet rows", "parquet text", "xlsx text", "xlsx far cell"],
)
def test_limits_count_after_decompression(read, content):
    assert len(content) < 100_000
    with pytest.raises(TooLarge, match="max_upload_bytes"):
        read(content, {"max_upload_bytes": 100_000})


def test_a_table_is_restored_as_it_was(read):
    table = read(CSV)
    assert restore_dataset(table.info, table.dump()).frame.equals(table.frame)


@pytest.mark.parametrize("labels", [["cat", "émeu"], [0.5, 2.0], [3, 9]])
def test_arrays_are_restored_as_they_were(read, labels):
    arrays = read(npz(x=np.eye(2).T, y=labels, x_val=[[2, 3]], y_val=labels[:1]))
    restored = restore_dataset(arrays.info, arrays.dump())
    assert restored.inputs.tolist() == [[1, 0], [0, 1], [2, 3]]
    assert restored.targets.tolist() == [*labels, labels[0]]
    assert (restored.validation_rows.tolist(), restored.test_rows) == ([2], None)


@pytest.mark.parametrize("content", [CSV, npz(x=[1], y=[0])], ids=["table", "arrays"])
def test_a_newer_stored_format_is_refused(read, content, monkeypatch):
    dataset = read(content)
    with monkeypatch.context() as newer:
        newer.setattr(storage, "FORMAT", storage.FORMAT + 1)
        stored = dataset.dump()
    with pytest.raises(Invalid, match="Upgrade"):
        restore_dataset(dataset.info, stored)
