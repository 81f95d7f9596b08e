"""Time and memory taken to refuse small files that unpack to a lot, with the default limits.

Each file is read in a new process. Memory is the rise in its highest resident size, as Linux
records it, and all that a helper process takes. The last few are read as the body of a
prediction, which is already in memory.
"""

import gzip
import io
import json
import multiprocessing
import time
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import psutil
import xlwt

from benchmarks.service import megabytes, print_table
from epochal.data.tables.reading.files.formats import read_grid
from epochal.data.uploads import read_dataset
from epochal.errors import EpochalError
from epochal.limits import MB, Limits
from epochal.specs.dataset import ReadOptions

LONG = "x" * 32_000
ONE = "<c><v>1</v></c>"
SHARED = '<c t="s"><v>0</v></c>'


def saved(write, **options):
    write(file := io.BytesIO(), **options)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def xlsx(rows, text=LONG, merge="A1:A1"):
    with zipfile.ZipFile(io.BytesIO(saved(openpyxl.Workbook().save))) as empty:
        members = {name: empty.read(name) for name in empty.namelist()}
    merges = f'<mergeCells><mergeCell ref="{merge}"/></mergeCells>'
    members["xl/worksheets/sheet1.xml"] = f"<a><sheetData>{rows}</sheetData>{merges}</a>"
    return zipped(members | {"xl/sharedStrings.xml": f"<sst><si><t>{text}</t></si></sst>"})


def xls(cells, sheets=1):
    book = xlwt.Workbook()
    for number in range(sheets):
        sheet = book.add_sheet(str(number))
        for cell in cells:
            sheet.write(*cell)
    return saved(book.save)


def ods(down, across, text):
    row = (
        f'<table:table-row table:number-rows-repeated="{down}"><table:table-cell '
        f'table:number-columns-repeated="{across}"><text:p>{text}</text:p>'
    )
    return zipped({"mimetype": "spreadsheet", "content.xml": f"<table:table>{row}"})


def parquet(value, rows, dtype=None):
    frame = pl.select(a=pl.repeat(value, rows, dtype=dtype))
    return saved(frame.write_parquet, statistics=False, row_group_size=rows)


UPLOADS = {
    "xlsx, one long text in 80,000 cells": lambda: xlsx(f"<row>{SHARED}</row>" * 80_000),
    "xlsx, 1,000 letters in 2 million cells": lambda: xlsx(
        f"<row>{SHARED * 20}</row>" * 100_000, "x" * 1000
    ),
    "xlsx, far cells without references": lambda: xlsx(
        f"<row>{ONE * 5000}</row>{'<row/>' * 500_000}<row>{ONE}</row>"
    ),
    "xlsx, long text merged over 100,000 rows": lambda: xlsx(
        f"<row>{SHARED}</row>" + f"<row><c/>{ONE}</row>" * 100_000, merge="A1:A1048576"
    ),
    "xls, one long text in 60,000 cells": lambda: xls([(row, 0, LONG) for row in range(60_000)]),
    "xls, far cells in 20 sheets": lambda: xls([(0, 0, 1), (65_535, 255, 1)], 20),
    "ods, a cell repeated a billion times": lambda: ods(1_000_000, 1000, "a"),
    "ods, long text repeated": lambda: ods(1000, 100, LONG),
    "Parquet, a long category in a million rows": lambda: parquet(LONG, 10**6, pl.Categorical),
    "Parquet, a short category in 40 million": lambda: parquet("x" * 40, 4 * 10**7, pl.Categorical),
    "Parquet, one page of 1.1 GB": lambda: parquet("x" * 1100 * MB, 1),
    "Parquet, 200 million rows": lambda: parquet(True, 2 * 10**8),
    "JSON, 9,000 keys in 100,000 rows": lambda: json.dumps(
        [{f"k{row % 9000}": 1} for row in range(100_000)]
    ).encode(),
    "JSON, gzipped, 60 million empty rows": lambda: gzip.compress(b"[" + b"{}," * 60 * MB, 1),
    "CSV, gzipped, 1.3 GB": lambda: gzip.compress(f"{LONG}\n".encode() * 40_000),
    "CSV, 2 GB in 100 joined gzip files": lambda: gzip.compress(f"{LONG}\n".encode() * 625) * 100,
    "CSV, zipped, 1.1 GB": lambda: zipped({"a.csv": b"1,2\n" * 275 * MB}),
    "CSV, gzipped, 200 million short rows": lambda: gzip.compress(b"1,2\n" * 5 * MB) * 40,
    "npz, 400 million bytes that become floats": lambda: saved(
        np.savez_compressed, x=np.zeros((400_000, 1000), np.uint8), y=np.zeros(400_000)
    ),
}
BODIES = {
    "CSV body, 30 million rows": lambda: b"1,2\n" * 30 * MB,
    "CSV body, the same in Windows-1252": lambda: "é,2\r\n".encode("cp1252") * 24 * MB,
    "JSON body, 5 million rows": lambda: b'{"a": 1}\n' * 5 * MB,
    "Parquet body, 50 million rows": lambda: parquet(1, 50 * MB),
}


def refuse(content, in_request):
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak of receiving the file
    before, start = megabytes(psutil.Process(), "VmRSS"), time.perf_counter()
    try:
        if in_request:
            read_grid(io.BytesIO(content), ReadOptions(), Limits(), in_request=True)
        else:
            read_dataset(io.BytesIO(content), ReadOptions(), Limits())
        status = "read"
    except EpochalError as error:
        status = error.status
    seconds = time.perf_counter() - start
    processes = [psutil.Process(), *psutil.Process().children()]
    return status, f"{seconds:.2f}", sum(megabytes(each, "VmHWM") for each in processes) - before


def main():
    rows = []
    for name, make in (UPLOADS | BODIES).items():
        content = make()
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            rows.append(
                [name, f"{len(content) // 1000:,}", *pool.apply(refuse, (content, name in BODIES))]
            )
    print_table(["File", "KB", "Status", "Seconds", "Extra memory, MB"], rows)


if __name__ == "__main__":
    main()
