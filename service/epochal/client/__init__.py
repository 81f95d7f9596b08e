"""The Python client of the REST API.

Its only public modules are `descriptions`, `display` and `formatting`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from epochal.client.errors import Unreachable, Unsuccessful

if TYPE_CHECKING:
    from epochal.client.client import Client
    from epochal.client.folders import is_picture_set
    from epochal.client.handles import (
        Alias,
        Dataset,
        Evaluation,
        Job,
        Model,
        Predictions,
        Scoring,
        Sweep,
    )
    from epochal.client.replies import Record
    from epochal.client.transfers import as_file, is_picture

DEFAULT_URL = "http://127.0.0.1:8000"

__all__ = [
    "DEFAULT_URL",
    "Alias",
    "Client",
    "Dataset",
    "Evaluation",
    "Job",
    "Model",
    "Predictions",
    "Record",
    "Scoring",
    "Sweep",
    "Unreachable",
    "Unsuccessful",
    "as_file",
    "is_picture",
    "is_picture_set",
]

# Imported on first use, so that `epochal --help` loads no HTTP stack.
_HOMES = {
    "Client": "client",
    "Record": "replies",
    "as_file": "transfers",
    "is_picture": "transfers",
    "is_picture_set": "folders",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'epochal.client' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'handles')}"), name)
