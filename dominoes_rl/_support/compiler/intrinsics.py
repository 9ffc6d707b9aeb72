"""The functions of bits.py as processor instructions, which Numba has no names for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WORD = ir.IntType(64)
LANES = (64, 32, 16, 4, 2, 1)  # how many sums `add_rows` keeps in registers: the most that are left to do


@intrinsic
def count(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest(_: Any, bits: Any) -> Any:
    zero_is_allowed = ir.Constant(ir.IntType(1), 0)
    return types.int64(types.int64), lambda context, builder, signature, args: builder.cttz(
        args[0], zero_is_allowed
    )


def _word_at(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), WORD.as_pointer())


@intrinsic
def read_eight(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_word_at(context, builder, signature, args), align=1)

    return types.int64(array, types.int64), emit


@intrinsic
def write_eight(_: Any, array: Any, at: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _word_at(context, builder, signature, args), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, types.int64), emit


@intrinsic(prefer_literal=True)
def write_bits(_: Any, array: Any, at: Any, bits: Any, how_many: Any) -> Any:
    width = how_many.literal_value

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(
            builder.trunc(args[2], ir.IntType(width)), ir.VectorType(ir.IntType(1), width)
        )
        spread = builder.zext(flags, ir.VectorType(ir.IntType(8), width))
        place = builder.bitcast(_word_at(context, builder, signature, args), spread.type.as_pointer())
        builder.store(spread, place, align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, types.int64, how_many), emit


@intrinsic
def write_floats(_: Any, array: Any, at: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        for i, kind in enumerate(values):
            value = context.cast(builder, builder.extract_value(args[2], i), kind, types.float32)
            builder.store(value, builder.gep(start, [WORD(i)]))
        return builder.add(args[1], WORD(len(values)))

    return types.int64(array, types.int64, values), emit


@intrinsic
def add_rows(_: Any, sums: Any, matrix: Any, factors: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, matrix, factors = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in range(3)
        )
        width = sums.nitems
        done = WORD(0)
        left = cgutils.alloca_once(builder, WORD)
        for lanes in LANES:
            vector = ir.VectorType(ir.FloatType(), lanes)
            stop = builder.and_(width, WORD(-lanes))
            first_lane = ir.VectorType(ir.IntType(32), lanes)(None)
            total = cgutils.alloca_once(builder, vector)
            with cgutils.for_range_slice(builder, done, stop, WORD(lanes)) as (column, _):
                place = builder.bitcast(builder.gep(sums.data, [column]), vector.as_pointer())
                builder.store(builder.load(place, align=4), total)
                builder.store(args[3], left)
                with cgutils.for_range(builder, builder.ctpop(args[3])):
                    bits = builder.load(left)
                    row = builder.cttz(bits, cgutils.true_bit)
                    builder.store(builder.and_(bits, builder.sub(bits, WORD(1))), left)
                    factor = builder.load(builder.gep(factors.data, [row]))
                    factor = builder.insert_element(vector(None), factor, WORD(0))
                    start = builder.gep(matrix.data, [builder.add(builder.mul(row, width), column)])
                    part = builder.load(builder.bitcast(start, vector.as_pointer()), align=4)
                    part = builder.fmul(part, builder.shuffle_vector(factor, factor, first_lane))
                    builder.store(builder.fadd(builder.load(total), part), total)
                builder.store(builder.load(total), place, align=4)
            done = stop
        return context.get_dummy_value()

    return types.none(sums, matrix, factors, types.int64), emit


@intrinsic(prefer_literal=True)
def scratch_words(_: Any, size: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, WORD, size=size.literal_value)

    return types.CPointer(types.int64)(size), emit
