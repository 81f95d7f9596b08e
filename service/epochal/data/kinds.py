"""The kinds of dataset, as they are told apart in storage."""

from collections.abc import Callable
from typing import NamedTuple

from epochal.data.arrays.dataset import Arrays
from epochal.data.arrays.encoding import ArrayEncoding
from epochal.data.arrays.outline import ArrayOutline
from epochal.data.dataset import Dataset, Outline
from epochal.data.storage import Opener
from epochal.data.tables.dataset import Table
from epochal.data.tables.encoding.fitted import TableEncoding
from epochal.data.tables.outline import TableOutline
from epochal.specs.dataset import DatasetInfo

StoredEncoding = ArrayEncoding | TableEncoding


class _Kind(NamedTuple):
    outline: Callable[[DatasetInfo], Outline]
    restore: Callable[[DatasetInfo, bytes, Opener | None], Dataset]


_KINDS = {
    "table": _Kind(TableOutline, Table.restore),
    "arrays": _Kind(ArrayOutline, Arrays.restore),
}


def outline_of(info: DatasetInfo) -> Outline:
    return _KINDS[info.kind].outline(info)


def left_out_of(info: DatasetInfo) -> dict[str, str]:
    """The columns that a job does not use unless it is told to, each with the reason."""
    return TableOutline(info).left_out if info.kind == "table" else {}


def restore_dataset(info: DatasetInfo, content: bytes, original: Opener | None = None) -> Dataset:
    """The dataset whose `dump` this is."""
    return _KINDS[info.kind].restore(info, content, original)
