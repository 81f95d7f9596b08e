"""How the engine's functions are compiled and cached."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
SOURCE_HASH = hashlib.sha256(_SOURCE).hexdigest()[:16]

# Compiled code never allocates, so it can do without Numba's atomic reference counts.
_jit: Any = partial(numba.jit, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL."""
    # Numba notices edits only to the function's own file, but names the cache after the function.
    function.__qualname__ += f"_{SOURCE_HASH}"
    return cast(Function, _jit(cache=True, nogil=True)(function))


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, _jit(no_cpython_wrapper=True)(function))


def inline(function: Function) -> Function:
    """As `kernel`, but always merged into its caller, so that vectors stay in registers."""
    return cast(Function, _jit(no_cpython_wrapper=True, forceinline=True)(function))


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`, told which arguments are constants."""
    return numba.extending.intrinsic(prefer_literal=True)(definition)
