"""Epochal trains neural networks as a service and serves them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from epochal import polars_runtime

if TYPE_CHECKING:
    from epochal.client import Client
    from epochal.model.trained import load

__all__ = ["Client", "load"]

polars_runtime.choose_build()

# Imported on first use, so that `import epochal` loads neither Numba nor an HTTP stack.
_HOMES = {"Client": "epochal.client", "load": "epochal.model.trained"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'epochal' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
