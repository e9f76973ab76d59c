"""Operations on up to 16 ways of a cache set at once.

Compiled, each is a few vector instructions with no branch, which LLVM lowers for whatever CPU it has.
The plain bodies say what they do, and run when compilation is off. Arrays must come from `empty_ways`,
because a whole block is always loaded.
"""

from typing import Any, cast

import numpy as np
from llvmlite import ir

from ...jit import Function, inner, numba

types, intrinsic, overload = numba.types, numba.extending.intrinsic, numba.extending.overload

BLOCK = 16


def inlined(function: Function) -> Function:
    """Like `inner`, but always compiled into its caller, whose constants prune it. It cannot allocate."""
    compiled: Any = inner(function)
    if hasattr(compiled, "targetoptions"):
        compiled.targetoptions.update(forceinline=True, _nrt=False)
    return cast(Function, compiled)


def empty_ways(count: int, dtype: type) -> np.ndarray:
    """Zeros for `count` ways and a spare block, starting on one of the host's own cache lines."""
    spare: np.ndarray = np.zeros(count + BLOCK + 64, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :]


def first_in_block(values: np.ndarray, start: int, wanted: int) -> int:
    """The offset of the first of `BLOCK` values from `start` that equals `wanted`, or `BLOCK`."""
    return next((way for way in range(BLOCK) if values[start + way] == wanted), BLOCK)


def lower_in_block(values: np.ndarray, start: int, count: int, floor: int) -> None:
    """Takes one from those of the first `count` values of a block that are above `floor`."""
    block = values[start : start + min(count, BLOCK)]
    block[block > floor] -= 1


def prefetch(values: np.ndarray, start: int) -> None:
    """Tells the host that `values[start]` will soon be read."""


def count_bits(mask: int) -> int:
    return int(mask).bit_count()


def _load_block(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> tuple[Any, Any]:
    data = context.make_array(array_type)(context, builder, array).data
    block_type = ir.VectorType(context.get_data_type(array_type.dtype), BLOCK)
    pointer = builder.bitcast(builder.gep(data, [start]), block_type.as_pointer())
    return pointer, builder.load(pointer, align=1, typ=block_type)


def _spread(builder: Any, value: Any, block_type: Any) -> Any:
    single = builder.insert_element(block_type(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), BLOCK)(None))


@intrinsic
def _first(typing: Any, values: Any, start: Any, wanted: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, block = _load_block(context, builder, values, *arguments[:2])
        equal = builder.icmp_signed("==", block, _spread(builder, arguments[2], block.type))
        offset = builder.cttz(builder.bitcast(equal, ir.IntType(BLOCK)), ir.IntType(1)(0))
        return builder.zext(offset, ir.IntType(64))

    return types.int64(values, types.int64, values.dtype), generate


@intrinsic
def _lower(typing: Any, values: Any, start: Any, count: Any, floor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, block = _load_block(context, builder, values, *arguments[:2])
        ways = ir.Constant(block.type, list(range(BLOCK)))
        within = builder.icmp_signed("<", ways, _spread(builder, arguments[2], block.type))
        above = builder.icmp_signed(">", block, _spread(builder, arguments[3], block.type))
        lowered = builder.sub(block, builder.zext(builder.and_(within, above), block.type))
        builder.store(lowered, pointer, align=1)

    return types.void(values, types.int64, values.dtype, values.dtype), generate


@intrinsic
def _prefetch(typing: Any, values: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(values)(context, builder, arguments[0]).data
        pointer = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(hint, [pointer, word(0), word(3), word(1)])  # to read, to keep, data

    return types.void(values, types.int64), generate


@overload(prefetch, inline="always")
def _compiled_prefetch(values, start):  # type: ignore[no-untyped-def]
    return lambda values, start: _prefetch(values, start)


@intrinsic
def _count(typing: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


@overload(count_bits, inline="always")
def _compiled_count(mask):  # type: ignore[no-untyped-def]
    return lambda mask: _count(mask)


@overload(first_in_block, inline="always")
def _compiled_first(values, start, wanted):  # type: ignore[no-untyped-def]  # numba matches annotations too
    return lambda values, start, wanted: _first(values, start, wanted)


@overload(lower_in_block, inline="always")
def _compiled_lower(values, start, count, floor):  # type: ignore[no-untyped-def]
    return lambda values, start, count, floor: _lower(values, start, count, floor)


@inlined
def find_way(values: np.ndarray, start: int, ways: int, wanted: int) -> int:
    """The first way of the set at `start` that holds `wanted`; `ways` or more if none does."""
    way = first_in_block(values, start, wanted)
    searched = BLOCK
    while searched < ways and way == searched:
        way += first_in_block(values, start + searched, wanted)
        searched += BLOCK
    return way


@inlined
def lower_ways(values: np.ndarray, start: int, ways: int, floor: int) -> None:
    """Takes one from every way of the set at `start` that is above `floor`."""
    lower_in_block(values, start, ways, floor)
    done = BLOCK
    while done < ways:
        lower_in_block(values, start + done, ways - done, floor)
        done += BLOCK
