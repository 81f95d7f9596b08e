"""Vectors of float32 for compiled code, which Numba lacks.

`Lanes` is a plain LLVM vector, which LLVM maps to whatever registers the processor has.
Arithmetic on it works lane by lane, and a number stands for the same value in every lane.
A comparison gives ones and zeros. In a * b + c or a * b - c, either way round, only the result is
rounded; of two products, the right one is rounded first.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_cast, models, register_jitable, register_model

from epochal.engine.kernels.compiler import call, define, intrinsic, result_type

Lanes = Any
Pointer = Any
"""The address of a value. `pointer[i]` reads or writes one, with no bounds check."""

LANES = 16
"""Rows of every matrix are padded to a multiple of this: one cache line."""

_I32 = ir.IntType(32)


@register_jitable
def padded(count: int) -> int:
    return -(-count // LANES) * LANES


@register_jitable
def stride_of(columns: int) -> int:
    """From one row to the next. Rows a large power of two apart would share too few cache sets."""
    return padded(columns) + LANES * (columns > 0 and padded(columns) % 128 == 0)


class LanesType(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"{type(self).__name__}{count}")
        self.count = count
        self.vector = ir.VectorType(ir.FloatType(), count)

    @property
    def held_as(self) -> Any:
        return self.vector

    def unify(self, context: Any, other: Any) -> Any:
        return LanesType(self.count) if getattr(other, "vector", None) == self.vector else None


class _Unrounded(LanesType):
    """A product, kept as its two factors until it is known whether something is added to it."""

    @property
    def held_as(self) -> Any:
        return ir.LiteralStructType([self.vector] * 2)


class _Piece(LanesType):
    """Lanes that lie in an array. As in NumPy, `[:] =` and `+=` on them change the array."""

    mutable = True

    @property
    def held_as(self) -> Any:
        return ir.FloatType().as_pointer()


@register_model(LanesType)
@register_model(_Unrounded)
@register_model(_Piece)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.held_as)  # type: ignore[no-untyped-call]


def _as_vector(context: Any, builder: Any, kind: Any, lanes: LanesType, value: Any) -> Any:
    if isinstance(kind, types.Number):
        return _splat(builder, context.cast(builder, value, kind, types.float32), lanes.count)
    if isinstance(kind, _Unrounded):
        return builder.fmul(*cgutils.unpack_tuple(builder, value, 2))
    return _read(builder, value, lanes.vector) if isinstance(kind, _Piece) else value


lower_cast(LanesType, LanesType)(_as_vector)
lower_cast(types.Number, LanesType)(_as_vector)


def primitive(result: Any, name: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable from compiled code, as itself or as `name`.

    `result` is the type returned, or a function from the argument types to it. If any argument is
    a vector, the numbers beside it arrive as vectors too.
    """

    def declare(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if lanes := lanes_among(*signature.args):
                values = [
                    _as_vector(context, builder, kind, lanes, value)
                    for value, kind in zip(values, signature.args, strict=True)
                ]
            value = emit(builder, *values)
            return context.get_dummy_value() if value is None else value

        typer = (lambda *_: result) if isinstance(result, types.Type) else result
        define(name or emit, typer, lower)
        return emit

    return declare


def lanes_among(*kinds: Any) -> LanesType | None:
    """Plain lanes, of the size of the first lanes among these types."""
    return next((LanesType(kind.count) for kind in kinds if isinstance(kind, LanesType)), None)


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


def _define_sum(sign: Any) -> None:
    """Each side is a list of one or two factors. The first with two is fused with the sum."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = (
            cgutils.unpack_tuple(builder, value, 2)
            if isinstance(kind, _Unrounded)
            else [_as_vector(context, builder, kind, signature.return_type, value)]
            for kind, value in zip(signature.args, values, strict=True)
        )
        if sign is operator.sub:
            right[0] = builder.fneg(right[0])
        longer, other = sorted([left, right], key=len, reverse=True)
        term = builder.fmul(*other) if len(other) == 2 else other[0]
        return fma(builder, *longer, term) if len(longer) == 2 else builder.fadd(*longer, term)

    define(sign, lanes_among, lower)


def _define_in_place(in_place: Any, plain: Any) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = call(context, builder, plain, signature.args, values)
        kind = result_type(plain, signature.args)
        _write(builder, values[0], _as_vector(context, builder, kind, LanesType(LANES), result))
        return values[0]

    define(in_place, lambda piece, _: piece if isinstance(piece, _Piece) else None, lower)


def _unrounded(*kinds: Any) -> Any:
    lanes = lanes_among(*kinds)
    return lanes and _Unrounded(lanes.count)


def _assigns(piece: Any, key: Any, lanes: Any) -> Any:
    return types.none if isinstance(piece, _Piece) and isinstance(key, types.SliceType) else None


def _assign(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    piece, _, kind = signature.args
    _write(builder, values[0], _as_vector(context, builder, kind, piece, values[2]))
    return context.get_dummy_value()


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a.type(1.0), a.type(None))


_define_sum(operator.add)
_define_sum(operator.sub)
primitive(_unrounded, operator.mul)(lambda builder, *factors: cgutils.pack_struct(builder, factors))
primitive(lanes_among, operator.truediv)(lambda builder, a, b: builder.fdiv(a, b))
primitive(lanes_among, operator.neg)(lambda builder, a: builder.fneg(a))
primitive(lanes_among, operator.gt)(_greater)
primitive(lanes_among, operator.lt)(lambda builder, a, b: _greater(builder, b, a))
primitive(lanes_among, abs)(lambda builder, a: _llvm(builder, "fabs", a))
_define_in_place(operator.iadd, operator.add)
_define_in_place(operator.isub, operator.sub)
_define_in_place(operator.imul, operator.mul)
define(operator.setitem, _assigns, _assign)


@primitive(_Piece(LANES))
def piece_at(builder: Any, pointer: Any) -> Any:
    return pointer


@primitive(lanes_among)
def square(builder: Any, a: Any) -> Any:
    return builder.fmul(a, a)


@primitive(lanes_among)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return _llvm(builder, "fmuladd", a, b, c)


@primitive(lanes_among)
def sqrt(builder: Any, a: Any) -> Any:
    return _llvm(builder, "sqrt", a)


@primitive(lanes_among)
def at_least(builder: Any, a: Any, floor: Any) -> Any:
    """The larger of the two. A NaN in `a` is kept, so that divergence shows."""
    return builder.select(builder.fcmp_ordered(">", floor, a), floor, a)


@primitive(lanes_among)
def where(builder: Any, condition: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("!=", condition, condition.type(None)), a, b)


@primitive(lanes_among)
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
