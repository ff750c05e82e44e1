"""Short float32 vectors for kernels, where the compiler would not keep a tile of sums in registers by itself.

They are LLVM's portable vectors, so the same source becomes AVX-512, AVX2 or NEON. They take + - * / with one another
and with numbers. Positions count elements from the start of a C-contiguous array and are not checked. Numba's cache
does not notice a change here: after one, touch the files that import this.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.vector = ir.VectorType(ir.FloatType(), width)
        super().__init__(f"Lanes{width}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(lanes.vector, ir.Undefined), number, ir.IntType(32)(0))
    return _pick(builder, first, first, [0] * lanes.width)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [context.cast(builder, args[1], signature.args[1], types.intp)], inbounds=True)


def _arithmetic(instruction: str, *operators: Callable[..., Any]) -> None:
    def typer(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, _Lanes)), None)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return getattr(builder, instruction)(
            *(_spread(context, builder, *pair, signature.return_type) for pair in pairs)
        )

    for function in operators:
        type_callable(function)(lambda context: typer)
        for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
            lower_builtin(function, *kinds)(lower)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv)


@intrinsic(prefer_literal=True)
def splat(typing: Any, number: Any, width: Any) -> Any:
    """`number` in each of `width` lanes."""
    lanes = _Lanes(width.literal_value)
    return lanes(number, width), lambda context, builder, _, args: _spread(context, builder, args[0], number, lanes)


@intrinsic
def item(typing: Any, array: Any, position: Any) -> Any:
    """One element, without the test for a negative index."""
    return array.dtype(array, position), lambda context, builder, *call: builder.load(_address(context, builder, *call))


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, position: Any, width: Any) -> Any:
    """`width` elements from `position` on."""
    lanes = _Lanes(width.literal_value)

    def lower(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(builder.bitcast(_address(context, builder, *call), lanes.vector.as_pointer()), align=4)

    return lanes(array, position, width), lower


@intrinsic
def store(typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    """Write the lanes from `position` on."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, lanes.vector.as_pointer()), align=4)

    return types.void(array, position, lanes), lower


@intrinsic
def below(typing: Any, lanes: Any, limit: Any) -> Any:
    """An integer whose bit i says whether lane i is less than `limit`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        less = builder.fcmp_ordered("<", args[0], _spread(context, builder, args[1], limit, lanes))
        return builder.zext(builder.bitcast(less, ir.IntType(lanes.width)), ir.IntType(64))

    return types.int64(lanes, limit), lower


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit, of which there must be one."""
    return bits(bits), lambda context, builder, _, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, always added in the same order."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, width = args[0], lanes.width
        while width := width // 2:
            low, high = (_pick(builder, value, value, list(range(at, at + width))) for at in (0, width))
            value = builder.fadd(low, high)
        return builder.extract_element(value, ir.IntType(32)(0))

    return types.float32(lanes), lower


@intrinsic
def gather_pairs(typing: Any, pairs: Any, rows: Any, position: Any) -> Any:
    """The two columns of an (n, 2) float32 array at the eight int32 `rows` from `position` on, by one load a row."""
    result = types.UniTuple(_Lanes(8), 2)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word, index = ir.DoubleType(), ir.IntType(32)
        words = builder.bitcast(context.make_array(pairs)(context, builder, args[0]).data, word.as_pointer())
        first = _address(context, builder, types.void(rows, position), args[1:])
        halves = []
        for lanes in ((0, 1, 4, 5), (2, 3, 6, 7)):  # the order that one in-lane shuffle undoes
            half = ir.Constant(ir.VectorType(word, 4), ir.Undefined)
            for slot, lane in enumerate(lanes):
                row = builder.zext(builder.load(builder.gep(first, [index(lane)])), ir.IntType(64))
                half = builder.insert_element(half, builder.load(builder.gep(words, [row]), align=4), index(slot))
            halves.append(builder.bitcast(half, result.dtype.vector))
        columns = [_pick(builder, halves[0], halves[1], [i + c for i in (0, 2, 8, 10, 4, 6, 12, 14)]) for c in (0, 1)]
        return context.make_tuple(builder, result, columns)

    return result(pairs, rows, position), lower
