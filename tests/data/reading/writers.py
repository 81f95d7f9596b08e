"""Files of each format, made in memory."""

import io
import zipfile

import numpy as np
import openpyxl
import polars as pl
import xlwt


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def parquet(frame):
    return saved(pl.DataFrame(frame).write_parquet)


def npz(**arrays):
    return saved(lambda file: np.savez_compressed(file, **arrays))


def workbook(merges=(), **sheets):
    """Each merge is its first and last row, then its first and last column, from 0."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for top, bottom, left, right in merges:
            sheet.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    return saved(book.save)


def xlsx(rows, merges=()):
    return workbook(merges, a=rows)


def xlsx_of(sheet, strings=()):
    """With a sheet's XML as given."""
    with zipfile.ZipFile(io.BytesIO(xlsx([["a"]]))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["xl/worksheets/sheet1.xml"] = f"<worksheet>{sheet}</worksheet>"
    shared = "".join(f"<si><t>{text}</t></si>" for text in strings)
    return zipped(members | {"xl/sharedStrings.xml": f"<sst>{shared}</sst>"})


def xls(rows, merges=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a", cell_overwrite_ok=True)
    for merge in merges:
        sheet.merge(*merge)
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            if cell is not None:
                sheet.write(down, across, cell)
    return saved(book.save)


def ods(rows, merges=()):
    spans = {(top, left): bottom - top + 1 for top, bottom, left, _ in merges}

    def cell(value, place):
        if value is None:
            return "<table:table-cell/>"
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        span = f'table:number-rows-spanned="{spans.get(place, 1)}"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell {span} office:value-type={kind}>{text}</table:table-cell>"

    lines = ["".join(cell(v, (y, x)) for x, v in enumerate(row)) for y, row in enumerate(rows)]
    return ods_of("".join(f"<table:table-row>{line}</table:table-row>" for line in lines))


def ods_of(rows):
    table = f'<table:table table:name="a">{rows}</table:table>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content>{table}</office:document-content>",
        }
    )
