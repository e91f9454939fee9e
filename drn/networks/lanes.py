"""Eight doubles side by side, as a type that Numba kernels can compute with.

A recurrence over a few hidden units is too short for LLVM to vectorise by itself, and the C
library's `exp` takes one number at a time. With this type a layer's units advance together.
`+ - * /` work between lanes and with plain numbers. NaN and infinity behave as usual.
Offsets count elements of a C-contiguous float64 array and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from drn.compiled import Array, inlined, shared

WIDTH = 8
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


class _LanesType(types.Type):
    pass


Lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), order)
    return builder.shuffle_vector(value, value, mask)


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_DOUBLES, None), number, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _operation(emit: Callable[..., Any], result: Any = Lanes) -> Any:
    """An intrinsic from `emit(builder, *operands)`: arrays come as pointers, floats as lanes."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def operand(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            return _spread(builder, value) if kind == types.float64 else value

        value = emit(builder, *map(operand, signature.args, arguments))
        return context.get_dummy_value() if result == types.none else value

    def typed(*kinds: Any) -> Any:
        arrays = [kind for kind in kinds if isinstance(kind, types.Array)]
        if all(array.layout == "C" and array.dtype == types.float64 for array in arrays):
            return result(*kinds), lower

    by_arity = [lambda _, a: typed(a), lambda _, a, b: typed(a, b)]
    return intrinsic([*by_arity, lambda _, a, b, c: typed(a, b, c)][emit.__code__.co_argcount - 2])


def _address(builder: Any, array: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(array, [offset]), _DOUBLES.as_pointer())


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * 3)
    name = f"llvm.fmuladd.v{WIDTH}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a, b, c])


def _total(builder: Any, value: Any) -> Any:
    for half in (4, 2, 1):
        value = builder.fadd(value, _shuffle(builder, value, [i ^ half for i in range(WIDTH)]))
    return builder.extract_element(value, ir.IntType(32)(0))


def _clip(builder: Any, value: Any, low: Any, high: Any) -> Any:
    value = builder.select(builder.fcmp_ordered("<", value, low), low, value)
    return builder.select(builder.fcmp_ordered(">", value, high), high, value)


def _low_bits_as_exponent(builder: Any, value: Any) -> Any:
    bits = builder.shl(builder.bitcast(value, _INTEGERS), ir.Constant(_INTEGERS, [52] * WIDTH))
    return builder.bitcast(bits, _DOUBLES)


splat = _operation(lambda ir, number: number)  # splat(x): x in every lane
load = _operation(lambda ir, a, i: ir.load(_address(ir, a, i), align=8))  # a.flat[i : i + 8]
one = _operation(lambda ir, a, i: _spread(ir, ir.load(ir.gep(a, [i]))))  # splat(a.flat[i])
store = _operation(lambda ir, a, i, v: ir.store(v, _address(ir, a, i), align=8), types.none)
fma = _operation(_fma)  # a * b + c
total = _operation(_total, types.float64)  # the sum of the lanes
clip = _operation(_clip)
_power_of_two = _operation(_low_bits_as_exponent)


def _arithmetic(symbol: Any, instruction: str) -> None:
    apply = _operation(lambda ir, a, b: getattr(ir, instruction)(a, b))

    @overload(symbol, strict=False)
    def between_lanes(a: Any, b: Any) -> Any:
        if Lanes in (a, b) and {a, b} <= {Lanes, types.float64}:
            return lambda a, b: apply(a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _arithmetic(getattr(operator, _name), _instruction)

_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to an integer n, with n + 1023 in the low bits
_LN2 = math.log(2)


@njit(forceinline=True)
def logistic(a: Any) -> Any:
    """1 / (1 + exp(-a)) to within 3e-16, with a single division.

    With -a = n ln 2 + r, exp(-a) = 2^n (even + odd) / (even - odd) by the [6/6] Padé form.
    """
    a = clip(a, -100.0, 100.0)  # far enough out to be exact, near enough to avoid subnormals
    rounded = fma(a, -1 / _LN2, _ROUNDER)
    r = fma(_ROUNDER - rounded, _LN2, 0.0 - a)
    r2 = r * r
    even = fma(r2 * r2, fma(r2, 1 / 665280, 1 / 792), fma(r2, 5 / 44, 1.0))
    odd = fma(r2, fma(r2, 1 / 15840, 1 / 66), 0.5)
    below = fma(0.0 - r, odd, even)
    return below / fma(_power_of_two(rounded), fma(r, odd, even), below)


@njit(forceinline=True)
def tanh(a: Any) -> Any:
    """The hyperbolic tangent, to an absolute error of 6e-16."""
    return fma(logistic(a + a), 2.0, -1.0)


@inlined
def weighted(w: Array, slot: int, signals: Array, first: int, count: int, m: int, a: Any) -> Any:
    """a + Σ w[i, slot] signals[first + i * m], as two chains that run in each other's shadow.

    With `m` = 1 all lanes share each signal. Otherwise they read neighbouring ones.
    """
    row, b = w.shape[1], splat(0.0)
    if count & 1:
        a = fma(_signal(signals, first, m), load(w, slot), a)
        first, slot = first + m, slot + row
    for _ in range(count >> 1):
        a = fma(_signal(signals, first, m), load(w, slot), a)
        b = fma(_signal(signals, first + m, m), load(w, slot + row), b)
        first, slot = first + 2 * m, slot + 2 * row
    return a + b if count > 1 else a


@inlined
def _signal(signals: Array, index: int, m: int) -> Any:
    return one(signals, index) if m == 1 else load(signals, index)


@shared
def padded(count: int) -> int:
    """The smallest multiple of the lane count that holds `count` numbers."""
    return -(-count // WIDTH) * WIDTH


@shared
def zeros(rows: int, columns: int) -> Array:
    """Zeros, with each row padded to fill the lanes and starting on a cache line."""
    size = rows * padded(columns)
    memory = np.zeros(size + WIDTH)
    skip = WIDTH - np.int64(memory.ctypes.data) // 8 % WIDTH
    return memory[skip : skip + size].reshape(rows, padded(columns))
