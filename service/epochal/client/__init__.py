"""The Python client of the REST API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from epochal.client.errors import Unreachable, Unsuccessful

if TYPE_CHECKING:
    from epochal.client.client import Client, Dataset, Job, Model, Sweep

__all__ = ["Client", "Dataset", "Job", "Model", "Sweep", "Unreachable", "Unsuccessful"]


def __getattr__(name: str) -> Any:
    """Imported on first use: the commands that only list things need none of the schemas."""
    if name not in __all__:
        raise AttributeError(f"module 'epochal.client' has no attribute {name!r}")
    return getattr(import_module("epochal.client.client"), name)
