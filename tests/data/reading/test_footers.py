"""Totals and notes below a table are skipped and named. Rows of data never are."""

import io

import numpy as np
import pytest

from epochal.data.tables.reading.files.formats import read_grid
from epochal.limits import Limits
from epochal.specs.dataset import ReadOptions
from tests.data.reading.writers import ods, xls, xlsx

random = np.random.default_rng(0)
COUNTS, PRICES = random.integers(1, 99, 40).tolist(), random.uniform(5, 99, 40).round(2).tolist()
N, P = sum(COUNTS), round(sum(PRICES), 2)
MEANS = [round(N / 40, 1), round(P / 40, 2)]
LABELS = {"towns": ["Bonn", "Köln", "Bad Ems", "Ulm"] * 10, "names": [f"n{n}" for n in range(40)]}


def table(labels, *footer):
    return [["town", "count", "price"], *zip(LABELS[labels], COUNTS, PRICES, strict=True), *footer]


def text(rows):
    return "".join(",".join("" if c is None else str(c) for c in row) + "\n" for row in rows)


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize(
    "footer",
    [
        [["Yhteensä", N, P]],
        [["總計", None, P]],
        [[None, N, P]],
        [[None, None, round(P)]],
        [["Razem", round(N, -1), round(P, -1)]],
        [["Ukupno", "-", P]],
        [["Toplam", N, MEANS[1]]],
        [["Keskiarvo", *MEANS]],
        [["Summa", N, P], ["Medel", *MEANS]],
        [["Medel", *MEANS], ["Summa", N, P]],
        [["Min", min(COUNTS), min(PRICES)], ["Max", max(COUNTS), max(PRICES)], ["Σ", N, P]],
        [["Netto", None, P], ["MwSt", None, round(P * 0.19, 2)], ["Brutto", None, P * 1.19]],
        [["Source: Office for Statistics"]],
        [["Source: Office for Statistics", None, None]],
        [["Source:", "ONS", None]],
        [["Źródło: GUS", " Warszawa", " Polska", " 2023"]],
        [["資料：総務省"]],  # noqa: RUF001
        [["Figures may not add up due to rounding"]],
        [["* provisional figures"], ["** estimated", None, None], ["ONS"]],
        [["Notes:"], ["1) Prices include tax", " where due"], ["(c) 2024"]],
        [["(40 rows)"]],
        [["In thousands of euros", " rounded", " at current prices"]],
        [["# end"], ["```"]],
        [["Celkem", N, P], [], ["Zdroj: ČSÚ"], ["Exported on 2024-01-31 by the sales team"]],
    ],
    ids=lambda footer: str(footer[0])[:30],
)
def test_a_footer_is_skipped_and_named(read, labels, footer):
    found = read(text(table(labels, *footer)))
    assert found.frame.equals(read(text(table(labels))).frame)
    for row in filter(None, footer):
        assert str(next(filter(None, row))) in " ".join(found.info.warnings)


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_footer_in_a_sheet(read, write):
    found = read(write(table("towns", ["Итог", N, P], [], ["Source: ONS"], ["* estimated value"])))
    assert found.frame.equals(read(text(table("towns"))).frame)
    assert len(found.info.warnings) == 2


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a,b\n1,2\n3,4\nSource: me\n", 2),
        ("k;a;b\nx;1;5,5\ny;3;6,5\n_____\nQuelle: Amt, 2021\nStand: 01.02.2021\n", 2),
        ("a\n1\n3\nMeasured by the survey team\n", 2),
        ("a;b\n1;2\n3;4\nSource: me, and others\n* one more\n* and a last\n", 2),
        ("a,b\n1,2\n3,4\nCompiled by hand,\n", 2),
        ("town,n\nBonn,2\nUlm,4\nSource: ONS, 2023\n", 2),
        ('a,b\n1,2\n3,4\n"Note: on\ntwo lines",\n', 2),
        ("a b\n1 2\n3 4\n5 6\n7 8\nSource: ours\n", 4),
        ("a,b\n1,20\n5,30\n2,45\n3,10\n4,15\n15,120\n", 5),
        ("k;v\nx;1.200,5\ny;3.100,25\nz;7\n;4.307,75\n", 3),
        ("year,n\n2019,5\n2020,6\n2021,9\nInsgesamt,20\n", 3),
        ("k,unit,n\na,kg,5\nb,kg,6\nc,kg,9\nd,kg,3\ne,kg,4\nAlles,kg,27\n", 5),
    ],
)
def test_a_footer_below_few_rows(read, content, rows):
    found = read(content)
    assert (found.info.rows, found.info.columns[-1].type) == (rows, "number")
    assert "Skipped" in found.info.warnings[0]


@pytest.mark.parametrize(
    "content",
    [
        text(table("towns", ["Bonn", N, P])),
        text(table("names", ["n40", N, 17.25])),
        text(table("towns", ["Jena", 7, 3000])),
        text(table("towns", ["Jena", None, None])),
        text(table("towns", ["Bad Ems", None, None])),
        text(table("names", ["New York", None, None])),
        text(table("towns", [None, 7, None])),
        text(table("names", ["Mission: Impossible", 7, 8.5])),
        text(table("names", ["Total", 7, 8.5])),
        "k,n\na,1\nb,2\nc,3\n",
        "k,n\na,1\nb,2\nc,3\nd,6\n",
        "k,x,y\na,1,10\nb,2,20\nc,3,30\n",
        "x,y\n1,2\n2,4\n3,6\n",
        "x,y\n1,2\n2,4\n3,6\n6,12\n",
        "x,y\n1,5\n2,3\n4,1\n,9\n",
        "k,a,b\nAnn,1,2\nBob,2,3\nCy,3,4\nDee,6,9\n",
        "k,a,b\nAnn,1,2\nBob,2,3\n,3,5\n",
        "k,a,b\nAnn,1,2\nBob,2,3\nAll,3,7\n",
        "k,a,b\nAnn,1,2\nBob,2,3\nMary Jane Smith,,\n",
        "a,b\nabc,\n1,2\n3,4\n",
        "x,y\n1,5\n2,6\n3,7\n4,8\n5,9\n6,35\n",
        "day,n\n" + "".join(f"2024-01-0{n},{n}\n" for n in range(1, 7)) + "2024-01-07,21\n",
        "k,n\n" + "".join(f"k{n},{2**n}\n" for n in range(12)),
        "k,a,b\nx,0,0\ny,0,0\nz,0,0\n,0,0\n",
        "k,n\n" + "".join(f"{'ab'[n // 150]},{n * 10.5}\n" for n in range(201)) + "b,1050.0\n",
        "a,b\n1,2\n3,4\n5,\n",
        "a,b\n1,2\n3,4\nten,\n",
        "review,stars\nFine,3\nBad,1\nI could not have been more pleased,5\n",
        "q,a\nWhy,So\nHow,Thus\nHint: look up,There\n",
        "note\nfirst\nsecond\nA rather longer one: this\n",
    ],
    ids=lambda content: content.splitlines()[-1],
)
def test_a_last_row_of_data_is_kept(read, content):
    assert read(content).info.rows == content.count("\n") - 1


@pytest.mark.parametrize(
    ("cell", "total", "between"),
    [("{} kg", "1770 kg", 0), ("0:{:02}", "29:30", 0), ("{}", 1770, 40)],
)
def test_a_total_of_units_or_durations_or_far_to_the_right(read, cell, total, between):
    rows = [["abc"[n % 3], *["x"] * between, cell.format(n)] for n in range(60)]
    header = [f"c{n}" for n in range(between + 2)]
    assert read(text([header, *rows, ["Yhteensä", *[None] * between, total]])).info.rows == 60


def test_short_lists_of_scores_keep_their_last_rows():
    random = np.random.default_rng(0)
    for _ in range(300):
        rows = [[f"k{n}", *random.integers(0, 6, 2)] for n in range(random.choice([3, 4, 6, 10]))]
        content = text([["k", "a", "b"], *rows]).encode()
        assert read_grid(io.BytesIO(content), ReadOptions(), Limits()).rows == len(rows), content


@pytest.mark.parametrize("cell", ["2", ' "2"'])
def test_a_row_of_separators_is_named_unless_it_is_last(read, cell):
    (warning,) = read(f"a,b\n1,{cell}\n,\n\n3,4\n,\n").info.warnings
    assert "1 row(s) of separators" in warning
    assert read(f"a,b\n1,{cell}\n\n3,4\n,\n,\n").info.warnings == []


def test_random_tables_keep_their_last_rows():
    random = np.random.default_rng(1)
    for _ in range(150):
        rows, scale = random.integers(3, 30), random.choice([2, 10, 1000])
        numbers = random.integers(0, scale, (rows, random.integers(1, 4))).tolist()
        lines = [[f"k{n}", *row] for n, row in enumerate(numbers)]
        content = text([["k", *"abc"[: len(numbers[0])]], *lines]).encode()
        assert read_grid(io.BytesIO(content), ReadOptions(), Limits()).rows == rows, content


def test_a_prediction_body_gives_the_rows_of_an_upload():
    header, *rows = table("towns", ["Summa", N, P], ["Source: ONS"])
    content = text([["Sales"], header, [None, "pieces", "EUR"], *rows]).encode()
    upload = read_grid(io.BytesIO(content), ReadOptions(), Limits())
    body = read_grid(io.BytesIO(content), ReadOptions(), Limits(), header, in_request=True)
    assert (upload.rows, len(upload.warnings)) == (40, 3)
    assert body.warnings == upload.warnings
    assert all(body.columns[name].equals(upload.columns[name]) for name in header)
