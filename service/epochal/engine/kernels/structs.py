"""Classes for compiled code, with methods, properties and operators.

An instance is only its fields, held in registers, and every method is inlined, so it costs nothing
when the code runs. Numba's own classes would live on the heap.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from inspect import get_annotations
from typing import Any, TypeVar, dataclass_transform

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, models, register_model

from epochal.engine.kernels.compiler import Function, call, define, inline, result_type, template

Class = TypeVar("Class", bound=type)

_OPERATORS = {"__getitem__": operator.getitem, "__matmul__": operator.matmul, "__len__": len}


class StructType(types.Type):
    mutable = True  # Or Numba would turn a += b into a = a + b.

    def __init__(self, cls: type, members: Sequence[Any]) -> None:
        self.cls, self.members = cls, tuple(map(types.unliteral, members))
        super().__init__(cls.__name__)

    @property
    def key(self) -> Any:
        return self.cls, self.members


@register_model(StructType)
class _StructModel(models.StructModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        fields = [(f"_{i}", member) for i, member in enumerate(kind.members)]
        super().__init__(manager, kind, fields)  # type: ignore[no-untyped-call]


@dataclass_transform(frozen_default=True)
def struct(cls: Class) -> Class:
    """Let compiled code make instances of `cls`, from its annotated fields in order."""
    count = len(get_annotations(cls))
    define(cls, lambda *kinds: StructType(cls, kinds) if len(kinds) == count else None, pack)
    for name, symbol in _OPERATORS.items():
        if name in vars(cls):
            _define_operator(symbol, vars(cls)[name], [cls])
    return cls


def pack(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return cgutils.pack_struct(builder, values)


def operation(symbol: Any) -> Callable[[Function], Function]:
    """Make a function the meaning of an operator, for the classes that it is annotated with."""

    def declare(function: Function) -> Function:
        *classes, _ = get_annotations(function).values()
        _define_operator(symbol, function, classes)
        return function

    return declare


def _define_operator(symbol: Any, function: Any, classes: Sequence[Any]) -> None:
    typer, lower = _calling(function)
    define(symbol, lambda *kinds: typer(*kinds) if all(map(is_a, kinds, classes)) else None, lower)


def is_a(kind: Any, cls: Any) -> bool:
    """`isinstance`, for a value of which only Numba's type is known."""
    if isinstance(kind, StructType):
        return issubclass(kind.cls, cls)
    plain = (types.Integer, int), (types.Number, float), (types.SliceType, slice)
    return any(isinstance(kind, each) and issubclass(python, cls) for each, python in plain)


_inlined = cache(inline)


def _calling(function: Any) -> tuple[Any, Any]:
    """The typer and the lowering of a call that is passed on to `function`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call(context, builder, _inlined(function), signature.args, values)

    return lambda *kinds: result_type(_inlined(function), kinds), lower


@cache
def _method(function: Any) -> Any:
    typer, lower = _calling(function)
    return template(lower, typer, lower)  # Numba lowers a method by its template's key.


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:  # type: ignore[override]
        if name in (fields := list(get_annotations(kind.cls))):
            return kind.members[fields.index(name)]
        member = getattr(kind.cls, name, None)
        if isinstance(member, property):
            return result_type(_inlined(member.fget), [kind])
        return member and types.BoundFunction(_method(member), kind)


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _attribute(context: Any, builder: Any, kind: StructType, value: Any, name: str) -> Any:
    if name in (fields := list(get_annotations(kind.cls))):
        return builder.extract_value(value, fields.index(name))
    return call(context, builder, _inlined(getattr(kind.cls, name).fget), [kind], [value])
