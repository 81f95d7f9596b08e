"""A value means the same at upload, in JSON and in a CSV body."""

import csv
import io
import math
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epochal.data.protocols import ArraySchema, TableSchema
from epochal.data.sources import Values, table_file
from epochal.data.tables.reading import series
from epochal.data.tables.reading.cells import Unreadable, read_category, read_quantity
from epochal.errors import Invalid, TooLarge
from epochal.limits import Limits
from epochal.server.serving.csv_output import to_csv
from epochal.specs.dataset import Notation

TRAINING = """id;Net Price;churn;doors;day;paid
1;1,5;Yes;3;13/01/2024;TRUE
2;2,25;No;many;14/01/2024;FALSE
3;7;No;few;15/01/2024;TRUE
"""
ROW = {"Net Price": 1.234, "doors": 3, "day": "2024-02-01", "paid": True}
EXPECTED = {"Net Price": [1.234], "doors": ["3"], "day": [1706745600], "paid": ["TRUE"]}


def as_lists(columns):
    return {name: [v if v == v else None for v in values] for name, values in columns.items()}


def array_from_csv(body, width, limits):
    return table_file(body, limits).numbers(ArraySchema([width]))[0]


def reader_for(table, unused):
    """Reads JSON rows or CSV text as a model that predicts `churn` would."""
    names = table.frame.columns
    wanted = [column for column in table.info.columns if column.name not in unused]

    def given(rows, **limits):
        if isinstance(rows, str):
            source = table_file(rows.encode(), Limits(**limits))
        else:
            source = Values(rows) if isinstance(rows, list) else rows
        return as_lists(source.columns(TableSchema(wanted, names, "churn"))[0])

    return given


@pytest.fixture(scope="module")
def inputs(read):
    return reader_for(read(TRAINING), ("id", "churn"))


@pytest.mark.parametrize(
    "rows",
    [
        [ROW],
        [dict(reversed(ROW.items()))],
        [ROW | {"churn": "No", "extra": [1, {}]}],
        [ROW | {"doors": 3.0, "paid": "true"}],
        [ROW | {"doors": " 3.0", "day": "01/02/2024", "Net Price": "1,234"}],
        [ROW | {"doors": np.int64(3), "day": 1706745600, "Net Price": np.float64(1.234)}],
        [{"net_price": "1.234", "DOORS": "3", " day": "1 Feb 2024", "paid": "True"}],
        [[1.234, 3, "2024-02-01", True]],
        [[9, 1.234, 3, "2024-02-01", True]],
        [[9, 1.234, "No", 3, "2024-02-01", True]],
        "Net Price,doors,day,paid\n1.234,3,2024-02-01,true\n",
        "paid;churn;day;doors;net price\r\nTRUE;No;01/02/2024;3.0;1,234\r\n",
        "New customers\n\nNet Price,doors,day,paid,note\n1.234,3,2024-02-01,true,x\n,,,,\n",
        "1.234,3,2024-02-01,true",
        "9;1,234;No;3;01/02/2024;TRUE\n",
    ],
    ids=str,
)
def test_one_row_written_many_ways(inputs, rows):
    assert inputs(rows) == EXPECTED


def test_the_training_file_reads_as_it_was_uploaded(read, inputs):
    table = read(TRAINING)
    uploaded = table.frame.drop("id", "churn").to_dict(as_series=False)
    assert inputs(TRAINING) == inputs(table) == uploaded


def test_a_long_csv_reads_as_a_short_one_does(inputs):
    header, rows = TRAINING.split("\n", 1)
    long = f"{header}\n{rows * 100}"
    assert inputs(long) == {name: values * 100 for name, values in inputs(TRAINING).items()}
    with pytest.raises(Invalid, match="Row 301, column 'Net Price': 'x'"):
        inputs(long + "4;x;No;few;;\n")


def test_another_table_takes_the_training_types(read, inputs):
    assert inputs(read("doors,Net Price,day,paid\n3.0,1.234,2024-02-01,true\n")) == EXPECTED


def test_a_csv_may_show_that_it_has_another_decimal_mark(read):
    inputs = reader_for(read('a,b\n"1,000.5",0.5\n'), ())
    assert inputs("a;b\n1,234;0,5\n") == {"a": [1.234], "b": [0.5]}
    assert inputs('a,b\n"1,234",0.5\n') == {"a": [1234], "b": [0.5]}


def test_a_headerless_file_of_words_loses_no_row(read):
    inputs = reader_for(read("p,x,s\ne,x,y\np,b,s\n"), ["column_1"])
    assert inputs("x,s\nb,y\n") == {"column_2": ["x", "b"], "column_3": ["s", "y"]}
    assert inputs("column_3,column_2\ns,x\n") == {"column_2": ["x"], "column_3": ["s"]}


def test_an_empty_last_cell_does_not_shift_a_headerless_row(read):
    inputs = reader_for(read("id,a,b\n1,2,3\n"), ["id"])
    assert inputs("9,1,\n") == {"a": [1], "b": [None]}


def test_missing_values_alone_and_in_a_batch(inputs):
    missing = dict.fromkeys(ROW)
    written = {"Net Price": "NA", "doors": "?", "day": "", "paid": math.nan}
    assert inputs([missing]) == inputs([written]) == {name: [None] for name in ROW}
    assert inputs([ROW, missing]) == {name: [*EXPECTED[name], None] for name in ROW}


def test_a_stray_word_of_the_training_file_is_missing_again(read):
    inputs = reader_for(read("a,b\n1,2\n3,4\nten,5\n6,7\n"), ())
    assert inputs([["ten", 1]]) == inputs("a,b\nten,1\n") == {"a": [None], "b": [1]}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW, {"doors": 3, "day": None, "paid": None}], "Row 2 has no column 'Net Price'"),
        ([ROW, ROW | {"Net Price": "cheap"}], "Row 2, column 'Net Price': 'cheap'"),
        ([ROW | {"Net Price": math.inf}], "Row 1, column 'Net Price': 'inf'"),
        ([ROW | {"Net Price": 10**400}], "Row 1, column 'Net Price'"),
        ([ROW | {"doors": [3]}], "Row 1, column 'doors'.*single value"),
        ([ROW | {"day": "01/13/2024"}], "'01/13/2024' is not a date in this column's order"),
        ([{"NET PRICE": 1, "net price": 2, "doors": 3, "day": "", "paid": ""}], "several"),
        ([[1, 2]], "Row 1 has 2 values"),
        ([ROW, 5], "Row 2 must be an object"),
        ("doors,day,paid\n3,2024-02-01,true\n", "no column 'Net Price'"),
        ("a,b,c,d\n1,3,2024-02-01,true\n", "no column 'Net Price'"),
        ("Net Price,doors,day,paid\n1,3,,\nx,3,,\n", "Row 2, column 'Net Price': 'x'"),
        ("Net Price,doors,day,paid\n", "no rows"),
    ],
)
def test_a_refusal_names_row_column_and_value(inputs, rows, message):
    with pytest.raises(Invalid, match=message):
        inputs(rows)


def test_what_training_never_settled_is_not_guessed(read):
    inputs = reader_for(read("n,day\n1.5,2024-01-31\n"), ())
    with pytest.raises(Invalid, match="day or the month first"):
        inputs([[1, "01/02/2024"]])
    with pytest.raises(Invalid, match=r"could be 1234 or 1\.234"):
        inputs([["1,234", None]])


@pytest.mark.parametrize(
    ("trained", "cells", "meant"),
    [
        ("2023-01-05", ["20230704120000", "202307041200", "2023070412"], ["2023-07-04 12:00"] * 3),
        ("2023-01-05", ["1688472000", "1688472000000"], ["2023-07-04 12:00"] * 2),
        ("2023-01-05", ["1728000000"], ["2024-10-04"]),
        (
            "2023-01-05",
            ["2023070412", "2023070499"],
            ["2034-02-09 04:00:12", "2034-02-09 04:01:39"],
        ),
        ("2034-01-05", ["2023070412"], ["2034-02-09 04:00:12"]),
        ("1969-01-05", ["2678400000", "0"], ["1970-02-01", "1970-01-01"]),
        ("1990-01-05", ["864000000"], ["1997-05-19"]),
        ("1990-01-05", ["-2642400000", "157766400000"], ["1969-12-01 10:00", "1975-01-01"]),
    ],
)
def test_a_date_in_digits_alone_is_settled_by_training(read, trained, cells, meant):
    inputs = reader_for(read(f"d\n{trained}\n"), ())
    expected = inputs([[cell] for cell in meant])
    assert inputs([[int(cell)] for cell in cells]) == expected
    assert inputs("\n".join(["d", *cells * 60])) == {"d": expected["d"] * 60}


@pytest.mark.parametrize(("cell", "message"), [(2028010112, "as Unix time"), (0, "not a date")])
def test_digits_that_training_does_not_settle_are_refused(read, cell, message):
    with pytest.raises(Invalid, match=message):
        reader_for(read("d\n2031-01-05\n"), ())([[cell]])


def test_dates_in_digits_alone_are_uploaded_as_they_are_predicted(read):
    content = "d\n2023070412\n2023070513\n"
    table = read(content, types="d:date")
    assert table.info.columns[0].summary["min"] == "2023-07-04T12:00:00"
    assert reader_for(table, ())(content) == table.frame.to_dict(as_series=False)


@pytest.mark.parametrize("rows", [1, 20])
def test_a_float_is_one_category_however_many_rows_there_are(read, rows):
    inputs = reader_for(read("c\n1e-05\nauto\n1e+22\n", types="c:category"), ())
    frame = pl.DataFrame({"c": [1e-5, 1e22, 1e16, -0.0, 0.001] * rows})
    expected = ["1e-05", "1e+22", "10000000000000000", "0", "0.001"] * rows
    assert inputs(Values(frame)) == inputs(frame.to_dicts()) == {"c": expected}


def test_a_lone_object_with_the_model_s_columns_is_a_row(read):
    inputs = reader_for(read("a\n1\n"), ())
    assert inputs('{"a": 50, "history": [{"a": 1}, {"a": 2}]}') == {"a": [50]}


def test_the_row_limit(inputs):
    with pytest.raises(TooLarge, match="max_request_rows"):
        inputs(TRAINING, max_request_rows=2)


PIECES = [*"0123456789.,-+e_ $€%", "inf", "nan", "NA", "tRue", ".0", "e\u0301", ",234", ".234"]
MONEY = r"-?[$€]?[0-9]{1,4}([., ][0-9]{3})?([.,][0-9]{1,3})?( ?[€%])?"
DAY = r"(20[0-9]{2}-[01][0-9]-[0-3][0-9]|[0-3]?[0-9]/[01][0-9]/2024|45322[0-9])"
TIME = r"[T ][0-2]?[0-9]:[0-6][0-9](:[0-6][0-9](\.[0-9]{1,6})?)?( PM)?(Z|\+0[01]:00)?"
CELLS = st.one_of(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join),
    st.from_regex(MONEY, fullmatch=True),
    st.from_regex(DAY + TIME, fullmatch=True),
)


@settings(max_examples=60)
@given(st.lists(CELLS.map(str.strip), min_size=10), st.sampled_from(".,"), st.booleans())
def test_whole_columns_read_as_single_cells_do(texts, decimal, thousands):
    notation = Notation(decimal=decimal, thousands=thousands, date_order="dmy")
    cells = pl.Series(texts)
    categories = series.read_categories(cells, notation).to_list()
    assert categories == [read_category(text, notation) for text in texts]
    for kind in ("number", "date"):
        read = series.read_quantities(cells, kind, notation)
        for text, value in zip(texts, read.values.to_numpy(), strict=True):
            if text in read.unreadable:
                with pytest.raises(Unreadable):
                    read_quantity(text, kind, notation)
            else:
                np.testing.assert_equal(read_quantity(text, kind, notation), value)


@pytest.mark.parametrize("text", ["0,1.5\n2,3\n", "x1,x2\n0,1.5\n2,3\n", "0;1,5\n2;3\n"])
def test_arrays_from_csv(text):
    assert array_from_csv(text.encode(), 2, Limits()).tolist() == [[0, 1.5], [2, 3]]


def test_the_numbered_header_of_a_data_frame_is_no_row():
    assert array_from_csv(b"0,1,2\n0.5,0.1,7\n", 3, Limits()).tolist() == [[0.5, 0.1, 7]]
    assert len(array_from_csv(b"0,1,2\n3,4,5\n", 3, Limits())) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [("1,2,3\n", "3 columns"), ("1,2\n3,x\n4,5\n", "Row 2.*'x'"), ("1,2\n,4\n", "Row 2.*missing")],
)
def test_bad_arrays_from_csv(text, message):
    with pytest.raises(Invalid, match=message):
        array_from_csv(text.encode(), 2, Limits())


def test_json_rows_do_not_load_polars():
    code = "import sys, epochal.model.trained; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\t=1", " =1", '=a,"b"\n'])
def test_no_downloaded_text_runs_as_a_formula(text):
    def cells(**options):
        return list(csv.reader(io.StringIO(to_csv({text: [text]}, **options).decode())))

    assert cells() == [["'" + text]] * 2
    assert cells(verbatim=True) == [[text]] * 2


def test_downloaded_numbers_and_plain_text_are_untouched():
    columns = {"label": ["-1", "<b>x</b>", None], "p": np.array([-0.5, np.nan, 1])}
    assert to_csv(columns).splitlines() == [b"label,p", b"-1,-0.5", b"<b>x</b>,", b",1.0"]
    assert to_csv(pl.DataFrame({"p": np.float32([0.1])}), header=False) == b"0.1\n"


def test_a_header_may_hold_any_names():
    assert to_csv({"=a": [1], "'=a": [2], "^b$": ["=c"]}) == b"'=a,'=a,^b$\n1,2,'=c\n"
