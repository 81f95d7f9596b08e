"""Reading a file into a stored dataset: at its upload, or again with other options."""

import hashlib
import threading
from contextlib import suppress
from typing import IO

from epochal.data import storage
from epochal.data.kinds import restore_dataset
from epochal.data.tables.reading.names import loosely
from epochal.errors import Conflict, Invalid
from epochal.server.operations.datasets import describe, find_dataset, load_dataset, open_original
from epochal.server.operations.service import Service
from epochal.server.store import datasets
from epochal.server.store.datasets import Content
from epochal.server.store.sql import Row
from epochal.specs.dataset import DatasetInfo, ReadOptions
from epochal.specs.resources import StoredDataset

reading_rows = threading.Lock()
"""Rows take several times their file's size in memory, so a process reads one file at a time."""


def upload_dataset(
    service: Service, file: IO[bytes], name: str | None, options: ReadOptions
) -> StoredDataset:
    """Store a dataset, or return the one that has this name and content already."""
    with suppress(Invalid), service.database.read() as connection:
        if name and not find_dataset(connection, name).needs:
            raise Conflict(f"{name!r} is the name of a built-in dataset. Choose another.")
    with reading_rows:
        content = _read(service, file, options)
        name = name or f"upload-{hashlib.sha256(repr(content.columns).encode()).hexdigest()[:12]}"
        with service.database.write() as connection:
            datasets.lock_names(connection)
            if not (held := datasets.find(connection, name)):
                return describe(datasets.add(connection, name, content))
            same_rows = held["sha256"] == content.columns["sha256"]
            if same_rows and not held["original"] and "original" in content.blobs:
                return describe(datasets.complete(connection, name, content))
        if same_rows and _reads_alike(service, held, content):
            return describe(held)
    raise Conflict(
        f"The name {name!r} already holds other content, or this file as it was read otherwise. "
        f"Choose another name, or delete {held['id']} first."
    )


def reread_dataset(service: Service, ref: str, changes: ReadOptions, afresh: bool) -> StoredDataset:
    """An id always means the same rows, so the name passes to a new dataset."""
    with service.database.read() as connection:
        old = datasets.get(connection, ref)
    if not old["original"]:
        raise Conflict(f"The file of {old['id']} is not stored. If it is a table, upload it again.")
    kept = {} if afresh else old["info"]["options"]
    names = [column["name"] for column in old["info"]["columns"]]
    own = {loosely(name): name for name in names} | {name: name for name in names}
    typed = [*kept.get("types", {}).items(), *changes.types.items()]
    types = {own.get(name) or own.get(loosely(name), name): kind for name, kind in typed}
    options = ReadOptions.model_validate(kept | changes.given | {"types": types})
    if options.given == old["info"]["options"]:
        return describe(old)
    with reading_rows:
        content = _read(service, open_original(service, old), options)
        with service.database.write() as connection:
            datasets.delete(connection, old["id"])
            return describe(datasets.add(connection, old["name"], content))


def _read(service: Service, file: IO[bytes], options: ReadOptions) -> Content:
    from epochal.data.uploads import read_dataset  # This loads Polars.

    dataset = read_dataset(file, options, service.settings)
    info, rows = dataset.info, dataset.dump()
    del dataset
    original = None if info.options is None else storage.pack(file)
    return Content(info.model_dump(mode="json"), rows, original)


def _reads_alike(service: Service, held: Row, content: Content) -> bool:
    """The same rows may come in another file, but 1.10 is not 1.1 to every model."""
    info, original = (
        DatasetInfo.model_validate(content.columns["info"]),
        content.blobs.get("original"),
    )
    if DatasetInfo.model_validate(held["info"]).columns != info.columns and original:
        return False
    if not original or held["original"] == content.columns["original"]:
        return True
    new = restore_dataset(info, content.blobs["sha256"], lambda: storage.unpack(original))
    return load_dataset(service, held["id"]).same_cells(new)
