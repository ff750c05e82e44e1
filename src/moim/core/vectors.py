"""Short vectors for kernels: 64 bytes of floats that stay in registers.

Numba vectorises simple loops by itself, but cannot keep a tile of sums in registers or turn comparisons into bit masks.
These operations are portable LLVM, which maps a vector to one AVX-512, two AVX2 or four NEON registers. Vectors add,
subtract and multiply with the usual operators. Positions are flat offsets into C-contiguous arrays, and unchecked.
"""

import operator
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from moim.core.jit import exact_kernel

VECTOR_BYTES = 64
_SHARED_SOURCE = zlib.crc32(b"".join(Path(__file__).with_name(f).read_bytes() for f in ("vectors.py", "distances.py")))
_I32, _I64 = ir.IntType(32), ir.IntType(64)


def vector_kernel(function: Callable[..., Any]) -> Any:
    """An `exact_kernel` that may use this module and `moim.core.distances`: a change in either renames its cache file.

    It cannot allocate, and in return its calls do not count references to arrays, on which threads would contend.
    """
    function.__qualname__ += f"_{_SHARED_SOURCE:x}"
    compiled = exact_kernel(function)
    compiled.targetoptions["_nrt"] = False
    return compiled


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lanes = dtype, VECTOR_BYTES * 8 // dtype.bitwidth
        self.llvm = ir.VectorType(ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), self.lanes)
        self.suffix = f"v{self.lanes}f{dtype.bitwidth}"
        super().__init__(f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _arithmetic(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, _Vector) and a == b else None)
    lower_builtin(symbol, _Vector, _Vector)(lambda c, b, s, args: getattr(b, instruction)(*args, flags=["contract"]))


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")


def _call(builder: Any, name: str, result: Any, *args: Any, flags: tuple[str, ...] = ()) -> Any:
    function = get_or_insert_function(builder.module, ir.FunctionType(result, [a.type for a in args]), name)
    return builder.call(function, args, fastmath=flags)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


def _vector_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer = _Vector(signature.args[0].dtype).llvm.as_pointer()
    return builder.bitcast(_address(context, builder, signature, args), pointer)


def _broadcast(builder: Any, vector: _Vector, value: Any) -> Any:
    first = builder.insert_element(vector.llvm(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, vector.lanes)(None))


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """How many of the array's items make a vector, as a constant."""
    return types.intp(array), lambda c, b, s, args: c.get_constant(types.intp, _Vector(array.dtype).lanes)


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The vector that starts at a position."""
    return _Vector(array.dtype)(array, types.intp), lambda c, b, s, a: b.load(_vector_address(c, b, s, a), align=1)


@intrinsic
def repeat(_: Any, array: Any, at: Any) -> Any:
    """The item at a position, in every lane."""
    vector = _Vector(array.dtype)
    return vector(array, types.intp), lambda c, b, s, args: _broadcast(b, vector, b.load(_address(c, b, s, args)))


@intrinsic
def full(_: Any, array: Any, value: Any) -> Any:
    """`value` in every lane of a vector of the array's type."""
    vector = _Vector(array.dtype)
    return vector(array, array.dtype), lambda c, b, s, args: _broadcast(b, vector, args[1])


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write a vector from a position on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _vector_address(context, builder, signature, args), align=1)

    return types.void(array, types.intp, _Vector(array.dtype)), build


@intrinsic
def minimum(_: Any, u: Any, v: Any) -> Any:
    """The smaller in each lane."""
    return u(u, u), lambda c, b, s, args: b.select(b.fcmp_ordered("<", *args), *args)


@intrinsic
def maximum(_: Any, u: Any, v: Any) -> Any:
    """The larger in each lane."""
    return u(u, u), lambda c, b, s, args: b.select(b.fcmp_ordered(">", *args), *args)


@intrinsic
def above(_: Any, v: Any, bound: Any) -> Any:
    """`v` where it exceeds `bound`, and infinity elsewhere."""
    return v(v, v), lambda c, b, s, a: b.select(b.fcmp_ordered(">", *a), a[0], v.llvm([float("inf")] * v.lanes))


@intrinsic
def at_most(_: Any, v: Any, bound: Any) -> Any:
    """A mask with bit i set where lane i of `v` is no greater than that of `bound`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered("<=", *args), ir.IntType(v.lanes)), _I64)

    return types.int64(v, v), build


@intrinsic
def sqrt(_: Any, v: Any) -> Any:
    """The square root of each lane."""
    return v(v), lambda c, b, s, args: _call(b, f"llvm.sqrt.{v.suffix}", v.llvm, *args)


@intrinsic
def smallest(_: Any, v: Any) -> Any:
    """The smallest lane."""
    name = f"llvm.vector.reduce.fmin.{v.suffix}"
    return v.dtype(v), lambda c, b, s, args: _call(b, name, v.llvm.element, *args, flags=("nnan", "nsz"))


@intrinsic
def total(_: Any, v: Any) -> Any:
    """The sum of the lanes."""
    name, item = f"llvm.vector.reduce.fadd.{v.suffix}", v.llvm.element
    return v.dtype(v), lambda c, b, s, args: _call(b, name, item, item(-0.0), *args, flags=("reassoc",))


@intrinsic
def first_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda c, b, s, args: b.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def count_bits(_: Any, mask: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda c, b, s, args: b.ctpop(args[0])


@intrinsic
def swap_if(_: Any, array: Any, at: Any, expected: Any, value: Any) -> Any:
    """Atomically write `value` if the position holds `expected`, and say whether it did."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(address, args[2], args[3], "seq_cst"), 1)

    return types.boolean(array, types.intp, array.dtype, array.dtype), build
