"""Addresses, the stack, bit counting, prefetching and a barrier, for compiled code."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from epochal.engine.kernels.compiler import inline, intrinsic
from epochal.engine.kernels.lanes import primitive

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

_I32 = ir.IntType(32)
_ZEROS = ir.ArrayType(ir.FloatType(), 64)(None)
_sleep: Any = types.ExternalFunction("usleep", types.int32(types.uint32))
_yield = types.ExternalFunction("sched_yield", types.int32())


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line: a vector that straddles two loads at half the speed."""
    size = math.prod(shape)
    spare = np.zeros(size + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + size].reshape(shape)


@intrinsic
def address(context: Any, array: Any, index: Any) -> Any:
    """A pointer to the value `index` places into an array, or past another pointer."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = args[0]
        if isinstance(array, types.Array):
            start = context.make_array(array)(context, builder, start).data
        return builder.gep(start, [args[1]])

    return types.CPointer(array.dtype)(array, types.intp), lower


@intrinsic
def on_stack(context: Any, dtype: Any, count: Any) -> Any:
    """Room for a constant number of values, on a cache line, until the function returns."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(context.get_data_type(dtype.dtype), count.literal_value)
        room.align = 64
        return room

    return types.CPointer(dtype.dtype)(dtype, count), lower


@primitive(types.CPointer(types.float32))
def zeros(builder: Any) -> Any:
    """64 zeros, to be read only."""
    values = cgutils.global_constant(builder, builder.module.get_unique_name("zeros"), _ZEROS)
    values.align = 64
    return builder.bitcast(values, ir.FloatType().as_pointer())


@primitive(types.none)
def clear(builder: Any, pointer: Any, count: Any) -> None:
    cgutils.memset(builder, pointer, builder.mul(count, count.type(4)), 0)


@primitive(types.none)
def prefetch(builder: Any, pointer: Any) -> None:
    byte = ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [byte, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(pointer, byte), _I32(0), _I32(3), _I32(1)])


@primitive(types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(1))


@primitive(types.int64)
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@primitive(types.int64)
def _increment(builder: Any, counter: Any) -> Any:
    return builder.atomic_rmw("add", counter, ir.IntType(64)(1), "acq_rel")


@primitive(types.int64)
def _observe(builder: Any, counter: Any) -> Any:
    return builder.load_atomic(counter, "acquire", 8, typ=ir.IntType(64))


@inline
def wait_for_all(arrivals: Integers, threads: int) -> None:
    """Return once every thread has called this. A long wait gives the core away."""
    if threads == 1:
        return
    counter = address(arrivals, 0)
    goal = (_increment(counter) // threads + 1) * threads
    tries = 0
    while _observe(counter) < goal:
        tries += 1
        if tries > 22_000:
            _sleep(50)
        elif tries > 20_000:
            _yield()
