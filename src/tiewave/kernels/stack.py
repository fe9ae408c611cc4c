"""A block of numbers on the stack, which LLVM knows to overlap nothing and so keeps in a register."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from tiewave.kernels.lanes import WIDTH
from tiewave.kernels.memory import Reals


@intrinsic
def stack_block(_: Any) -> Any:
    def build(context: Any, builder: Any, *_: Any) -> Any:
        block = cgutils.alloca_once(builder, ir.VectorType(ir.DoubleType(), WIDTH))
        return builder.bitcast(block, context.get_value_type(Reals))

    return Reals(), build
