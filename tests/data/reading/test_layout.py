"""However a delimited file was saved, it gives the clean file's table or a clear refusal."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epochal.data.tables.reading.files import delimited
from epochal.errors import Invalid, TooLarge

CLEAN = """city,price,day,rooms
Zürich,1200.5,2024-01-31,3
São Paulo,80.25,2024-02-01,
Zürich,-7,2024-02-02,5
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "sep line": "sep=;\n" + EUROPEAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Flats for sale\n\n" + CLEAN,
    "padded title": "Flats for sale,,,\n,,,\n" + CLEAN,
    "title with commas": "Flats, houses; and more\n" + EUROPEAN,
    "export details": "Exported,2024-03-01\nBy,Sales\n" + CLEAN,
    "group names": "Place,Offer,,\n" + CLEAN,
    "units": HEADER + ",EUR,,count\n" + BODY,
    "totals": CLEAN + "Total,1273.75,,8\n",
    "joined files": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": "".join(
        '"' + '", "'.join(line.split(",")) + '"\n' for line in CLEAN.splitlines()
    ),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator in header": HEADER.replace("\n", ",\n") + BODY,
    "empty first column": "".join("," + line for line in [HEADER, *ROWS]),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_file_saved_another_way_is_the_same_dataset(read, how):
    table = read(SAVED_AS[how])
    assert table.frame.to_dict(as_series=False) == {
        "city": ["Zürich", "São Paulo", "Zürich"],
        "price": [1200.5, 80.25, -7],
        "day": [1706659200, 1706745600, 1706832000],
        "rooms": [3, None, 5],
    }
    assert table.dump() == read(CLEAN).dump()


@pytest.mark.parametrize("how", ["title", "units", "totals", "joined files", "group names"])
def test_no_row_is_skipped_in_silence(read, how):
    assert "Skipped" in read(SAVED_AS[how]).info.warnings[0]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("0,0,0\n0,1,1\n1,0,1\n1,1,0\n", ["column_1", "column_2", "column_3"], 4),
        ("1,2,3\n4,5,6\n", ["column_1", "column_2", "column_3"], 2),
        ("?,a\n2,b\n3,c\n", ["column_1", "column_2"], 3),
        ("1,,\n2,5,x\n3,6,y\n", ["column_1", "column_2", "column_3"], 3),
        ("p,x\ne,x\np,b\n", ["column_1", "column_2"], 3),
        ("1,5;2,5\n3,5;4,5\n", ["column_1", "column_2"], 2),
        (" 1.5  2  a\n10.5  3  b\n", ["column_1", "column_2", "column_3"], 2),
        ("colour,size\nred,big\nblue,small\n", ["colour", "size"], 2),
        ("country,2019,2020\nPeru,5,6\nChad,7,8\n", ["country", "2019", "2020"], 2),
        ("0,1,2\n0.5,0.1,7\n0.2,0.3,8\n", ["0", "1", "2"], 2),
        ("0,1,2,3,4,5,label\n7,8,9,7,8,9,1\n7,8,9,7,8,9,0\n", [*"012345", "label"], 2),
        (",a\n0,x\n1,y\n", ["column_1", "a"], 2),
        ("a,a,,a_2\n1,2,3,4\n", ["a", "a_3", "column_3", "a_2"], 1),
        ('"net\nprice",^b$,*\n1,2,3\n', ["net price", "^b$", "*"], 1),
        ("x^2,y\n1,2\n", ["x^2", "y"], 1),
        ("1,2,\n3,4,\n", ["column_1", "column_2"], 2),
        ("city\nNew York\nSan Jose\n", ["city"], 2),
        ("tags,n\na;b;c,1\nd;e;f,2\n", ["tags", "n"], 2),
        ("brand,n\nShell,1\nEsso,2\nTotal,9\n", ["brand", "n"], 3),
        ("age,city\nold,Rome\n31,Paris\n32,Oslo\n33,Bern\n", ["age", "city"], 4),
        ("size,colour\nbig,red\nsmall,blue\nbig,size\n", ["size", "colour"], 3),
    ],
)
def test_the_header_is_told_from_the_data(read, text, names, rows):
    table = read(text)
    assert (table.frame.columns, table.info.rows) == (names, rows)


def test_options_override_what_is_told_from_the_file(read):
    assert read("7,9\n1,2\n", header="true").frame.columns == ["7", "9"]
    assert read("a,b\nc,d\n", header="false").info.rows == 2
    assert read("1,2\n3,4\n", columns='x,"y, z"').frame.columns == ["x", "y, z"]
    assert read("a,b\n3,4\n", columns="x,y").frame.rows() == [(3, 4)]
    assert read("a:b\n3:4\n", separator=":").frame.rows() == [(3, 4)]
    assert (
        read("город,n\nЮжный,1\n".encode("cp1251"), encoding="cp1251").frame["город"][0] == "Южный"
    )


def test_symbols_do_not_make_utf8_look_like_another_encoding(read):
    assert read("a,b\n<b>x</b>,ē\n€5x,<b>x</b>\n").frame["b"][0] == "ē"


def test_loose_quotes_stay_text(read):
    table = read('item,n\n4" nail,1\nbolt,2\n6" nail,3\n')
    assert table.frame["item"].to_list() == ['4" nail', "bolt", '6" nail']


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b\n1,2\n\n3,4,5\n6,7\n", {}, "Line 4 has 3 cell"),
        ("a,b\n1,2,3\n", {}, "Line 2 has 3 cell"),
        ("a,b\n1,2,3\n4,5,6\n", {}, "Line 2 has 3 cell"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", {}, "Line 3 has 2 cell"),
        ('a,b\n"x\ny",1\n' + "z,2\n" * 500 + "z,2,3\n", {}, "Line 504 has 3 cell"),
        ("a,b,c\n" + '"x,y",1,\n,,\n' * 200 + "z,2", {}, "Line 402 has 2 cell"),
        ('a,b\n1,"x\n2,y\n', {}, "Line 2 opens a quote"),
        ('a,b\n1,"x\n2,"y\n3,z\n', {}, "Line 2 opens a quote"),
        ('a,b\n1,2\n3,"x', {}, "Line 3 opens a quote"),
        ("a,b\n1,2\n3,\x004\n", {}, "Line 3 has a NUL"),
        ("", {}, "no rows"),
        ("a,b\n", {}, "no rows"),
        ('[{"a": 1}', {}, "JSON"),
        (b"\x89PNG\r\n", {}, "an image"),
        (b"a,b\n\x81\x8d,1\n", {}, "encoding="),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "cut short"),
        (CLEAN, {"encoding": "klingon"}, "encoding: .*klingon"),
        (CLEAN, {"columns": "a,b"}, "2 names for the file's 4"),
        (CLEAN, {"columns": "a,b,c,a"}, "different"),
        (CLEAN, {"types": "cost:number"}, "no column 'cost'"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_refusal_names_the_cause(read, content, options, message):
    with pytest.raises(Invalid, match=message):
        read(content, **options)


def test_a_file_that_is_split_in_pieces(read, monkeypatch):
    content = HEADER + BODY * 50 + "Ulm , 1,2024-01-01,\n,,,\n" + BODY * 50
    whole = read(content).frame
    monkeypatch.setattr(delimited, "PIECE_BYTES", 100)
    assert read(content).frame.equals(whole)
    with pytest.raises(Invalid, match="Line 304 has 2 cell"):
        read(content + "Ulm,1\n" + BODY)


def test_limits_count_after_decompression(read):
    small = {"max_upload_bytes": 100_000}
    with pytest.raises(TooLarge, match="after decompression"):
        read(gzip.compress(b"1,2\n" * 100_000), small)
    with pytest.raises(TooLarge, match="in memory"):
        read("a," * 999 + "a\n" + "\n" * 1000, small)
    with pytest.raises(Invalid, match="max_columns"):
        read(CLEAN, {"max_columns": 3})


WORDS = st.text('ab ,;"\n\té=', max_size=6).map(lambda text: f"w{text}z")


@settings(max_examples=60)
@given(
    rows=st.lists(
        st.tuples(st.floats(allow_nan=False, allow_infinity=False), WORDS, st.none() | WORDS),
        min_size=1,
        max_size=8,
    ),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_comes_back(read, rows, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("x", "p", "q"), *rows])
    assert read(text.getvalue(), decimal="point").frame.rows() == rows


PIECES = [*',,,;\t\n\n\n\r" a10.-', "NA", "1e999", "01/02/2020", "12:30", "Total", "\xa0", "²", "%"]


@settings(max_examples=250)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_a_table_or_a_refusal(read, text):
    try:
        table = read(text)
    except Invalid:
        return
    assert table.frame.shape == (table.info.rows, len(table.info.columns))
    json.dumps(table.info.model_dump(), allow_nan=False)
