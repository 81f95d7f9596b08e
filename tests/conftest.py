import os
from pathlib import Path

import pytest
from hypothesis import settings

from harness.servers import missing_servers
from harness.stack import STACKS, open_stack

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
def fashion_dir():
    return folder_with("fashion-mnist")


@pytest.fixture(scope="session")
def tables_dir():
    return folder_with("tables") / "tables"


@pytest.fixture(scope="session", params=STACKS)
def kind(request):
    """Runs a test on each stack."""
    if request.param == "scaled" and (missing := missing_servers()):
        pytest.skip(f"needs {missing} installed")
    return request.param


@pytest.fixture(scope="session")
def service():
    """One running service, with two slots, for the tests that do it no harm."""
    with open_stack() as stack:
        stack.serve(workers=2)
        yield stack


@pytest.fixture(scope="session")
def api(service):
    return service.api
