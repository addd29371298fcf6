"""A short vector of float32 for numba kernels, which LLVM maps onto any CPU's SIMD registers.

numba vectorises simple loops by itself, but cannot keep running sums in registers across an
outer loop. A distance kernel needs that to come near the processor's peak.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # it hides the first argument, which mypy cannot know


class _Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Float32x{width}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _Vector) -> None:
        super().__init__(manager, vector_type, ir.VectorType(ir.FloatType(), vector_type.width))


@intrinsic(prefer_literal=True)
def fill(typing_context: Any, value: Any, width: Any) -> Any:
    """A vector of `value`. `width` must be known at compile time."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        first = builder.insert_element(vector(None), arguments[0], ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), vector.count)(None)
        return builder.shuffle_vector(first, first, zeros)

    return _Vector(width.literal_value)(types.float32, width), build


@intrinsic(prefer_literal=True)
def load(typing_context: Any, array: Any, start: Any, width: Any) -> Any:
    """`width` values of a contiguous float32 array, from flat position `start`, unchecked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = _address(context, builder, array, arguments, vector)
        return builder.load(address, align=4, typ=vector)

    return _Vector(width.literal_value)(array, types.intp, width), build


@intrinsic
def store(typing_context: Any, array: Any, start: Any, values: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments, arguments[2].type)
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, values), build


@intrinsic
def subtract(typing_context: Any, left: Any, right: Any) -> Any:
    """left - right, element-wise."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fsub(*arguments)

    return left(left, right), build


@intrinsic
def add_product(typing_context: Any, total: Any, left: Any, right: Any) -> Any:
    """total + left * right, element-wise."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _add_product(builder, *arguments)

    return total(total, left, right), build


@intrinsic
def add_squared_difference(typing_context: Any, total: Any, left: Any, right: Any) -> Any:
    """total + (left - right)², element-wise."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        difference = builder.fsub(arguments[1], arguments[2])
        return _add_product(builder, arguments[0], difference, difference)

    return total(total, left, right), build


@intrinsic
def reduce_sum(typing_context: Any, values: Any) -> Any:
    """The sum of the elements, by pairwise addition."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while (half := vector.type.count // 2) > 0:
            positions = ir.VectorType(ir.IntType(32), half)
            low = builder.shuffle_vector(vector, vector, positions(list(range(half))))
            high = builder.shuffle_vector(vector, vector, positions(list(range(half, 2 * half))))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(values), build


@intrinsic
def minimum(typing_context: Any, left: Any, right: Any) -> Any:
    """The minimum, element-wise."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)

    return left(left, right), build


@intrinsic
def less_equal(typing_context: Any, left: Any, right: Any) -> Any:
    """An integer whose bit i says whether left <= right in element i."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(left.width))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, right), build


@intrinsic
def count_bits(typing_context: Any, bits: Any) -> Any:
    """How many bits are set."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), build


@intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), build


def _add_product(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return builder.fadd(total, builder.fmul(left, right, flags=["contract"]), flags=["contract"])


def _address(context: Any, builder: Any, array_type: Any, arguments: Any, vector: Any) -> Any:
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
