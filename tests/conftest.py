import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def folder_with(name):
    folder = Path(os.environ.get("EPOCHAL_DATA_DIR", "")).resolve()
    if not (folder / name).is_dir():
        pytest.skip(f"needs EPOCHAL_DATA_DIR to hold {name}/")
    return folder


@pytest.fixture(scope="session")
def data_dir():
    return folder_with("mnist")


@pytest.fixture(scope="session")
def tables_dir():
    return folder_with("tables") / "tables"
