"""Naming the formats that are not read, so that none is taken for a table of nonsense."""

import re
from typing import Literal
from zipfile import ZipFile

from epochal.errors import Invalid

NOT_A_TABLE = (
    "Epochal reads CSV, TSV, JSON, Parquet, xlsx, xls, ods and npz, "
    "and pictures in a zip or tar, in one folder a class."
)
BINARY = {
    rb"\x93NUMPY": "a single array. Save inputs and targets with numpy.savez(file, x=x, y=y)",
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP": "an image",
    rb"SQLite format": "a database",
    rb"\xfd7zXZ|\x28\xb5\x2f\xfd|BZh[1-9]1AY|7z\xbc\xaf|Rar!\x1a": "not packed as gzip or zip",
    rb".{257}ustar[\0 ][0 ][0\0]": "a tar archive with no pictures. Unpack it first",
    rb"ARROW1\0|FEA1\0|\xff{4}..\0\0": "in the Feather (Arrow) format",
    rb"\x89HDF|CDF[\x01\x02\x05]": "in the HDF5 or NetCDF format",
    rb"\x80[\x02-\x05]": "a Python pickle, which is never read since it can run code",
    rb"\$FL[23]@": "an SPSS file (sav)",
    rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\0": "a Stata file (dta)",
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "an R data file (rds or RData)",
}
TEXT = {
    rb"(?i:(%[^\n]*\n\s*)*+@relation\s)": "in Weka's ARFF format",
    rb"<\?xml|<!(?i:doctype|--)|<(?i:html|table)|<[\w:]+( [^<>]*)?>\s*<\w": "XML or HTML",
    rb"[-+]?\d+( +qid:\d+)?( +[1-9]\d*:[-+.\de]+){2,} *\r?\n": "in the LIBSVM format",
    rb"(--[^\n]*\n\s*|/\*[^\n]*\n\s*)*+(CREATE TABLE|INSERT INTO|DROP TABLE|PRAGMA) ": "SQL",
}
ZIPPED = {
    r"word/document\.xml": "a Word document (docx)",
    r"xl/workbook\.bin": "a binary Excel workbook (xlsb). Save it as xlsx",
}


def refuse_binary(start: bytes) -> None:
    for signature, what in BINARY.items():
        if re.match(signature, start, re.DOTALL):
            raise not_read(what)


def refuse_text(start: bytes) -> None:
    for signature, what in TEXT.items():
        if re.match(signature, start):
            raise not_read(what)


def zip_format(archive: ZipFile) -> Literal["xlsx", "ods", "npz"] | None:
    """The format that the archive as a whole is in. None if it only holds files."""
    names = archive.namelist()
    if "xl/workbook.xml" in names:
        return "xlsx"
    if "mimetype" in names and "content.xml" in names:
        with archive.open("mimetype") as member:
            if b"spreadsheet" in member.read(100):
                return "ods"
        raise not_read("an OpenDocument text or presentation")
    for member_name, what in ZIPPED.items():
        if any(re.fullmatch(member_name, name) for name in names):
            raise not_read(what)
    return "npz" if any(name.endswith(".npy") for name in names) else None


def not_read(what: str) -> Invalid:
    return Invalid(f"The file is {what}. {NOT_A_TABLE}")
