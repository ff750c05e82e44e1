"""Short vectors for kernels, where the compiler would not keep a tile of sums in registers by itself.

They are LLVM's portable vectors, so the same source becomes AVX-512, AVX2 or NEON. They take + - * / with one another
and with numbers. Positions count elements from the start of a C-contiguous array and are not checked.
"""

import operator
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from moim.core.jit import exact_kernel, inline, kernel

intrinsic: Any = extending.intrinsic  # its own annotations count the typing context among a caller's arguments
VECTOR_BYTES = 64
LANES64 = VECTOR_BYTES // 8  # float64 values to a vector
_SHARED_SOURCE = zlib.crc32(b"".join(Path(__file__).with_name(f).read_bytes() for f in ("simd.py", "distances.py")))


def _lean(compiler: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_SHARED_SOURCE:x}"  # names the cache file, so a change in shared code is noticed
        compiled = compiler(function)
        compiled.targetoptions["_nrt"] = False  # no reference counts, on which threads would contend at every call
        template = compiled.get_call_template  # which would compile a kernel anew for each constant passed to it
        compiled.get_call_template = lambda args, named: template(tuple(map(types.unliteral, args)), named)
        return compiled

    return decorate


lean_kernel = _lean(kernel)
"""A `kernel` that allocates nothing and may use this module and `moim.core.distances`."""

lean_exact_kernel = _lean(exact_kernel)
"""The same with strict arithmetic on numbers. Lanes still fuse a product with a sum."""

lean_inline = _lean(inline)
"""A small piece of a lean kernel, which Python cannot call."""


class _Lanes(types.Type):
    def __init__(self, width: int, dtype: Any = types.float32) -> None:
        self.width, self.dtype = width, dtype
        self.vector = ir.VectorType(ir.FloatType() if dtype == types.float32 else ir.DoubleType(), width)
        super().__init__(f"Lanes({width}, {dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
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
        operands = [_spread(context, builder, *pair, signature.return_type) for pair in pairs]
        return getattr(builder, instruction)(*operands, flags=["contract"])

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
    """`number` in each of `width` float32 lanes."""
    lanes = _Lanes(width.literal_value)
    return lanes(number, width), lambda context, builder, _, args: _spread(context, builder, args[0], number, lanes)


@intrinsic
def width_of(typing: Any, array: Any) -> Any:
    """How many of the array's elements fill `VECTOR_BYTES`, as a constant that `load` accepts."""
    width = VECTOR_BYTES * 8 // array.dtype.bitwidth
    return types.literal(width)(array), lambda context, *_: context.get_constant(types.intp, width)


@intrinsic
def full(typing: Any, array: Any, number: Any) -> Any:
    """`number` in `width_of(array)` lanes of the array's type."""
    lanes = _Lanes(VECTOR_BYTES * 8 // array.dtype.bitwidth, array.dtype)
    return lanes(array, number), lambda context, builder, _, args: _spread(context, builder, args[1], number, lanes)


@intrinsic
def item(typing: Any, array: Any, position: Any) -> Any:
    """One element, without the test for a negative index."""
    return array.dtype(array, position), lambda context, builder, *call: builder.load(_address(context, builder, *call))


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, position: Any, width: Any) -> Any:
    """`width` elements from `position` on."""
    lanes = _Lanes(width.literal_value, array.dtype)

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


def _compare(symbol: str, finish: Callable[[Any, Any, Any, Any], Any]) -> Callable[..., Any]:
    """Code that compares lanes with lanes or a number, then calls `finish(builder, outcome, left, right)`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        right = _spread(context, builder, args[1], signature.args[1], signature.args[0])
        return finish(builder, builder.fcmp_ordered(symbol, args[0], right), args[0], right)

    return lower


def _bits(builder: Any, outcome: Any, *_: Any) -> Any:
    return builder.zext(builder.bitcast(outcome, ir.IntType(outcome.type.count)), ir.IntType(64))


def _halve(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Fold the lanes into one number, always in the same order."""
    width = value.type.count
    while width := width // 2:
        value = combine(*(_pick(builder, value, value, list(range(at, at + width))) for at in (0, width)))
    return builder.extract_element(value, ir.IntType(32)(0))


@intrinsic
def below(typing: Any, lanes: Any, limit: Any) -> Any:
    """An integer whose bit i says whether lane i is less than `limit`."""
    return types.int64(lanes, limit), _compare("<", _bits)


@intrinsic
def at_most(typing: Any, lanes: Any, limit: Any) -> Any:
    """An integer whose bit i says whether lane i is no greater than `limit`."""
    return types.int64(lanes, limit), _compare("<=", _bits)


@intrinsic
def minimum(typing: Any, lanes: Any, other: Any) -> Any:
    """The smaller in each lane."""
    return lanes(lanes, other), _compare("<", lambda builder, *choice: builder.select(*choice))


@intrinsic
def maximum(typing: Any, lanes: Any, other: Any) -> Any:
    """The larger in each lane."""
    return lanes(lanes, other), _compare(">", lambda builder, *choice: builder.select(*choice))


@intrinsic
def above(typing: Any, lanes: Any, limit: Any) -> Any:
    """The lanes that exceed `limit`, with infinity in the others."""
    infinity = lanes.vector([float("inf")] * lanes.width)
    return lanes(lanes, limit), _compare(">", lambda builder, over, left, _: builder.select(over, left, infinity))


@intrinsic
def sqrt(typing: Any, lanes: Any) -> Any:
    """The square root of each lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, name = ir.FunctionType(lanes.vector, [lanes.vector]), f"llvm.sqrt.v{lanes.width}f{lanes.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return lanes(lanes), lower


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""
    return lanes.dtype(lanes), lambda context, builder, _, args: _halve(builder, args[0], builder.fadd)


@intrinsic
def smallest(typing: Any, lanes: Any) -> Any:
    """The smallest lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _halve(builder, args[0], lambda a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))

    return lanes.dtype(lanes), lower


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit, of which there must be one."""
    return bits(bits), lambda context, builder, _, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    """How many bits are set."""
    return bits(bits), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def swap_if(typing: Any, array: Any, position: Any, expected: Any, value: Any) -> Any:
    """Atomically write `value` if the position holds `expected`, and say whether it did."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(address, args[2], args[3], "seq_cst"), 1)

    return types.boolean(array, position, array.dtype, array.dtype), lower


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
