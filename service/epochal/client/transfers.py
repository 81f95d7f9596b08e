"""Uploading what users have as one file, and saving downloads whole or not at all."""

import hashlib
import io
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from epochal.client.connection import Connection, route
from epochal.client.folders import pack_dataset, picture_set
from epochal.client.replies import Json
from epochal.errors import Invalid, NotFound
from epochal.frames import is_frame, to_polars, with_target
from epochal.pictures.files import START_BYTES, picture_type

FilePath = str | os.PathLike[str]
Destination = FilePath | IO[bytes]

REWINDABLE = (io.BufferedReader, io.BufferedRandom, io.BytesIO)
PACKED = (b"\x1f\x8b", b"PAR1", b"PK\x03\x04")  # gzip, Parquet, and the zip of xlsx and npz
STORED_WITH_ITS_FILE = 1
"""Part of each digest, so that no upload is spared by a dataset that lacks its file."""
REQUEST_BYTES = 16_000_000
LARGE_ARCHIVE_BYTES = 100_000_000
"""From here on, an archive's pictures are shrunk before they are sent, as a folder's are."""
TABLE_SUFFIX = re.compile(
    r"\.(csv|tsv|txt|data|t?gz|zip|tar|xz|bz2|zst|jsonl?|parquet|xlsx?|ods|npz)$", re.I
)


def is_file(data: Any) -> bool:
    """A path, an open file, or a file's content."""
    return isinstance(data, str | os.PathLike | bytes) or hasattr(data, "readline")


def request_type(file: IO[bytes]) -> str | None:
    """The media type under which a file can be one request's body, if there is one."""
    file.seek(0)
    start, size = file.read(START_BYTES), file.seek(0, os.SEEK_END)
    file.seek(0)
    if media_type := picture_type(start):
        return media_type
    return None if start.startswith(PACKED) or size > REQUEST_BYTES else "text/csv"


def is_picture(file: IO[bytes]) -> bool:
    return (request_type(file) or "").startswith("image/")


def is_local(connection: Connection, data: Any) -> bool:
    """Whether this is data or a path, not a dataset's name. A bare word is always a name."""
    if not isinstance(text := data, str):
        return True
    if os.sep in text or ("." in text and Path(text).exists()):
        return True
    if TABLE_SUFFIX.search(text):
        try:
            connection.get(route("datasets", text))
        except NotFound:
            raise NotFound(f"There is no file {text}, and no dataset of that name.") from None
    return False


def upload(
    connection: Connection,
    data: Any,
    y: Any,
    name: str | None,
    options: Mapping[str, Any],
    show: bool | None = None,
) -> Json:
    """With no name, the content names the dataset: it is sent once, and never clashes."""
    query = {key: _query_value(value) for key, value in options.items() if value is not None}
    with _as_upload(data, y, query, show) as file:
        if name is None:
            name = _content_name(data, file, query)
            with suppress(NotFound):
                return _as_asked(connection, connection.get(route("datasets", name)), query)
        headers = {"Content-Type": "application/octet-stream"}
        query["name"] = name
        reply = connection.send("POST", route("datasets"), file, query=query, headers=headers)
    return dict(reply.json())


@contextmanager
def _as_upload(data: Any, y: Any, query: Json, show: bool | None) -> Iterator[IO[bytes]]:
    """Where pictures are shrunk, the `query` gets their size."""
    with (
        picture_set(data if y is None else None, LARGE_ARCHIVE_BYTES) as files,
        as_file(data, y) if files is None else TemporaryFile() as file,
    ):
        if files is not None:
            query["size"] = pack_dataset(files, query.get("size"), file, show)
            file.seek(0)
        yield file


def size_option(data: Any, shape: Sequence[int] | None) -> Json:
    """If `data` is a set of pictures, the option that stores it for rows of this shape."""
    with picture_set(data if shape and len(shape) > 1 else None) as files:
        return {"size": f"{shape[1]}x{shape[0]}"} if shape and files else {}


def reread(connection: Connection, name: str, options: Mapping[str, Any]) -> Json:
    query = {key: _query_value(value) for key, value in options.items() if value is not None}
    return dict(connection.send("POST", route("datasets", name, "reread"), query=query).json())


def _as_asked(connection: Connection, dataset: Json, query: Json) -> Json:
    """A correction since the first upload stands, unless these options say otherwise."""
    return reread(connection, dataset["name"], query) if query and dataset["options"] else dataset


@contextmanager
def as_file(data: Any, y: Any = None) -> Iterator[IO[bytes]]:
    """A file that can be read again for a retry. What is not one yet is written to disk."""
    if isinstance(data, str | os.PathLike):
        if y is not None:
            raise Invalid("a file holds its own targets. Name their column as `target`.", "y")
        with Path(data).expanduser().open("rb") as opened, as_file(opened) as seekable:
            yield seekable
    elif isinstance(data, REWINDABLE) and data.seekable() and data.tell() == 0:
        yield data
    else:
        with TemporaryFile() as file:
            _write(data, y, file)
            file.seek(0)
            yield file


@contextmanager
def saving(path: FilePath) -> Iterator[IO[bytes]]:
    """A download that fails leaves what was at `path` as it was."""
    path = Path(path).expanduser()
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with path.open("wb") as output, TemporaryFile() as file:
            yield file
            file.seek(0)
            shutil.copyfileobj(file, output)
        return
    partial = Path(f"{path.resolve()}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path.resolve())
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def _write(data: Any, y: Any, file: IO[bytes]) -> None:
    if is_frame(data):
        frame = to_polars(data)
        (frame if y is None else with_target(frame, y)).write_parquet(file, compression="lz4")
    elif isinstance(data, bytes):
        file.write(data)
    elif isinstance(data, io.TextIOBase):
        file.writelines(line.encode() for line in data)
    elif is_file(data):
        shutil.copyfileobj(data, file)
    elif isinstance(data, Mapping):
        _write_arrays(data, file)
    elif y is not None:
        _write_arrays({"x": data, "y": y}, file)
    else:
        raise Invalid("Give a path, an open file, a data frame, or an array with its targets y.")


def _write_arrays(arrays: Mapping[str, Any], file: IO[bytes]) -> None:
    import numpy as np

    plain: dict[str, Any] = {}
    for name, values in arrays.items():
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        # Labels from pandas arrive as Python objects, which only pickle could store.
        plain[name] = np.array(array.tolist()) if array.dtype == object else array
        if plain[name].dtype == object or np.ma.is_masked(values):
            raise Invalid("holds missing values or objects. Upload a data frame instead.", name)
    np.savez(file, allow_pickle=False, **plain)


def _content_name(data: Any, file: IO[bytes], query: Json) -> str:
    digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
    digest.update(ascii((sorted(query.items()), STORED_WITH_ITS_FILE)).encode())
    stem = (
        Path(data).absolute().name.partition(".")[0] if isinstance(data, str | os.PathLike) else ""
    )
    stem = re.sub(r"[^-\w]+", "_", stem)[:100] or "data"
    return f"{stem}-{digest.hexdigest()[:10]}"


def _query_value(value: Any) -> str:
    """Lists and mappings as the API takes them: CSV cells, so that a name may hold a comma."""
    if isinstance(value, Mapping):
        value = [f"{name}:{kind}" for name, kind in value.items()]
    if isinstance(value, list | tuple):
        return ",".join('"' + str(item).replace('"', '""') + '"' for item in value)
    return str(value)
