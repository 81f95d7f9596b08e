"""What a column's cells mean."""

import json
import re
from datetime import UTC, datetime

import pytest

from epochal.errors import Invalid


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "+2.5", "-3e2", ".5"], [1, 2.5, -300, 0.5]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "0,125"], [1234.5, 1234, 0.125]),
        (["1\u202f234,5", "1'234", "\u22125", "\uff11\uff12"], [1234.5, 1234, -5, 12]),
        (["$1,200.50", "-$3", "($40.00)", "$ 7"], [1200.5, -3, -40, 7]),
        (["12,50 €", "3 €", "5-"], [12.5, 3, -5]),
        (["12.3%", "100 %"], [0.123, 1]),
        (["1", "NA", "n/a", "?", "-", "null", "NaN", "#DIV/0!", ""], [1, *[None] * 8]),
        (["9:30", "14:00:05", "12:15 AM"], [34200, 50405, 900]),
        ([f"{n}.5 kg" for n in range(12)], [n + 0.5 for n in range(12)]),
        (["1.234", "2.500"], [1.234, 2.5]),
    ],
)
def test_numbers(column, cells, expected):
    described, values, _ = column(cells)
    assert (described.type, values) == ("number", expected)


def check_in_doubt(read, reason):
    """The cells are not read, and both the column and a warning say why."""
    described, values, warnings = read
    assert all(isinstance(value, str) for value in values)
    assert re.search(reason, described.doubt)
    assert described.doubt in warnings


@pytest.mark.parametrize("cell", ["1,234", "1.234"])
def test_a_mark_that_could_be_either_needs_the_option(column, cell):
    check_in_doubt(column([cell, "7"], ";"), f"'v'.*'{cell}'.*decimal=comma")
    assert column([cell], ";", decimal=cell[1])[1] == [1.234]


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n").frame.rows() == [(1234, 0.5)]
    assert read("a;b\n1.234;0.5\n").frame.rows() == [(1.234, 0.5)]


def test_thousands_in_a_comma_separated_file_are_noted(column):
    _, values, warnings = column(["1,234", "7"])
    assert values == [1234, 7]
    assert "decimal=comma" in warnings


@pytest.mark.parametrize("stray", ["ten", "inf", "-Infinity", "1e999", "ca. 5"])
@pytest.mark.parametrize("rows", [5, 3000])
def test_a_stray_value_among_numbers_is_missing_and_named(column, stray, rows):
    described, values, warnings = column([0, stray, *range(2, rows)])
    assert (described.type, described.missing, values[:3]) == ("number", 1, [0, None, 2])
    assert f"Row 2, column 'v': '{stray}'" in warnings


def test_a_word_that_is_one_more_level_makes_categories_and_is_named(column):
    cells = ["0", "1", "2", "1", "0", "3+"] * 10
    described, values, warnings = column(cells)
    assert (described.type, values) == ("category", cells)
    assert "'3+'" in warnings
    assert column(cells, types="v:number")[0].missing == 10


@pytest.mark.parametrize(
    "cells",
    [
        ["02134", "10001"],
        [*map(str, range(10_000, 12_000)), "02134", "94110"],
        ["9007199254740993", "12"],
        ["Yes", "No"],
        ["TRUE", "FALSE"],
        ["EU", "NA", "APAC"],
        ["None", "Garage", "unknown", "-"],
        ["1.2.10", "1.10", "1.1", "2.0.1"],
        ["AA", "Aa", "aa"],
        ["aB3x", "Ab3X", *(f"id{n}x" for n in range(10))],
        ["36 months", "60 months"],
        ["=1+1", "<b>x</b>", "@me"],
    ],
    ids=lambda cells: cells[0],
)
def test_text_keeps_its_spelling(column, cells):
    described, values, _ = column(cells)
    assert described.type in ("category", "text")
    assert values == cells


def test_digits_that_stay_text_are_named(column):
    assert "'05'" in column([12, 7, "05"])[2]


def test_na_is_a_region_and_a_missing_number(read):
    table = read("region,sales,sex\nEU,1,MALE\nNA,NA,NA\nAPAC,3,FEMALE\n")
    assert table.frame.row(1) == ("NA", None, None)


def test_spellings_of_one_category_are_joined(column):
    _, values, warnings = column(["Café", "Café", "Cafe\u0301", "CAFÉ", "3", "3.0", "Tea", "Tea"])
    assert values == [*["Café"] * 4, "3", "3", "Tea", "Tea"]
    assert "'CAFÉ' as 'Café'" in warnings
    assert column(["Tea", "TEA"], types="v:category")[1] == ["Tea", "TEA"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *[
            (cell, (2017, 12, 25))
            for cell in (
                *("2017-12-25", "2017/12/25", "25/12/2017", "12/25/2017", "25.12.17", "12/25/17"),
                *("25 Dec 2017", "25-DEC-17", "December 25, 2017", "Mon, Dec 25th 2017"),
            )
        ],
        ("2017-12", (2017, 12, 1)),
        ("Dec 2017", (2017, 12, 1)),
        ("2017-12-25 14:30:00", (2017, 12, 25, 14, 30)),
        ("2017-12-25T14:30:00.5Z", (2017, 12, 25, 14, 30, 0, 500_000)),
        ("2017-12-25T14:30:00-05:00", (2017, 12, 25, 19, 30)),
        ("12/25/2017 2:30 PM", (2017, 12, 25, 14, 30)),
    ],
)
def test_dates(column, cell, expected):
    described, values, _ = column([cell, "NA"])
    assert (described.type, values) == ("date", [seconds(*expected), None])


def test_one_late_date_settles_the_order(column):
    assert column(["01/12/2017"] * 2000 + ["13/12/2017"])[1][0] == seconds(2017, 12, 1)
    assert column(["01/12/2017"] * 2000 + ["12/13/2017"])[1][0] == seconds(2017, 1, 12)


def test_another_column_settles_the_order(read):
    assert read("a,b\n01/12/2017,30/12/2017\n").frame["a"][0] == seconds(2017, 12, 1)


def test_dates_in_doubt_need_the_option(column):
    check_in_doubt(column(["01/01/2024", "01/02/2024"]), r"'v', '01/02/2024'.*date_order=dmy")
    check_in_doubt(column(["13/01/2024", "01/13/2024"]), "different orders")
    check_in_doubt(column(["24-01-15"]), "date_order=ymd")
    assert column(["01/02/2024"], date_order="mdy")[1] == [seconds(2024, 1, 2)]
    assert column(["24-01-15"], date_order="ymd")[1] == [seconds(2024, 1, 15)]


def test_types_can_be_set(column):
    assert column(["20240131", "45322"], types="V:date")[1] == [seconds(2024, 1, 31)] * 2
    assert column(["007", "12"], types="v:number")[1] == [7, 12]
    assert column(["1.0", "2.50"], types="v:category")[1] == ["1.0", "2.50"]
    with pytest.raises(Invalid, match="Row 1, column 'v': 'red' is not a finite number"):
        column(["red"], types="v:number")


def test_counts_and_summaries(column):
    numbers = column([4, 1, "", 1, 10])[0]
    assert (numbers.missing, numbers.distinct, numbers.integer) == (1, 3, True)
    assert numbers.summary == {"min": 1, "median": 2.5, "mean": 4, "max": 10}
    assert column(["c", "b", "b", "a", "?"])[0].summary == {"top": ["b", "a", "c"]}
    assert column(["3 Feb 2020", "1 Jan 1960"])[0].summary["min"] == "1960-01-01"
    assert column([f"user-{n}" for n in range(50)])[0].type == "text"
    assert column(["", ""])[0].distinct == 0


def test_the_six_public_tables_upload_untouched(read, tables_dir):
    tables = {}
    for entry in json.loads((tables_dir / "manifest.json").read_text()):
        table = tables[entry["file"]] = read((tables_dir / entry["file"]).read_bytes())
        assert table.frame.shape == (entry["rows"], entry["columns"])
        assert not entry["header"] or entry["target"] in table.frame.columns
    assert len(tables) == 6
    adult, seoul = tables["adult.data"], tables["SeoulBikeData.csv"]
    assert adult.frame.row(0)[:2] == (39, "State-gov")
    assert [column.missing for column in adult.info.columns if column.missing] == [1836, 1843, 583]
    assert seoul.frame["Temperature(°C)"][0] == -5.2
    assert seoul.frame["Date"][0] == seconds(2017, 12, 1)
    assert tables["penguins_raw.csv"].frame["Body Mass (g)"].null_count() == 2


def test_day_numbers_under_a_date_heading_are_pointed_out(read):
    assert "set its type to date" in read("order_date,n\n45322,1\n45400,2\n").info.warnings[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["320,-", "480,90", "1.200,--", "7,\u2013", "-5,-"], [320, 480.9, 1200, 7, -5]),
        (["320.-", "1'200.\u2014", "4.50"], [320, 1200, 4.5]),
        (["Fr. 12.\u2013", "CHF 3.50", "SFr. 7.-"], [12, 3.5, 7]),
        (["€ 320,-", "12,- €", "5,-EUR", "8,="], [320, 12, 5, 8]),
        (["99:-", "5 kr"], [99, 5]),
        (["320,50-", "7-"], [-320.5, -7]),
    ],
)
def test_a_dash_for_no_cents_is_no_sign(column, cells, expected):
    assert column(cells, ";")[1] == expected


def test_na_is_missing_beside_any_short_code(read):
    table = read("n,lane,grade,code\nNA,Paved,TA,AB\n1,Gravel,Gd,CD\n2,NA,NA,NA\n")
    assert table.frame.row(2) == (2, None, None, None)


def test_several_currencies_are_not_one_unit(column):
    described, _, warnings = column(["$10", "¥1500", "£8"])
    assert (described.type, "several currencies" in warnings) == ("category", True)
    _, values, warnings = column([*(f"${n}" for n in range(999)), "£8", "USD 5", "7"])
    assert (values[-4:], "'£8'" in warnings) == ([998, None, 5, 7], True)
    assert column(["$10", "£8"], types="v:number")[1] == [10, 8]


def test_a_stray_word_with_a_percent_sign_makes_no_fractions(column):
    assert "fractions" not in column([*range(20), "about 5% or so"])[2]


def test_a_column_of_timestamps_reads_as_single_cells_do(column):
    cells = ["2024-02-29T23:59:59", "2024-01-01 24:00:00", "2023-02-29 00:00:00"]
    expected = [seconds(2024, 2, 29, 23, 59, 59), seconds(2024, 1, 2), None]
    assert column(cells)[1] == expected
