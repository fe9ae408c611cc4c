"""Eight numbers at a time. Rows of candidates are too short for loops that a compiler vectorises itself.

`Lanes` values have +, - and *, with each other or with a number. LLVM splits them on narrower processors.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model
from numpy.typing import NDArray

from tiewave.kernels.memory import Ints, Reals, tag

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_WHOLE = ir.VectorType(ir.IntType(64), WIDTH)
_FLAGS = ("contract", "nsz")


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def padded(count: int) -> int:
    """Room for `count` numbers in whole blocks, and one block more."""
    return (count // WIDTH + 2) * WIDTH


def aligned_zeros(count: int) -> NDArray[np.float64]:
    """Zeros whose blocks never straddle a cache line, with at least one more zero before index 0."""
    memory = np.zeros(count + WIDTH)
    first = WIDTH - memory.ctypes.data // 8 % WIDTH
    return memory[first : first + count]


def _instruction(signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn a function of (builder, *values) into one that kernels can call with this signature."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        typed = (
            signature,
            lambda context, builder, _, values: emit(builder, *values) or context.get_dummy_value(),
        )
        return cast(
            Callable[..., Any],
            intrinsic((lambda _, a: typed, lambda _, a, b: typed)[len(signature.args) - 1]),
        )

    return decorate


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for step in (4, 2, 1):
        order = ir.VectorType(ir.IntType(32), WIDTH)([k ^ step for k in range(WIDTH)])
        value = combine(value, builder.shuffle_vector(value, value, order))
    return builder.extract_element(value, ir.IntType(32)(0))


lanes = _instruction(_LANES(types.float64))(_spread)
larger = _instruction(_LANES(_LANES, _LANES))(_larger)


@intrinsic
def stack_block(_: Any) -> Any:
    """A block of numbers on the stack, which LLVM knows to overlap nothing and so keeps in a register."""

    def build(context: Any, builder: Any, *_: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once(builder, _VECTOR), context.get_value_type(Reals))

    return Reals(), build


@_instruction(_LANES(Reals))
def load(builder: Any, source: Any) -> Any:
    return tag(builder, builder.load(builder.bitcast(source, _VECTOR.as_pointer()), align=8), Reals.name)


@_instruction(types.none(Reals, _LANES))
def store(builder: Any, target: Any, value: Any) -> None:
    tag(builder, builder.store(value, builder.bitcast(target, _VECTOR.as_pointer()), align=8), Reals.name)


@_instruction(types.none(Ints, Ints))
def copy_block(builder: Any, target: Any, source: Any) -> None:
    block = ir.VectorType(ir.IntType(32), WIDTH).as_pointer()
    items = tag(builder, builder.load(builder.bitcast(source, block), align=4), Ints.name)
    tag(builder, builder.store(items, builder.bitcast(target, block), align=4), Ints.name)


@_instruction(types.float64(_LANES))
def total(builder: Any, value: Any) -> Any:
    return _fold(builder, value, builder.fadd)


@_instruction(types.float64(_LANES))
def largest(builder: Any, value: Any) -> Any:
    return _fold(builder, value, lambda a, b: _larger(builder, a, b))


@_instruction(_LANES(_LANES, _LANES))
def where_positive(builder: Any, test: Any, value: Any) -> Any:
    """`value` where `test` is above 0, else 0, even if the value there is not a number."""
    return builder.select(builder.fcmp_ordered(">", test, _VECTOR(None)), value, _VECTOR(None))


@_instruction(_LANES(_LANES))
def exp(builder: Any, x: Any) -> Any:
    """e^x for x up to 700, to 1e-14: x = k log 2 + r, and e^x = 2^k (a Taylor polynomial in r)."""

    def constant(value: float) -> Any:
        return _VECTOR([value] * WIDTH)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v8f64"), [a, b, c]
        )

    x = _larger(builder, constant(-700.0), x)
    # Adding 1.5 * 2^52 rounds to a whole number, and leaves that number in the low bits.
    magic = constant(1.5 * 2.0**52 + 1023)
    shifted = multiply_add(x, constant(1 / math.log(2)), magic)
    r = multiply_add(builder.fsub(shifted, magic), constant(-math.log(2)), x)
    terms, power = [constant(1 / math.factorial(k)) for k in range(12)], r
    while len(terms) > 1:  # Estrin's scheme: a short chain of dependent steps
        pairs = [multiply_add(high, power, low) for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms, power = pairs + terms[2 * len(pairs) :], builder.fmul(power, power)
    scale = builder.shl(builder.bitcast(shifted, _WHOLE), _WHOLE([52] * WIDTH))
    return builder.fmul(terms[0], builder.bitcast(scale, _VECTOR))


def _arithmetic(function: Any, instruction: str) -> None:
    def generic(_: Any, arguments: Any, __: Any) -> Any:
        if _LANES in arguments:
            return _LANES(*(kind if kind == _LANES else types.float64 for kind in arguments))
        return None

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*(_spread(builder, value) for value in values), flags=_FLAGS)

    infer_global(function)(type(f"Typing_{function.__name__}", (AbstractTemplate,), {"generic": generic}))
    for pair in ((_LanesType, _LanesType), (_LanesType, types.Float), (types.Float, _LanesType)):
        lower_builtin(function, *pair)(emit)


for _function, _name in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
):
    _arithmetic(_function, _name)
