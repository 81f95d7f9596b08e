"""Chooses between the two builds of Polars: the fast one needs AVX2, and the other does not.

Polars takes the compatible build wherever it is installed, so on its own it is safe but slower.
"""

import os
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any


def choose_build() -> None:
    """Call this before Polars is imported."""
    # These parts of Polars are private. Should they move, its own safe choice stands.
    with suppress(ImportError, AttributeError, OSError, RuntimeError):
        build = "64" if find_spec("_polars_runtime_64") else "32"
        flags = import_module(f"_polars_runtime_{build}").BUILD_FEATURE_FLAGS.split(",")
        offered = _processor_features()
        if all(offered.get(flag[1:]) for flag in flags if flag.startswith("+")):
            os.environ.setdefault("POLARS_PREFER_PKG", build)
        else:  # A preference may have been inherited from a newer machine.
            os.environ["POLARS_PREFER_PKG"] = "compat"


def _processor_features() -> dict[str, bool]:
    """Polars' own reading of CPUID, loaded apart, since importing Polars settles the choice."""
    polars: Any = find_spec("polars")
    spec: Any = PathFinder.find_spec("polars._cpu_check", polars.submodule_search_locations)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return dict(module._read_cpu_flags())
