"""Tables as pandas, R, spreadsheets, APIs and archivers write them."""

import base64
import gzip
import io
import json
import pickle
import tarfile
import uuid
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epochal.data.tables.reading.files import thrift
from epochal.errors import Invalid
from tests.data.reading.writers import npz, ods, parquet, saved, xls, xlsx, zipped

FRAME = pd.DataFrame({"town": ["Ulm", "Köln", "Ulm"], "size": [1.234, 2, None], "y": [3, 9, 4]})
CSV = FRAME.to_csv(index=False)
ROWS = [["Ulm", 1.234, 3], ["Köln", 2, 9], ["Ulm", None, 4]]
RECORDS = [dict(zip(FRAME, row, strict=True)) for row in ROWS]
SAME = {
    **{
        orient: FRAME.to_json(orient=orient)
        for orient in ("records", "columns", "index", "split", "table")
    },
    "lines": FRAME.to_json(orient="records", lines=True),
    "NaN": json.dumps(FRAME.to_dict("records"), indent=2).encode("utf-16"),
    "lists": json.dumps(FRAME.to_dict("list")),
    "header row": json.dumps([list(FRAME), *ROWS]),
    "lists on lines": "\n".join(map(json.dumps, [list(FRAME), *ROWS])),
    "absent keys": json.dumps([{k: v for k, v in row.items() if v} for row in RECORDS]),
    "reply": json.dumps({"count": 3, "links": [{"next": None}], "results": RECORDS}),
    "rows and names": json.dumps({"columns": [{"name": name} for name in FRAME], "rows": ROWS}),
    "xls": xls([list(FRAME), *ROWS]),
    "ods": ods([list(FRAME), *ROWS]),
    "zip": zipped({"a.csv": CSV}),
    "zip from a Mac": zipped(
        {"d/": "", "d/a.csv": CSV, "d/.DS_Store": "\0", "__MACOSX/d/._a.csv": "\0"}
    ),
    "zip with papers": zipped({"README.txt": "Hello", "a.data": CSV, "a.names": "town"}),
    "zipped xlsx": zipped({"a.xlsx": xlsx([list(FRAME), *ROWS])}),
    "zipped gzip": zipped({"a.json.gz": gzip.compress(json.dumps(RECORDS).encode())}),
    "index": FRAME.set_axis([7, 2, 5]).to_csv(),
    "index twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "index in xlsx": saved(FRAME.to_excel),
    "index in Parquet": parquet(FRAME.to_dict("list") | {"__index_level_0__": [7, 2, 5]}),
    "write.table": '"town" "size" "y"\n"1" "Ulm" 1.234 3\n"2" "Köln" 2 9\n"3" "Ulm" NA 4\n',
    "write.table, tabs": "town\tsize\ty\n1\tUlm\t1.234\t3\n2\tKöln\t2\t9\n3\tUlm\tNA\t4\n",
    "write.table, commas": '"town","size","y"\n"a","Ulm",1.234,3\n"b","Köln",2,9\n"c","Ulm",NA,4',
    "write.csv": '"","town","size","y"\n"a","Ulm",1.234,3\n"b","Köln",2,9\n"c","Ulm",NA,4\n',
}


@pytest.mark.parametrize("how", SAME)
def test_the_same_table(read, how):
    table = read(SAME[how])
    assert table.frame.select(list(FRAME)).equals(read(CSV).frame)
    for column in table.info.columns:
        if column.name not in {*FRAME, "index"}:  # the index is never an input
            assert column.type == "text"
            assert f"'{column.name}' only labels the rows" in " ".join(table.info.warnings)


@pytest.mark.parametrize(
    ("index", "types"),
    [
        (pd.date_range("2024-01-01", periods=3), ["date"]),
        ([1999, 2000, 2001], ["number"]),
        ([0.5, 0.7, 0.9], ["number"]),
        (["a", "b", "a"], ["category"]),
        (pd.Index([7, 2, 5], name="age"), ["number"]),
        (pd.MultiIndex.from_arrays([["a", "a", "b"], [4, 5, 6]]), ["category", "text"]),
    ],
)
def test_an_index_that_holds_data_is_kept(read, index, types):
    columns = read(FRAME.set_axis(index).to_csv()).info.columns
    assert [column.type for column in columns[:-3]] == types


def test_an_index_may_be_given_a_type(read):
    assert read(FRAME.to_csv(), types="column_1:number").frame["column_1"].to_list() == [0, 1, 2]


@pytest.mark.parametrize("write", [lambda frame: frame.to_csv(), lambda f: saved(f.to_excel)])
def test_two_rows_of_names_are_joined(read, write):
    sales = pd.DataFrame({"shop": list("aabbcc"), "n": range(6), "cost": range(10, 16)})
    table = read(write(sales.groupby("shop").agg(["min", "max"])))
    assert table.frame.columns == ["shop", "n min", "n max", "cost min", "cost max"]
    assert table.frame.rows() == [("a", 0, 1, 10, 11), ("b", 2, 3, 12, 13), ("c", 4, 5, 14, 15)]


@pytest.mark.parametrize("write", [xlsx, xls, ods])
@pytest.mark.parametrize("margin", [0, 2])
def test_merged_cells(read, write, margin):
    rows = [
        ["Sales by shop", None, None, None, None],
        ["shop", "Food", None, "Drink", None],
        [None, "Q1", "Q2", "Q1", "Q2"],
        ["a", 1, 2, 3, 4],
        [None, 5, None, 7, 8],
        ["b", 9, 1, 2, 3],
        [None, 4, 5, 6, 7],
    ]
    merges = [(0, 0, 0, 4), (1, 2, 0, 0), (1, 1, 1, 2), (1, 1, 3, 4), (3, 4, 0, 0), (3, 4, 2, 2)]
    rows = [[None]] * margin + [[None] * margin + row for row in rows]
    frame = read(write(rows, [[at + margin for at in merge] for merge in merges])).frame
    assert frame.columns == ["shop", "Food Q1", "Food Q2", "Drink Q1", "Drink Q2"]
    assert frame["shop"].to_list() == ["a", "a", "b", None]
    assert frame["Food Q2"].to_list() == [2, 2, 1, 5]


@pytest.mark.parametrize("title", ["Source,Survey unit\n\n", "Source,Survey unit,,\n", "Output\n"])
@pytest.mark.parametrize("years", ["2021,2022", "2022,2021"])
def test_a_title_over_years(read, title, years):
    table = read(f"{title}name,code,{years}\nx,k,2.5,3.5\nz,l,3.5,4.5\nw,m,5.5,7.5\n")
    assert (table.frame.columns, table.info.rows) == (["name", "code", *years.split(",")], 3)


@pytest.mark.parametrize("title", ["Source;Survey", "sep=;", '"Source";"Survey"'])
def test_a_title_is_no_header_over_row_names(read, title):
    table = read(f"{title}\nname;2021;2022\nx;2.5;3.5\nz;3.5;4.5\n")
    assert (table.frame.columns, table.info.rows) == (["name", "2021", "2022"], 2)


def test_inner_objects_become_columns_and_lists_are_left_out(read):
    table = read('[{"a": {"b": 1, "c": {"d": true}}, "tags": [1]}, {"a": null, "tags": []}]')
    assert table.frame.to_dict(as_series=False) == {"a.b": [1, None], "a.c.d": ["true", None]}
    assert "'tags' holds lists" in table.info.warnings[0]


def test_an_item_of_a_list_is_a_row_whatever_it_holds(read):
    table = read('[{"a": 50, "b": 1, "history": [{"a": 1, "b": 1}, {"a": 2, "b": 2}]}]')
    assert table.frame.rows() == [(50, 1)]


def test_booleans_in_json_are_booleans(read):
    assert read('[{"y": true}, {"y": false}, {"y": null}]').info.columns[0].notation.boolean


def test_a_column_named_like_a_level_is_data(read):
    assert read("level_1,y\n7,1\n2,2\n5,3\n").info.columns[0].type == "number"


@pytest.mark.parametrize("write", [xlsx, lambda rows: json.dumps(rows).encode()])
def test_a_float_among_text_keeps_its_digits_and_its_point(read, write):
    rows = [["kind", "size"], [1.125, 1.125], ["other", "2,5"], ["more", "4.500"]]
    table = read(write(rows), decimal="comma")
    assert table.frame.rows() == [("1.125", 1.125), ("other", 2.5), ("more", 4500)]


KEYS = st.sampled_from(["a", "", "0", "data", "columns", "index", "name", "^a$"])
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 2**70, 10**400, 1.5, float("inf"), "x", "", "1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)


@settings(max_examples=150)
@given(st.lists(VALUES, max_size=3) | st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_json_gives_a_table_or_a_refusal(read, value):
    with suppress(Invalid):
        table = read(json.dumps(value))
        assert table.frame.shape == (table.info.rows, len(table.info.columns))


def with_footer(content, change):
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    footer = thrift.read_struct(io.BytesIO(content[start:]))
    change(footer)
    ending = thrift.written(footer)
    return content[:start] + ending + len(ending).to_bytes(4, "little") + b"PAR1"


def test_parquet_with_a_fixed_offset(read):
    def to_offset(footer):
        pair = footer[5][1][0]
        pair[2] = base64.b64encode(base64.b64decode(pair[2]).replace(b"Turkey", b"+05:30"))

    noon = datetime(2024, 1, 1, 12, tzinfo=UTC)
    content = parquet({"at": pl.Series([noon]).dt.convert_time_zone("Turkey")})
    assert read(with_footer(content, to_offset)).frame.item() == noon.timestamp()


def test_parquet_types_that_only_arrow_knows(read):
    frame = {"wait": [timedelta(seconds=1.5)], "n": pl.Series([7], dtype=pl.Int128)}
    assert read(parquet(frame)).frame.rows() == [(1.5, 7)]


def test_parquet_with_fields_of_another_writer(read):
    def add_fields(footer):
        details = footer[4][1][0][1][1][0][3]
        details[11], details.kinds[11] = 0, 6
        details[15], details.kinds[15] = (thrift.BINARY, [b"x"]), thrift.LIST
        unknown = thrift.Struct()
        unknown[99], unknown.kinds[99] = thrift.Struct(), thrift.STRUCT
        column = footer[2][1][1]
        column[10], column.kinds[10] = unknown, thrift.STRUCT

    assert read(with_footer(parquet({"a": [0.5, 2]}), add_fields)).frame.rows() == [(0.5,), (2,)]


@pytest.mark.parametrize("length", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-TUE", "D", "h", "min"])
def test_a_pandas_period_in_parquet_is_its_start(read, length):
    period = pd.Period(date(2024, 2, 7), length)
    kind = pl.Extension("pandas.period", pl.Int64, json.dumps({"freq": period.freqstr}))
    table = read(parquet({"p": pl.Series([period.ordinal, None]).ext.to(kind)}))
    assert table.frame["p"].to_list() == [period.start_time.timestamp(), None]


def test_parquet_columns_that_cannot_be_used_are_named(read):
    key = uuid.UUID(int=2**127 + 1000)
    table = read(parquet({"id": [key.bytes], "photo": [b"\xff" * 99], "tags": [[1]], "^a$": [1]}))
    assert table.frame.to_dict(as_series=False) == {"id": [f"0x{key.hex}"], "^a$": [1]}
    assert "'photo' holds binary" in table.info.warnings[0]
    assert "'tags' holds lists" in table.info.warnings[1]


def tar():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("% Weather\n\n@RELATION t\n@attribute a numeric\n@data\n1\n", "ARFF"),
        ("1 1:0.5 3:2\n-1 2:1\n", "LIBSVM"),
        ("<rows>\n<row a='1'/></rows>", "XML"),
        ("-- dump\nCREATE TABLE a (b, c);\n", "SQL"),
        (b"$FL2@(#) IBM SPSS", "SPSS"),
        (saved(FRAME[["y"]].to_stata), "Stata"),
        (saved(lambda file: FRAME.to_stata(file, version=118)), "Stata"),
        (saved(pl.DataFrame(ROWS[0][:1]).write_ipc), "Feather"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "R data"),
        (pickle.dumps(ROWS), "pickle"),
        (tar(), "tar archive"),
        (zipped({"word/document.xml": "", "[Content_Types].xml": ""}), "Word"),
        (zipped({"train.csv": CSV, "test.csv": CSV}), "'train.csv', 'test.csv'. Upload one"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"c.csv": CSV})})}), "three times"),
        (zipped({}), "no files"),
        (bytes(range(256)), "reads CSV, TSV, JSON"),
        ('{"a": [1, 2], "b": [1]}', "differ in length"),
        ('[{"a": 1}, 5]', "Row 2"),
        ("[[1, 2], [3]]", "Row 2 has 1"),
        ("[]", "no rows"),
        (json.dumps({"data": {"shop": {"items": RECORDS}}}), "too deep"),
        (json.dumps([{"page": 1}, RECORDS]), "holds no table"),
        ("[" * 5000, "damaged"),
        ('[{"a": "\\ud800"}]', "damaged"),
        ('[{"\\ud800": 1}]', "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_is_not_read_is_named(read, content, message):
    with pytest.raises(Invalid, match=message):
        read(content)


def test_arrays_inside_a_zip(read):
    assert read(zipped({"a.npz": npz(x=[1, 2], y=[0, 1])})).info.rows == 2
