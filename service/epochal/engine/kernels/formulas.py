"""Element-wise arithmetic on whole arrays, without temporary ones.

`a * b + 1` on arrays computes nothing: it is a `Formula`, whose type spells out the expression.
Whatever uses it asks for one piece of LANES columns at a time, and so becomes a single loop.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils

from epochal.engine.kernels.compiler import call, define, inline, result_type
from epochal.engine.kernels.lanes import LANES, lanes_among
from epochal.engine.kernels.structs import StructType, is_a, pack


class Values(Any):  # type: ignore[misc]
    """Something with a value at every row and column: `piece(row, column)` gives LANES of them."""


class Formula(Values):
    """A `function` of lanes, and its operands as fields."""

    function: Any


def elementwise(function: Callable[..., Any]) -> Any:
    """Compile a function of lanes, which then takes arrays too."""
    compiled = inline(function)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = call(context, builder, compiled, signature.args, values)
        kind = result_type(compiled, signature.args)
        return context.cast(builder, result, kind, signature.return_type)

    define(function, lanes_among, lower)
    _extend_to_arrays(function)
    return function


def in_place(rule: Callable[..., Any]) -> Any:
    """Compile a function that changes arrays, the first of which gives the shape.

    It runs on one piece of them after another, so that all its lines share one pass over memory.
    Arguments that are not arrays arrive as they are.
    """
    compiled = inline(rule)

    def sweep(*operands: Any) -> None:
        for row in range(operands[0].rows):
            for column in range(0, operands[0].columns, LANES):
                compiled(*piece(operands, row, column))

    sweep.__qualname__ = f"{rule.__qualname__}.sweep"
    return inline(sweep)


def piece(operand: Any, row: int, column: int) -> Any:
    """In compiled code: the lanes of `Values` from a column on. A plain tuple gives a tuple."""


@cache
def _formula_of(function: Any) -> type:
    return type(function.__name__, (Formula,), {"function": staticmethod(function)})


def _extend_to_arrays(function: Any) -> None:
    def typer(*kinds: Any) -> Any:
        arrays = [kind for kind in kinds if not is_a(kind, float)]
        if arrays and all(is_a(kind, Values) for kind in arrays):
            return StructType(_formula_of(function), kinds)
        return None

    define(function, typer, pack)


@cache
def _piece_method(cls: Any) -> Any:
    return inline(cls.piece)


def _is_plain_tuple(kind: Any) -> bool:
    return isinstance(kind, types.BaseAnonymousTuple)


def _piece_type(kind: Any, *place: Any) -> Any:
    if _is_plain_tuple(kind):
        return types.Tuple([_piece_type(each, *place) for each in kind])
    if is_a(kind, Formula):
        return result_type(kind.cls.function, [_piece_type(each, *place) for each in kind.members])
    return result_type(_piece_method(kind.cls), [kind, *place]) if is_a(kind, Values) else kind


def _lower_piece(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = signature.args[1:]

    def each(kinds: Any, value: Any) -> list[Any]:
        return list(map(one, kinds, cgutils.unpack_tuple(builder, value, len(kinds))))

    def one(kind: Any, value: Any) -> Any:
        if is_a(kind, Formula):
            kinds = [_piece_type(member, *place) for member in kind.members]
            return call(context, builder, kind.cls.function, kinds, each(kind.members, value))
        if is_a(kind, Values):
            method = _piece_method(kind.cls)
            return call(context, builder, method, [kind, *place], [value, *values[1:]])
        return value

    if _is_plain_tuple(signature.args[0]):
        pieces = each(signature.args[0], values[0])
        return context.make_tuple(builder, signature.return_type, pieces)
    return one(signature.args[0], values[0])


define(piece, _piece_type, _lower_piece)
for _operator in operator.add, operator.sub, operator.mul, operator.truediv:
    _extend_to_arrays(_operator)
