"""The kinds of dataset, as they are told apart in storage."""

from collections.abc import Callable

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


_OUTLINES: dict[str, Callable[[DatasetInfo], Outline]] = {
    "table": TableOutline,
    "arrays": ArrayOutline,
}
_RESTORERS: dict[str, Callable[[DatasetInfo, bytes, Opener | None], Dataset]] = {
    "table": Table.restore,
    "arrays": Arrays.restore,
}


def outline_of(info: DatasetInfo) -> Outline:
    return _OUTLINES[info.kind](info)


def restore_dataset(info: DatasetInfo, content: bytes, original: Opener | None = None) -> Dataset:
    """The dataset whose `dump` this is."""
    return _RESTORERS[info.kind](info, content, original)
