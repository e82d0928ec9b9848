"""Sixteen float32s as one value in a kernel, which LLVM maps to the vector registers at hand.

The kernels' loops are a few numbers long. On those, BLAS and the compiler's own vectoriser spend
more time on setting up and on leftovers than on the work. Nothing here checks bounds, so an array
that is read or written by vectors must come from `padded`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

# Numba drops an intrinsic's first argument, which its stub does not describe.
intrinsic: Any = extending.intrinsic

LANES = 16
_FLOATS, _WHOLES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
# Fused multiply-adds, but no reordering, on which `exp` relies.
_FLAGS = ("contract", "nsz")


def whole_vectors(size: int) -> int:
    return -(-size // LANES) * LANES


def row_stride(size: int) -> int:
    """Rows a high power of 2 apart would compete for the same few places in the cache."""
    stride = whole_vectors(size)
    return stride if stride % 256 else stride + LANES


def padded(rows: int, columns: int, spare: int = 0) -> np.ndarray:
    """Zeros, whose rows start on cache lines and have room to a vector's end, `spare` further."""
    stride = row_stride(columns + spare)
    memory = np.zeros(rows * stride + LANES, dtype=np.float32)
    start = -memory.ctypes.data // 4 % LANES
    return memory[start : start + rows * stride].reshape(rows, stride)[:, :columns]


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="emcom.Vector")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, _FLOATS)


_VECTOR = Vector()


def _shuffled(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, _WHOLES(list(order)))


def _as_vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """A number stands for itself in every lane."""

    def spread(kind: Any, value: Any) -> Any:
        number = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
        return _shuffled(builder, first, first, [0] * LANES)

    return [v if k == _VECTOR else spread(k, v) for k, v in zip(kinds, values, strict=True)]


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, values: emit(
        builder, *_as_vectors(context, builder, signature.args, values)
    )


def _operation(result: Any, count: int) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel's function of `count` vectors from one that emits its instructions."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def typed(*kinds: Any) -> Any:
            return result(*kinds), _lowering(emit)

        # Numba reads the number of arguments from the signature.
        by_count = {
            1: lambda _, a: typed(a),
            2: lambda _, a, b: typed(a, b),
            4: lambda _, a, b, c, d: typed(a, b, c, d),
        }
        return intrinsic(by_count[count])

    return decorate


def _define_operator(name: str, instruction: str) -> None:
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))
    for symbol in (getattr(operator, name), getattr(operator, f"i{name}")):
        type_callable(symbol)(lambda _: lambda a, b: _VECTOR if _VECTOR in (a, b) else None)
        for kinds in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
            lower_builtin(symbol, *kinds)(lower)


for _names in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(*_names)


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Of a vector in an array, by a tuple of indices. Its last axis must be contiguous."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    *rows, column = (
        context.cast(builder, index, kind, types.intp)
        for index, kind in zip(cgutils.unpack_tuple(builder, values[1]), kinds[1], strict=True)
    )
    start = builder.bitcast(builder.gep(array.data, [column]), cgutils.voidptr_t)
    for row, stride in zip(rows, cgutils.unpack_tuple(builder, array.strides), strict=False):
        start = builder.gep(start, [builder.mul(row, stride)])
    return builder.bitcast(start, _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=4)

    return _VECTOR(array, index), emit


@intrinsic
def save(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature.args, values), align=4)

    return types.void(array, index, _VECTOR), emit


def _call(builder: Any, name: str, value: Any) -> Any:
    kind = ir.FunctionType(value.type, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _folded(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for distance in (8, 4, 2, 1):
        partners = (lane ^ distance for lane in range(LANES))
        vector = combine(vector, _shuffled(builder, vector, vector, partners))
    return builder.extract_element(vector, ir.IntType(32)(0))


@_operation(_VECTOR, 1)
def spread(builder: Any, number: Any) -> Any:
    return number


@_operation(_VECTOR, 4)
def if_above(builder: Any, value: Any, level: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", value, level), then, otherwise)


@_operation(_VECTOR, 4)
def first_lanes(builder: Any, start: Any, stop: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes that lie before `stop`, if the first lane is number `start`."""
    lanes = _FLOATS([float(lane) for lane in range(LANES)])
    is_before = builder.fcmp_ordered("<", lanes, builder.fsub(stop, start))
    return builder.select(is_before, then, otherwise)


@_operation(_VECTOR, 2)
def larger(builder: Any, a: Any, b: Any) -> Any:
    """`b` where either is NaN, and so for `smaller`."""
    return _larger(builder, a, b)


@_operation(_VECTOR, 2)
def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_VECTOR, 1)
def magnitude(builder: Any, vector: Any) -> Any:
    return _call(builder, f"llvm.fabs.v{LANES}f32", vector)


@_operation(_VECTOR, 1)
def root(builder: Any, vector: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f32", vector)


@_operation(_VECTOR, 1)
def as_exponent(builder: Any, vector: Any) -> Any:
    """The floats whose exponent fields are the lowest bits of these."""
    return builder.bitcast(builder.shl(builder.bitcast(vector, _WHOLES), _WHOLES(23)), _FLOATS)


@_operation(_VECTOR, 1)
def bits_as_whole(builder: Any, vector: Any) -> Any:
    return builder.sitofp(builder.bitcast(vector, _WHOLES), _FLOATS)


@_operation(types.float32, 1)
def lane_sum(builder: Any, vector: Any) -> Any:
    return _folded(builder, vector, builder.fadd)


@_operation(types.float32, 1)
def lane_max(builder: Any, vector: Any) -> Any:
    return _folded(builder, vector, lambda a, b: _larger(builder, a, b))


@_operation(types.float32, 1)
def last_lane(builder: Any, vector: Any) -> Any:
    return builder.extract_element(vector, ir.IntType(32)(LANES - 1))


@_operation(_VECTOR, 1)
def running_sum(builder: Any, vector: Any) -> Any:
    for distance in (1, 2, 4, 8):
        earlier = range(LANES - distance, 2 * LANES - distance)
        vector = builder.fadd(vector, _shuffled(builder, _FLOATS(None), vector, earlier))
    return vector


@_operation(types.int64, 2)
def count_at_most(builder: Any, vector: Any, level: Any) -> Any:
    flags = builder.bitcast(builder.fcmp_ordered("<=", vector, level), ir.IntType(LANES))
    return builder.ctpop(builder.zext(flags, ir.IntType(64)))
