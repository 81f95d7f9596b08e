"""Sending many pictures. Each is shrunk here by the server's own rule, so far less travels."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from zipfile import ZipFile, ZipInfo

from epochal.client.display import State, display, is_watched
from epochal.errors import EpochalError, Invalid
from epochal.pictures.files import File, each, in_folder, on_disk, readable, sort_out

if TYPE_CHECKING:
    from epochal.pictures.decoding import Size


@contextmanager
def picture_set(data: Any, least_bytes: int = 0) -> Iterator[list[File] | None]:
    """The files of a folder, or of an archive of pictures with `least_bytes`. Otherwise None."""
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    if path and path.is_dir():
        yield in_folder(path)
    elif path and path.is_file() and path.stat().st_size >= least_bytes:
        from epochal.pictures.archives import archived_pictures

        with path.open("rb") as file, archived_pictures(file, lambda _: None) as files:
            yield files
    else:
        yield None


def is_picture_set(data: Any) -> bool:
    """Whether this is the path of a folder, or of an archive of pictures."""
    with picture_set(data) as files:
        return files is not None


@contextmanager
def pictures_to_score(data: Any) -> Iterator[list[File] | None]:
    """As `picture_set`, or the files of one or more paths, if each is a folder or a picture."""
    with picture_set(data) as files:
        yield (
            _listed(data if isinstance(data, list | tuple) else [data]) if files is None else files
        )


def _listed(given: Sequence[Any]) -> list[File] | None:
    if not given or not all(isinstance(one, str | os.PathLike) for one in given):
        return None
    files = []
    for one in given:
        path, name = Path(one).expanduser(), readable(Path(one).as_posix())
        if path.is_dir():
            files += [it._replace(name=f"{name}/{it.name}") for it in in_folder(path)]
        elif path.is_file() and (file := on_disk(path, name)).is_picture():
            files.append(file)
        else:
            return None
    return files


def pack_dataset(files: list[File], asked: str | None, into: IO[bytes], show: bool | None) -> str:
    """Write a zip that the server reads as it would the files themselves. Returns its `size`."""
    from epochal.limits import Limits
    from epochal.pictures.layout import lay_out
    from epochal.pictures.sizes import chosen_size

    pictures, _ = sort_out(files)
    if not pictures:
        raise Invalid("The folder holds no pictures. For a table, give its file.")
    size = chosen_size(asked, [it.file for it in lay_out(pictures)[0]], Limits())
    with ZipFile(into, "w") as archive, counting("shrinking", len(pictures), show) as count:
        for name, body in shrunk(pictures, size):
            archive.writestr(ZipInfo(name), body)
            count(1)
        # Only their names travel, for the server's warning.
        for name in sorted({it.name for it in files} - {it.name for it in pictures}):
            archive.writestr(ZipInfo(name), b"")
    return str(size)


def shrunk(pictures: Sequence[File], size: "Size | None") -> Iterator[tuple[str, bytes]]:
    """Names and bodies. What is small or can't be read goes as it is, for the server to judge."""
    from epochal.limits import Limits
    from epochal.pictures.decoding import resized

    limits = Limits()

    def shrink(file: File) -> bytes | None:
        if not size or file.size <= 3 * size.width * size.height:
            return None
        resized(file.content(), size, limits).save(body := io.BytesIO(), "PPM")
        return body.getvalue()

    for file, body in zip(pictures, each(shrink, pictures), strict=True):
        yield file.name, file.content() if body is None or isinstance(body, EpochalError) else body


@contextmanager
def counting(doing: str, total: int, show: bool | None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of pictures that are done."""
    if not (is_watched() if show is None else show):
        yield lambda _: None
        return
    with display() as draw:
        done = 0

        def count(more: int) -> None:
            nonlocal done
            done += more
            draw(State(doing, done / total, f"{done:,} of {total:,} pictures", []))

        yield count
