"""Image sets in MNIST's IDX format: found on disk or downloaded once, and always verified."""

import gzip
import hashlib
import io
import os
import zlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from epochal.errors import Invalid

FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
UNREADABLE = (OSError, EOFError, ValueError, zlib.error)

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Source:
    name: str
    mirrors: tuple[str, ...]
    sha256: tuple[str, str, str, str]
    """Of each of FILES, uncompressed: copies are gzipped differently."""
    train_rows: int = 60_000
    test_rows: int = 10_000
    shape: tuple[int, int] = (28, 28)


def load_idx(source: Source, data_dir: Path, cache_dir: Path) -> tuple[Bytes, Bytes]:
    """All images [rows, *shape] and labels [rows], the test rows last."""
    split = source.train_rows
    images = np.empty((split + source.test_rows, *source.shape), np.uint8)
    labels = np.empty(len(images), np.uint8)
    parts = images[:split], labels[:split], images[split:], labels[split:]
    folders = data_dir / source.name, cache_dir / source.name
    for file, sha256, part in zip(FILES, source.sha256, parts, strict=True):
        path = _find(file, folders) or _download(source, file, sha256, part, folders)
        try:
            with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
                _read(stream, sha256, part)
        except UNREADABLE as error:
            raise Invalid(
                f"{path} cannot be used: {error}. Replace it, or delete it to have it downloaded.",
                "dataset",
            ) from error
    return images, labels


def _find(file: str, folders: tuple[Path, Path]) -> Path | None:
    names = [name + end for end in ("", ".gz") for name in (file, file.replace("-idx", ".idx"))]
    paths = (folder / name for folder in folders for name in names)
    return next((path for path in paths if path.is_file()), None)


def _read(stream: io.BufferedIOBase, sha256: str, part: Bytes) -> bytes:
    """Fill `part` and return the file's header. Reads no further, however long the stream."""
    header = stream.read(4 + 4 * part.ndim)
    digest = hashlib.sha256(header)
    view = part.reshape(-1).data
    # In pieces, because gzip fills a buffer through a temporary copy of the same size.
    for start in range(0, len(view), 1 << 18):
        piece = view[start : start + (1 << 18)]
        if stream.readinto(piece) < len(piece):
            raise ValueError("it is cut short")
        digest.update(piece)
    if digest.hexdigest() != sha256:
        raise ValueError("its SHA-256 is not that of the published file")
    return header


def _download(
    source: Source, file: str, sha256: str, part: Bytes, folders: tuple[Path, Path]
) -> Path:
    """Store a verified, uncompressed copy. One process downloads while the others wait."""
    folder = folders[0] if _is_writable(folders[0]) else folders[1]
    failures = []
    with FileLock(folder / ".lock"):
        if path := _find(file, folders):
            return path
        for mirror in source.mirrors:
            try:
                body = _fetch(f"{mirror}{file}.gz", limit=part.nbytes + 100_000)
                header = _read(gzip.GzipFile(fileobj=body), sha256, part)
            except (HTTPException, *UNREADABLE) as error:
                failures.append(f"{mirror}: {error}")
                continue
            partial = folder / f".{file}.partial"
            with partial.open("wb") as stream:
                stream.writelines([header, part.data])
                stream.flush()
                os.fsync(stream.fileno())
            return partial.replace(folder / file)
    raise Invalid(
        f"{file} of {source.name} could not be downloaded ({'; '.join(failures)}). "
        f"Put {', '.join(FILES)}, plain or gzipped, in {folders[0]} on each worker.",
        "dataset",
    )


def _fetch(url: str, limit: int) -> io.BytesIO:
    try:
        with urlopen(url, timeout=15) as response:
            body = response.read(limit + 1)
    except HTTPError as error:
        error.close()
        raise ValueError(f"it answered {error.code}") from error
    if len(body) > limit:
        raise ValueError("it is longer than the published file")
    return io.BytesIO(body)


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)
