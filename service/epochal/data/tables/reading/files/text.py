"""Files of text: measuring them, and turning any encoding into UTF-8."""

import codecs
import io
import math
from typing import IO

import charset_normalizer
import numpy as np

from epochal.data.tables.reading.files.room import Room
from epochal.data.tables.reading.files.signatures import NOT_A_TABLE
from epochal.errors import Invalid
from epochal.limits import MB

# In order of preference. A few accents cannot tell code pages apart, so others must be asked for.
ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
GUESSED_ENCODING = "Read as Windows-1252. If letters look wrong, set the encoding option."
JSON_VALUE_BYTES = 50  # as Python's objects
MOST_BLANK_LINES = 2_000_000  # a spreadsheet may save all of its million rows


def check_text(file: IO[bytes], room: Room, is_json: bool) -> None:
    """Count lines and cells by their marks, so that a file of far too many is never held whole."""
    file.seek(0)
    marks = dict.fromkeys(",[{" if is_json else "\n\r,;\t|", 0)
    while block := file.read(MB):
        room.check_bytes(file.tell())
        for mark in marks:
            marks[mark] += count(block, mark) if mark.encode() in block else 0
        if is_json:
            size = sum(marks.values()) * JSON_VALUE_BYTES
        else:
            lines = max(marks["\n"], marks["\r"])
            room.check_rows(lines if lines > room.most_rows + MOST_BLANK_LINES else 0)
            size = 8 * (lines + max(marks[mark] for mark in ",;\t|"))
        room.check_bytes(size, "Bytes of the file's values in memory, at least")


def count(content: bytes, character: str) -> int:
    """Unlike `bytes.count`, this lets other threads run."""
    codes = np.frombuffer(content, np.uint8)
    blocks = (codes[at : at + MB] for at in range(0, len(codes), MB))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def as_utf8(content: bytes, encoding: str | None, warnings: list[str]) -> io.BytesIO:
    """The text comes as a file, so that its reader can free it by closing it."""
    if encoding:
        try:
            content = content.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise Invalid(f"cannot read the file as {encoding}: {error}", "encoding") from None
    else:
        # Tables are full of symbols, so how little the text looks like prose must not count.
        matches = charset_normalizer.from_bytes(
            content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
        if match is None:
            raise Invalid(
                "The file is not text in UTF-8, UTF-16 or Windows-1252. If it has another "
                f"encoding, name it, as in encoding=cp1251. {NOT_A_TABLE}"
            )
        if match.encoding != "utf_8":
            content = str(match).encode()
        if match.encoding == "cp1252":
            warnings.append(GUESSED_ENCODING)
    if (nul := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, nul) + 1
        raise Invalid(
            f"Line {line} has a NUL byte: the file is damaged, or is not text, or needs "
            f"encoding=utf-16-le. {NOT_A_TABLE}"
        )
    return io.BytesIO(content.removeprefix(codecs.BOM_UTF8))
