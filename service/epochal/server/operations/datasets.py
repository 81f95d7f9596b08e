"""Finding, loading and deleting datasets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO

from sqlalchemy import Connection

from epochal.data import storage
from epochal.data.builtin import BUILTIN, load_builtin
from epochal.data.dataset import Dataset, Outline
from epochal.data.kinds import left_out_of, outline_of, restore_dataset
from epochal.errors import Invalid, NotFound
from epochal.server.operations.service import Service
from epochal.server.store import blobs, datasets
from epochal.server.store.sql import Row
from epochal.specs.dataset import DatasetInfo
from epochal.specs.queries import Paging
from epochal.specs.resources import Page, StoredDataset


@dataclass(frozen=True)
class DatasetRef:
    id: str
    name: str
    outline: Outline
    load: Callable[[Service], Dataset]
    needs: frozenset[str] = frozenset()
    """What work must hold to keep it from being deleted. Empty if it cannot be."""
    original: str | None = None
    """Names its stored file. A dataset that has none yet may be given one."""


def find_dataset(connection: Connection, ref: str, field: str | None = None) -> DatasetRef:
    """The dataset that a spec's `field` names. Nothing else knows that some are built in."""
    if ref in BUILTIN:

        def load(service: Service) -> Dataset:
            downloads = service.settings.downloads_dir
            return load_builtin(ref, service.settings.data_dir or downloads, downloads)

        return DatasetRef(ref, ref, BUILTIN[ref], load)
    if row := datasets.find(connection, ref):
        outline = outline_of(DatasetInfo.model_validate(row["info"]))
        restore = partial(_restore, row)
        return DatasetRef(
            row["id"], row["name"], outline, restore, frozenset([row["id"]]), row["original"]
        )
    raise Invalid(
        f"there is no dataset {ref!r}. Use {', '.join(BUILTIN)}, "
        "or the id or name of one uploaded to POST /v1/datasets.",
        field,
    )


def load_dataset(service: Service, dataset_id: str) -> Dataset:
    with service.database.read() as connection:
        dataset = find_dataset(connection, dataset_id)
    return dataset.load(service)


def _restore(row: Row, service: Service) -> Dataset:
    original = partial(open_original, service, row) if row["original"] else None
    info = DatasetInfo.model_validate(row["info"])
    return restore_dataset(info, _blob(service, row, "sha256"), original)


def open_original(service: Service, row: Row) -> IO[bytes]:
    return storage.unpack(_blob(service, row, "original"))


def _blob(service: Service, row: Row, column: str) -> bytes:
    with service.database.read() as connection:
        content = blobs.get(connection, row[column])
    if content is None:
        raise NotFound(f"{row['id']} has been deleted.")
    return content


def get_dataset(service: Service, ref: str) -> StoredDataset:
    with service.database.read() as connection:
        return describe(datasets.get(connection, ref))


def list_datasets(service: Service, paging: Paging) -> Page[StoredDataset]:
    with service.database.read() as connection:
        rows, cursor = datasets.page(connection, paging)
    return Page[StoredDataset](items=[describe(row) for row in rows], next=cursor)


def delete_dataset(service: Service, ref: str) -> None:
    with service.database.write() as connection:
        datasets.delete(connection, ref)


def describe(row: Row) -> StoredDataset:
    dataset = StoredDataset.model_validate({**row, **row["info"]})
    return dataset.model_copy(update={"left_out": left_out_of(dataset)})
