"""A vector of 32 float32 lanes for numba, with ``+ - * /`` and a few functions.

LLVM maps it to the widest registers that the CPU has. Left to vectorise loops itself, it picks
narrower ones and an order of summation that depends on the CPU. Here the source fixes every
rounding, and no lane affects another except in `total` and `add_totals`.

A number may stand for a vector in arithmetic. No index is checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 32

# Functions that only other compiled functions call: they need no wrapper for Python.
_INTERNAL: dict[str, Any] = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
compiled = njit(**_INTERNAL)
inlined = njit(forceinline=True, **_INTERNAL)
# Each level of calls optimises all the code below it again; a function merged into its caller adds no level.
merged = njit(inline="always", **_INTERNAL)
# Callers omit an intrinsic's first parameter, which numba's annotations do not allow for.
intrinsic: Any = extending.intrinsic

# numba compiles a function anew for each Python constant passed to it, but once for all NumPy integers.
ZERO: Any = np.intp(0)

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_CACHE_LINE = 64


class _VectorType(types.Type):
    pass


_vector = _VectorType("dgse.Vector")

# For annotations only: vectors exist in compiled code alone.
Vector = Any


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    """The given lanes of two vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _vector:
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    first_lane = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return _pick(builder, first_lane, first_lane, [0] * LANES)


def _lowering(emit: Callable) -> Callable:
    """Code for a function of vectors and numbers, given ``emit(builder, *vectors)``."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *operand) for operand in operands))

    return lower


def _lanewise(emit: Callable, *operands: Any) -> tuple:
    return _vector(*operands), _lowering(emit)


def _define_operator(function: Callable, emit: Callable) -> None:
    type_callable(function)(lambda context: lambda a, b: _vector if _vector in (a, b) else None)
    for operands in [(_vector, _vector), (_vector, types.Number), (types.Number, _vector)]:
        lower_builtin(function, *operands)(_lowering(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


@intrinsic
def broadcast(typing: Any, number: Any) -> tuple:
    """``number`` in every lane."""
    return _lanewise(lambda builder, vector: vector, number)


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> tuple:
    """``a * b + c``, rounded once on CPUs that can."""

    def emit(builder: Any, *vectors: Any) -> Any:
        function_type = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = builder.module.declare_intrinsic(f"llvm.fmuladd.v{LANES}f32", fnty=function_type)
        return builder.call(function, vectors)

    return _lanewise(emit, a, b, c)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> tuple:
    return _lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y), a, b)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> tuple:
    return _lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y), a, b)


@intrinsic
def equals(typing: Any, a: Any, b: Any) -> tuple:
    """1 in the lanes that are equal, 0 in the others."""
    return _lanewise(lambda builder, x, y: builder.uitofp(builder.fcmp_ordered("==", x, y), _FLOATS), a, b)


@intrinsic
def power_of_two(typing: Any, n: Any) -> tuple:
    """``2 ** n`` for whole numbers from -126 to 127."""

    def emit(builder: Any, whole: Any) -> Any:
        # The sum has the biased exponent in its lowest bits.
        shifted = builder.fadd(whole, _FLOATS(2.0**_MANTISSA_BITS + _EXPONENT_BIAS))
        bits = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
        return builder.bitcast(bits, _FLOATS)

    return _lanewise(emit, n)


@intrinsic
def exponent(typing: Any, x: Any) -> tuple:
    """``floor(log2(x))`` for positive normal numbers."""

    def emit(builder: Any, positive: Any) -> Any:
        biased = builder.lshr(builder.bitcast(positive, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
        return builder.sitofp(builder.sub(biased, _INTEGERS(_EXPONENT_BIAS)), _FLOATS)

    return _lanewise(emit, x)


def _address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    """Where ``array[i, j]`` starts, given those as an intrinsic's first three arguments."""
    array_type = signature.args[0]
    if array_type.dtype != types.float32 or array_type.layout != "C":
        raise TypeError(f"Vectors live in C-ordered float32 arrays, not in {array_type}.")
    array = context.make_array(array_type)(context, builder, values[0])
    offset = builder.add(builder.mul(values[1], builder.extract_value(array.shape, 1)), values[2])
    if array_type.ndim == 3:
        offset = builder.mul(offset, offset.type(LANES))
    return builder.bitcast(builder.gep(array.data, [offset]), pointee.as_pointer())


@intrinsic
def load(typing: Any, array: Any, i: Any, j: Any) -> tuple:
    """``array[i, j, :]`` of an array made by `vectors`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, _FLOATS), align=4)

    return _vector(array, types.intp, types.intp), lower


@intrinsic
def store(typing: Any, array: Any, i: Any, j: Any, vector: Any) -> tuple:
    """``array[i, j, :] = vector``"""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values, _FLOATS), align=4)

    return types.void(array, types.intp, types.intp, _vector), lower


@intrinsic
def prefetch(typing: Any, array: Any, i: Any, j: Any) -> tuple:
    """Ask for ``array[i, j, :]`` to be brought into the cache. Past the array's end, it is harmless."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _address(context, builder, signature, values, ir.IntType(8))
        word = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [start.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [start.type], function_type)
        to_read, second_level, as_data = word(0), word(2), word(1)
        for offset in range(0, LANES * 4, _CACHE_LINE):
            builder.call(function, [builder.gep(start, [word(offset)]), to_read, second_level, as_data])

    return types.void(array, types.intp, types.intp), lower


@intrinsic
def spread(typing: Any, matrix: Any, i: Any, j: Any) -> tuple:
    """``broadcast(matrix[i, j])``, without the cost of allowing for negative indices."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = builder.load(_address(context, builder, signature, values, ir.FloatType()))
        return _as_vector(context, builder, number, types.float32)

    return _vector(matrix, types.intp, types.intp), lower


def _totals(builder: Any, terms: list) -> Any:
    """A vector whose lane ``k`` is the sum of the lanes of ``terms[k]``."""
    width = LANES // 2
    parts = [
        builder.fadd(
            _pick(builder, term, term, range(width)), _pick(builder, term, term, range(width, LANES))
        )
        for term in terms
    ]
    # Each round adds neighbouring lanes and packs two vectors into one, so that shuffles are shared.
    for _ in range(width.bit_length() - 1):
        parts += parts[-1:] * (len(parts) % 2)
        parts = [
            builder.fadd(_pick(builder, a, b, range(0, LANES, 2)), _pick(builder, a, b, range(1, LANES, 2)))
            for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return _pick(builder, parts[0], parts[0], range(len(terms)))


@intrinsic
def total(typing: Any, vector: Any) -> tuple:
    """The sum of the lanes, as a float64."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        single = builder.extract_element(_totals(builder, list(values)), ir.IntType(32)(0))
        return builder.fpext(single, ir.DoubleType())

    return types.float64(_vector), lower


@intrinsic
def add_totals(typing: Any, matrix: Any, i: Any, j: Any, terms: Any) -> tuple:
    """``matrix[i, j + k] += total(terms[k])`` for a tuple of up to 16 vectors."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        totals = _totals(builder, [builder.extract_value(values[3], k) for k in range(len(terms))])
        address = _address(context, builder, signature, values, totals.type)
        builder.store(builder.fadd(builder.load(address, align=4), totals), address, align=4)

    return types.void(matrix, types.intp, types.intp, terms), lower


@compiled
def vectors(n_rows: int, n_columns: int) -> np.ndarray:
    """Zeros of shape ``(n_rows, n_columns, LANES)``, aligned so that no load straddles cache lines."""
    size = n_rows * n_columns * LANES
    memory = np.zeros(size + _CACHE_LINE // 4, np.float32)
    skip = -np.intp(memory.ctypes.data) % _CACHE_LINE // 4
    return memory[skip : skip + size].reshape(n_rows, n_columns, LANES)
