"""Vectors of float32 for compiled code, which Numba lacks.

`Lanes` is a plain LLVM vector, which LLVM maps to whatever registers the processor has.
Arithmetic on it works lane by lane, and a number stands for the same value in every lane.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from epochal.engine.compiler import intrinsic

Lanes = Any
Pointer = Any
"""The address of a float32. `pointer[i]` reads or writes one value, with no bounds check."""

LANES = 16
"""Rows of every matrix are padded to a multiple of this: one cache line."""

_I32 = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"Lanes{count}")
        self.count = count
        self.vector = ir.VectorType(ir.FloatType(), count)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)  # type: ignore[no-untyped-call]


def primitive(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable from compiled code.

    `result` is the type returned, or a function from the argument types to it. If any argument is
    a vector, the numbers beside it arrive as vectors too.
    """

    def declare(emit: Callable[..., Any], name: Any = None) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            lanes = _first_lanes(*signature.args)
            values = [
                _splat(builder, context.cast(builder, value, kind, types.float32), lanes.count)
                if lanes and isinstance(kind, types.Number)
                else value
                for value, kind in zip(values, signature.args, strict=True)
            ]
            value = emit(builder, *values)
            return context.get_dummy_value() if value is None else value

        def typer(*kinds: Any) -> Any:
            return result if isinstance(result, types.Type) else result(*kinds)

        # Numba reads the parameters of a typer, so it can't take *args.
        fixed: Any = [lambda a: typer(a), lambda a, b: typer(a, b), lambda a, b, c: typer(a, b, c)]
        arity = emit.__code__.co_argcount - 1
        type_callable(name or emit)(lambda context: fixed[arity - 1])
        if name:
            lower_builtin(name, LanesType, types.Any)(lower)
            lower_builtin(name, types.Number, LanesType)(lower)
        else:
            lower_builtin(emit, *[types.Any] * arity)(lower)
        return emit

    return declare


def _first_lanes(*kinds: Any) -> LanesType | None:
    return next((kind for kind in kinds if isinstance(kind, LanesType)), None)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(order))(order))


def _splat(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _I32(0))
    return _shuffle(builder, single, single, [0] * count)


def _read(builder: Any, pointer: Any, vector: Any) -> Any:
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4, typ=vector)


def _write(builder: Any, pointer: Any, lanes: Any) -> None:
    builder.store(lanes, builder.bitcast(pointer, lanes.type.as_pointer()), align=4)


def _llvm(builder: Any, name: str, *values: Any) -> Any:
    vector = values[0].type
    kind = ir.FunctionType(vector, [vector] * len(values))
    function = cgutils.get_or_insert_function(
        builder.module, kind, f"llvm.{name}.v{vector.count}f32"
    )
    return builder.call(function, values)


_lanewise: Any = primitive(_first_lanes)
_lanewise(lambda builder, a, b: builder.fadd(a, b), operator.add)
_lanewise(lambda builder, a, b: builder.fsub(a, b), operator.sub)
_lanewise(lambda builder, a, b: builder.fmul(a, b), operator.mul)
_lanewise(lambda builder, a, b: builder.fdiv(a, b), operator.truediv)


@primitive(_first_lanes)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return _llvm(builder, "fmuladd", a, b, c)


@primitive(_first_lanes)
def sqrt(builder: Any, a: Any) -> Any:
    return _llvm(builder, "sqrt", a)


@primitive(_first_lanes)
def magnitude(builder: Any, a: Any) -> Any:
    return _llvm(builder, "fabs", a)


@primitive(_first_lanes)
def at_least(builder: Any, a: Any, floor: Any) -> Any:
    """The larger of the two. A NaN in `a` is kept, so that divergence shows."""
    return builder.select(builder.fcmp_ordered(">", floor, a), floor, a)


@primitive(_first_lanes)
def if_above(builder: Any, a: Any, threshold: Any, value: Any) -> Any:
    """`value` where a > threshold, else 0."""
    return builder.select(builder.fcmp_ordered(">", a, threshold), value, value.type(None))


@primitive(_first_lanes)
def as_exponent(builder: Any, a: Any) -> Any:
    """The float whose exponent field is the lowest bits of `a`."""
    integers = ir.VectorType(_I32, a.type.count)
    return builder.bitcast(builder.shl(builder.bitcast(a, integers), integers(23)), a.type)


def _fold(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := lanes.type.count // 2) > 0:
        low, high = [*range(half)], [*range(half, 2 * half)]
        lanes = combine(_shuffle(builder, lanes, lanes, low), _shuffle(builder, lanes, lanes, high))
    return builder.extract_element(lanes, _I32(0))


@primitive(types.float32)
def sum_of(builder: Any, a: Any) -> Any:
    return _fold(builder, a, builder.fadd)


@primitive(types.float32)
def largest_of(builder: Any, a: Any) -> Any:
    return _fold(builder, a, partial(at_least, builder))


@primitive(LanesType(LANES))
def counting_from(builder: Any, first: Any) -> Any:
    start = _splat(builder, builder.sitofp(first, ir.FloatType()), LANES)
    return builder.fadd(start, start.type([*map(float, range(LANES))]))


@primitive(types.uint64)
def nonzero_bits(builder: Any, a: Any) -> Any:
    """Of 64 lanes: bit i is set if lane i is not zero."""
    return builder.bitcast(builder.fcmp_unordered("!=", a, a.type(None)), ir.IntType(64))


@primitive(LanesType(LANES))
def uniform(builder: Any, key: Any) -> Any:
    """Random lanes in [0, 1): hashes of the integers from `key` up."""
    integers = ir.VectorType(_I32, LANES)
    bits = builder.add(_splat(builder, builder.trunc(key, _I32), LANES), integers([*range(LANES)]))
    for shift, factor in (16, 0x21F0AAAD), (15, 0x735A2D97):
        bits = builder.mul(builder.xor(bits, builder.lshr(bits, integers(shift))), integers(factor))
    floats = LanesType(LANES).vector
    return builder.fmul(builder.sitofp(builder.lshr(bits, integers(8)), floats), floats(2.0**-24))


@intrinsic
def load(context: Any, pointer: Any, count: Any) -> Any:
    """The values at `pointer`. `count` is a constant, or lanes whose size to match."""
    lanes = count if isinstance(count, LanesType) else LanesType(count.literal_value)
    return lanes(pointer, count), lambda _, builder, __, args: _read(builder, args[0], lanes.vector)


@primitive(types.none)
def store(builder: Any, pointer: Any, lanes: Any) -> None:
    _write(builder, pointer, lanes)


@primitive(types.none)
def transpose_8x8(builder: Any, source: Any, stride: Any, target: Any) -> None:
    """Write the transpose of a block into rows that are 64 values apart."""
    starts = [builder.gep(source, [builder.mul(stride, stride.type(i))]) for i in range(8)]
    rows = [_read(builder, start, LanesType(8).vector) for start in starts]
    for distance, low, high in (
        (1, [0, 8, 2, 10, 4, 12, 6, 14], [1, 9, 3, 11, 5, 13, 7, 15]),
        (2, [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
        (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
    ):
        rows = [
            _shuffle(
                builder, rows[i & ~distance], rows[i | distance], high if i & distance else low
            )
            for i in range(8)
        ]
    for i, row in enumerate(rows):
        _write(builder, builder.gep(target, [_I32(64 * i)]), row)
