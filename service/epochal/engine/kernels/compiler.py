"""How the engine's functions are compiled and cached, and how Numba is taught new ones."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
SOURCE_HASH = hashlib.sha256(_SOURCE).hexdigest()[:16]
WIDE_REGISTERS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
"""Whether the code is for 32 registers of 16 values, which is four times what others hold."""


class _Fragment(JITCodeLibrary):
    """Code that becomes machine code only as part of an `entry`.

    Numba would optimise and assemble each function together with all that it calls, so that a
    kernel would be compiled again for every function above it.
    """

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.blocks and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)  # type: ignore[no-untyped-call]

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)


class _FragmentCompiler(Compiler):
    def define_pipelines(self) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _Fragment(codegen, "fragment")  # type: ignore[no-untyped-call]
        return super().define_pipelines()  # type: ignore[no-untyped-call]


# Compiled code never allocates, so it can do without Numba's atomic reference counts.
_jit: Any = partial(numba.jit, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
_fragment: Any = partial(_jit, no_cpython_wrapper=True, pipeline_class=_FragmentCompiler)


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk, and releases the GIL."""
    # Numba notices edits only to the function's own file, but names the cache after the function.
    function.__qualname__ += f"_{SOURCE_HASH}"
    return cast(Function, _jit(cache=True, nogil=True)(function))


def kernel(function: Function) -> Function:
    """Compile a function for compiled code to call. Its loops have the registers to themselves."""
    return cast(Function, _fragment(forceinline=False)(function))


def inline(function: Function) -> Function:
    """As `kernel`, but always merged into its caller, so that vectors stay in registers."""
    return cast(Function, _fragment(forceinline=True)(function))


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`, told which arguments are constants."""
    return numba.extending.intrinsic(prefer_literal=True)(definition)


def template(function: Any, typer: Callable[..., Any], lower: Callable[..., Any]) -> Any:
    """Numba's description of a call.

    `typer(*types)` gives the type of the result, or None if this is not for such arguments.
    `lower(context, builder, signature, values)` emits the instructions.
    """

    class Template(AbstractTemplate):
        key = function
        this = None
        """Numba sets this to the type of a method's owner."""

        def generic(self, kinds: Any, keywords: Any) -> Any:
            result = None if keywords else typer(*filter(None, [self.this]), *kinds)
            return result and result(*kinds).replace(recvr=self.this)

        def get_impl_key(self, signature: Any) -> Any:
            return lower

    lower_builtin(lower, types.VarArg(types.Any))(lower)
    return Template


def define(function: Any, typer: Callable[..., Any], lower: Callable[..., Any]) -> None:
    """Give a function or an operator a meaning in compiled code, as `template` describes."""
    infer_global(function, types.Function(template(function, typer, lower)))


def result_type(function: Any, kinds: Sequence[Any]) -> Any:
    return _resolve(function, kinds)[1].return_type


def call(context: Any, builder: Any, function: Any, kinds: Any, values: Any) -> Any:
    """Emit a call of anything that compiled code could call."""
    callee, signature = _resolve(function, kinds)
    cast_values = list(map(partial(context.cast, builder), values, kinds, signature.args))
    return context.get_function(callee, signature)(builder, cast_values)


def _resolve(function: Any, kinds: Sequence[Any]) -> tuple[Any, Any]:
    typing = cpu_target.typing_context
    callee = typing.resolve_value_type(function)
    return callee, typing.resolve_function_type(callee, tuple(map(types.unliteral, kinds)), {})
