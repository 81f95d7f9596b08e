"""The files of a folder or an archive, and which of them are pictures. This loads no decoder."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from epochal.errors import EpochalError
from epochal.wording import listed

T = TypeVar("T")

FORMAT_NAMES = "JPEG, PNG, HEIC, WebP, AVIF, GIF, BMP, TIFF or PNM"
START_BYTES = 32
SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG",
    "image/heic": rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/gif": rb"GIF8[79]a",
    "image/bmp": rb"BM....\0{4}",
    "image/tiff": rb"II[*+]\0|MM\0[*+]",
    "image/x-portable-anymap": rb"P[1-6]\s+(#|\d+\s+\d+\s)",
}
LITTER = re.compile(r"(^|/)(__MACOSX/|@eaDir/|\.[^./]|Thumbs\.db$|desktop\.ini$|$)")
_SUFFIX = re.compile(r"\.(jpe?g|jfif|png|hei[cf]|webp|avif|gif|bmp|tiff?|p[bgpn]m)$", re.I)
_PATTERNS = {name: re.compile(pattern, re.DOTALL) for name, pattern in SIGNATURES.items()}
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_MOST_THREADS = 4
_WORTH_A_THREAD = 10_000
"""A file of fewer bytes takes longer in Python than in the decoder."""


class File(NamedTuple):
    name: str
    """With `/` between folders. It is only ever text: nothing is opened or written by it."""
    size: int
    read: Callable[[int], bytes]
    """Gives up to so many bytes from the start."""

    def content(self) -> bytes:
        return self.read(self.size)

    def is_picture(self) -> bool:
        """By its name, or failing that by its start. It may yet prove damaged."""
        return bool(_SUFFIX.search(self.name) or picture_type(self.read(START_BYTES)))


def picture_type(start: bytes) -> str | None:
    """The media type of a file that starts so, if it is a picture."""
    return next((name for name, pattern in _PATTERNS.items() if pattern.match(start)), None)


def tidy(files: Iterable[File]) -> list[File]:
    """In order, named alike whichever system packed them, and without what systems leave about."""
    named = (file._replace(name=_plain(file.name)) for file in files)
    return sorted((file for file in named if not LITTER.search(file.name)), key=lambda it: it.name)


def is_litter(name: str) -> bool:
    """By the file's own name, whichever folder it lies in."""
    return bool(LITTER.search(name.rpartition("/")[2]))


def readable(name: str) -> str:
    """A byte that is not UTF-8 is spelled out, as %e9."""
    return _STRAY_BYTE.sub(lambda found: f"%{ord(found[0]) & 0xFF:x}", name)


def _plain(name: str) -> str:
    parts = unicodedata.normalize("NFC", readable(name)).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def in_memory(content: bytes) -> File:
    return File("", len(content), lambda count: content[:count])


def on_disk(path: Path, name: str) -> File:
    return File(name, path.stat().st_size, partial(_read, path))


def in_folder(folder: Path) -> list[File]:
    return tidy(_walk(folder, "", frozenset()))


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[File]:
    """Links are followed, but not round in a circle."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        name = prefix + path.name
        if path.is_file():
            yield on_disk(path, name)
        elif not path.is_dir():  # A broken link, which is then named as unreadable.
            yield File(name, 0, lambda _: b"")
        elif not LITTER.search(f"{name}/-"):
            yield from _walk(path, f"{name}/", above | {real})


def _read(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def spread(files: Sequence[File], count: int) -> Sequence[File]:
    """Up to `count` of them, evenly spaced."""
    return files[:: -(-len(files) // count) or 1]


def each(work: Callable[[File], T], files: Sequence[File]) -> Iterator[T | EpochalError]:
    """The result or the refusal for each file, in order. Large files share the cores."""

    def attempt(file: File) -> T | EpochalError:
        try:
            return work(file)
        except EpochalError as error:
            return type(error)(str(error))  # Without the frames, which hold the file's bytes.

    if len(files) == 1 or sum(file.size for file in files) <= _WORTH_A_THREAD * len(files):
        yield from map(attempt, files)
        return
    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
        yield from pool.map(attempt, files)


def counted(names: Sequence[str], noun: str = "picture") -> str:
    return f"1 {noun}" if len(names) == 1 else f"{len(names):,} {noun}s"


def sort_out(files: Iterable[File]) -> tuple[list[File], list[str]]:
    """The pictures, and a warning if there are other files."""
    pictures, others = list[File](), list[str]()
    for file in files:
        pictures.append(file) if file.is_picture() else others.append(file.name)
    warning = f"Left out {counted(others, 'file')} of another kind than pictures: {listed(others)}."
    return pictures, [warning] * bool(others)


def skipped(refusals: Sequence[tuple[str, EpochalError]], most: int = 50) -> list[str]:
    """A warning for each picture that could not be read, from its name and the cause."""
    warnings = [f"Skipped {name!r}: {error}" for name, error in refusals[:most]]
    if rest := [name for name, _ in refusals[most:]]:
        warnings.append(f"Skipped {counted(rest, 'more picture')}: {listed(rest, 200)}.")
    return warnings
