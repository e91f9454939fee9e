"""Doubles side by side, as a type that Numba kernels can compute with.

A recurrence over a few hidden units is too short for LLVM to vectorise by itself, and the C
library's `exp` takes one number at a time. With this type a layer's units advance together.
`+ - * /` work between lanes and with plain numbers. NaN and infinity behave as usual.

A result has as many lanes as the operands that have any, and else `WIDTH`. Offsets count elements
of a C-contiguous float64 array and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
WIDEST = 2 * WIDTH if "+avx512f" in codegen.get_host_cpu_features() else WIDTH  # registers allowing
_FIRST = ir.IntType(32)(0)


class Lanes(types.Type):
    """The Numba type of so many doubles."""

    def __init__(self, count: int) -> None:
        super().__init__(f"Lanes({count})")
        self.count, self.vector = count, ir.VectorType(ir.DoubleType(), count)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


@intrinsic(prefer_literal=True)
def blank(_: Any, count: Any) -> Any:
    """Zero in so many lanes. The count has to be a constant, and a power of two."""
    kind = Lanes(count.literal_value)
    return kind(count), lambda *_: kind.vector(None)


@intrinsic
def width(_: Any, lanes: Lanes) -> Any:
    """The number of lanes, which the compiler knows."""
    return types.intp(lanes), lambda context, *_: context.get_constant(types.intp, lanes.count)


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), len(order))(order))


def _spread(builder: Any, number: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), number, _FIRST)
    return _shuffle(builder, first, [0] * vector.count)


def _operation(emit: Callable[..., Any], result: Any = None) -> Any:
    """An intrinsic from `emit(builder, *operands)`: arrays come as pointers, floats as lanes."""

    def typed(*kinds: Any) -> Any:
        lanes, *others = {kind for kind in kinds if isinstance(kind, Lanes)} or {Lanes(WIDTH)}

        def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            def operand(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                return _spread(builder, value, lanes.vector) if kind == types.float64 else value

            value = emit(builder, *map(operand, kinds, arguments))
            return context.get_dummy_value() if result == types.none else value

        arrays = [kind for kind in kinds if isinstance(kind, types.Array)]
        if not others and all(a.layout == "C" and a.dtype == types.float64 for a in arrays):
            return (result or lanes)(*kinds), lower

    by_arity = [lambda _, a: typed(a), lambda _, a, b: typed(a, b)]
    return intrinsic([*by_arity, lambda _, a, b, c: typed(a, b, c)][emit.__code__.co_argcount - 2])


def _address(builder: Any, array: Any, offset: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(array, [offset]), vector.as_pointer())


def _load(builder: Any, array: Any, offset: Any, vector: Any) -> Any:
    return builder.load(_address(builder, array, offset, vector), align=8)


def _one(builder: Any, array: Any, offset: Any, vector: Any) -> Any:
    return _spread(builder, builder.load(builder.gep(array, [offset])), vector)


def _store(builder: Any, array: Any, offset: Any, value: Any) -> None:
    builder.store(value, _address(builder, array, offset, value.type), align=8)


def _prefetch(builder: Any, array: Any, offset: Any) -> None:
    word, address = ir.IntType(32), builder.gep(array, [offset])
    kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [address, word(0), word(2), word(1)])  # to read; into level 2; data


def _call(builder: Any, name: str, *operands: Any) -> Any:
    vector = operands[0].type
    kind, name = ir.FunctionType(vector, [vector] * len(operands)), f"{name}.v{vector.count}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _total(builder: Any, value: Any) -> Any:
    lanes = range(value.type.count)
    for bit in reversed(range(lanes[-1].bit_length())):
        value = builder.fadd(value, _shuffle(builder, value, [i ^ 2**bit for i in lanes]))
    return builder.extract_element(value, _FIRST)


def _power_of_two(builder: Any, n: Any) -> Any:
    """Adding 1.5 · 2^52 puts a whole number in the low bits, which are then made the exponent."""
    count, biased = n.type.count, builder.fadd(n, n.type([1.5 * 2.0**52 + 1023] * n.type.count))
    integers = ir.VectorType(ir.IntType(64), count)
    bits = builder.shl(builder.bitcast(biased, integers), integers([52] * count))
    return builder.bitcast(bits, n.type)


_USUAL = Lanes(WIDTH).vector
splat = _operation(lambda ir, number: number)  # splat(x): x in every lane
load = _operation(lambda ir, a, i: _load(ir, a, i, _USUAL))  # a.flat[i : i + WIDTH]
one = _operation(lambda ir, a, i: _one(ir, a, i, _USUAL))  # splat(a.flat[i])
load_like = _operation(lambda ir, a, i, like: _load(ir, a, i, like.type))
one_like = _operation(lambda ir, a, i, like: _one(ir, a, i, like.type))
zero_like = _operation(lambda ir, like: like.type(None))
store = _operation(_store, types.none)
prefetch = _operation(_prefetch, types.none)  # a.flat[i] will be read soon; any i is harmless
fma = _operation(lambda ir, a, b, c: _call(ir, "llvm.fmuladd", a, b, c))  # a * b + c
rint = _operation(lambda ir, a: _call(ir, "llvm.rint", a))
total = _operation(_total, types.float64)  # the sum of the lanes
first = _operation(lambda ir, a: ir.extract_element(a, _FIRST), types.float64)  # lane 0
at_least = _operation(lambda ir, a, low: ir.select(ir.fcmp_ordered("<", a, low), low, a))
at_most = _operation(lambda ir, a, high: ir.select(ir.fcmp_ordered(">", a, high), high, a))
power_of_two = _operation(_power_of_two)  # for whole numbers from -1022 to 1023


def _arithmetic(symbol: Any, instruction: str) -> None:
    apply = _operation(lambda ir, a, b: getattr(ir, instruction)(a, b))

    @overload(symbol, strict=False)
    def between_lanes(a: Any, b: Any) -> Any:
        if [type(kind) for kind in {a, b} - {types.float64}] == [Lanes]:
            return lambda a, b: apply(a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _arithmetic(getattr(operator, _name), _instruction)
