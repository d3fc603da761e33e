"""Eight floats that kernels treat as one number: `+`, `-`, `*` and `/` work on each lane.

LLVM splits them to suit the processor, and the results are the same on all of them.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types

from voteql.native.intrinsics import intrinsic, vector_pointer

LANES = 8
Vector: TypeAlias = Any  # No static type describes it.

_extending: Any = extending
_IR = ir.VectorType(ir.DoubleType(), LANES)


class _VectorType(types.Type):
    pass


_VECTOR = _VectorType("FloatLanes")
_extending.register_model(_VectorType)(
    lambda manager, kind: _extending.models.PrimitiveModel(manager, kind, _IR)
)


@intrinsic
def load(_: Any, numbers: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(
            vector_pointer(context, builder, numbers, args[0], args[1], _IR), align=8
        )

    return _VECTOR(numbers, types.intp), generate


@intrinsic
def store(_: Any, numbers: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(
            args[2], vector_pointer(context, builder, numbers, args[0], args[1], _IR), align=8
        )

    return types.void(numbers, types.intp, _VECTOR), generate


@intrinsic
def broadcast(_: Any, number: Any) -> Any:
    """Put one number in every lane."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = builder.insert_element(_IR(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _VECTOR(types.float64), generate


@intrinsic
def select_less(_: Any, low: Any, high: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if low < high else otherwise`."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args[:2]), *args[2:])

    return _VECTOR(*[_VECTOR] * 4), generate


def _define(operation: Any, instruction: Any) -> None:
    @_extending.type_callable(operation)  # type: ignore[untyped-decorator]
    def result_type(_: Any) -> Any:
        return lambda left, right: _VECTOR if left == right == _VECTOR else None

    _extending.lower_builtin(operation, _VECTOR, _VECTOR)(
        lambda _context, builder, _, args: instruction(builder, *args)
    )


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
