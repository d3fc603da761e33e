"""Machine operations that numba has no spelling for, written in portable LLVM IR."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
_cgutils: Any = cgutils

MARKS_PER_WORD = 64


def vector_pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any, vector: Any) -> Any:
    """Point at the vector that starts at `array[at]`, honouring numba's bounds checking."""
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(vector.count - 1))):
            _cgutils.do_boundscheck(context, builder, index, view.nitems)
    return builder.bitcast(builder.gep(view.data, [at]), vector.as_pointer())


@intrinsic
def add_pair(_: Any, sums: Any, to: Any, pairs: Any, at: Any) -> Any:
    """Do `sums[to : to + 2] += pairs[at : at + 2]` in one vector addition."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        pair = ir.VectorType(ir.DoubleType(), 2)
        target = vector_pointer(context, builder, sums, args[0], args[1], pair)
        source = vector_pointer(context, builder, pairs, args[2], args[3], pair)
        total = builder.fadd(builder.load(target, align=8), builder.load(source, align=8))
        builder.store(total, target, align=8)

    return types.void(sums, types.intp, pairs, types.intp), generate


@intrinsic
def take_marks(_: Any, marks: Any, at: Any) -> Any:
    """Clear 64 bytes from `marks[at]`, and return a word with a bit for each that was set."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        run = ir.VectorType(ir.IntType(8), MARKS_PER_WORD)
        pointer = vector_pointer(context, builder, marks, args[0], args[1], run)
        marked = builder.icmp_unsigned("!=", builder.load(pointer, align=1), run(None))
        builder.store(run(None), pointer, align=1)
        return builder.bitcast(marked, ir.IntType(MARKS_PER_WORD))

    return types.int64(marks, types.intp), generate


@intrinsic
def list_bits(_: Any, byte: Any, first: Any, out: Any, at: Any) -> Any:
    """Fill `out[at : at + 8]`, starting with `first` plus the position of each set bit."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        short = ir.IntType(16)
        eight = ir.VectorType(short, 8)
        rows = [eight(sorted(range(8), key=lambda bit: ~row >> bit & 1)) for row in range(256)]
        table = context.insert_unique_const(builder.module, "bits", ir.ArrayType(eight, 256)(rows))
        positions = builder.load(builder.gep(table, [args[0].type(0), args[0]]))
        firsts = builder.insert_element(eight(None), builder.trunc(args[1], short), short(0))
        firsts = builder.shuffle_vector(firsts, firsts, ir.VectorType(ir.IntType(32), 8)(None))
        target = vector_pointer(context, builder, out, args[2], args[3], eight)
        builder.store(builder.add(positions, firsts), target, align=2)

    return types.void(types.intp, types.intp, out, types.intp), generate


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """Return the position of the lowest set bit, or 64 if there is none."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@intrinsic
def highest_bit(_: Any, word: Any) -> Any:
    """Return the position of the highest set bit, or -1 if there is none."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.sub(ir.IntType(64)(63), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), generate


@intrinsic
def either_nan(_: Any, first: Any, second: Any) -> Any:
    """Tell whether either float is NaN, which the code around it will treat as the rare case."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        bit = ir.IntType(1)
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [bit], ir.FunctionType(bit, [bit] * 2)
        )
        return builder.call(expect, [builder.fcmp_unordered("uno", *args), bit(0)])

    return types.boolean(types.float64, types.float64), generate


@intrinsic
def prefetch(_: Any, items: Any, at: Any) -> Any:
    """Start to bring `items[at]` into the cache. It is only a hint, so any index is safe."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.gep(context.make_array(items)(context, builder, args[0]).data, [args[1]])
        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = _cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, second_level, as_data = word(0), word(2), word(1)
        builder.call(hint, [builder.bitcast(address, pointer), for_reading, second_level, as_data])

    return types.void(items, types.intp), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


@intrinsic
def float_bits(_: Any, number: Any) -> Any:
    """Reinterpret a float as an integer, which keeps the order of non-negative floats."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.IntType(64))

    return types.int64(types.float64), generate


@intrinsic
def bits_float(_: Any, bits: Any) -> Any:
    """Undo `float_bits`."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.DoubleType())

    return types.float64(types.int64), generate
