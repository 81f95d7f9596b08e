import io

import pytest

from epochal.data.uploads import read_dataset
from epochal.limits import Limits
from epochal.specs.dataset import ReadOptions


@pytest.fixture(scope="session")
def read():
    """Upload text or bytes."""

    def read(content, limits=None, **options):
        file = io.BytesIO(content.encode() if isinstance(content, str) else content)
        return read_dataset(file, ReadOptions(**options), Limits(**limits or {}))

    return read


@pytest.fixture(scope="session")
def column(read):
    """Upload one column of cells. Gives its description, its values and the warnings."""

    def column(cells, separator=",", **options):
        rows = [f'{row}{separator}"{cell}"' for row, cell in enumerate(cells)]
        table = read("\n".join([f"id{separator}v", *rows]), **options)
        return table.info.columns[1], table.frame["v"].to_list(), " ".join(table.info.warnings)

    return column
