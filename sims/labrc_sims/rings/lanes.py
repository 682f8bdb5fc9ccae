"""Lets compiled code treat 64 numbers as one value, which the processor works on all at once.

There is no physics here. Each public function is written in NumPy, which says what it means.
Under numba it becomes LLVM vector instructions instead, as do the operators, `np.where`,
`np.minimum` and `np.count_nonzero`. LLVM fits those to the processor at hand, be it x86 or ARM.

Plain loops would leave this to the compiler's vectoriser, which numba hampers by widening every
small integer to 64 bits. Here a result keeps the type of its lanes, and wraps round as in NumPy.
Integers must be unsigned, and compiled code checks no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from labrc.arrays import Array

LANES = 64
Lanes = Array
"""A value of `LANES` numbers."""


def load(array: Array, start: int) -> Lanes:
    return array[start : start + LANES].copy()


def store(array: Array, start: int, lanes: Lanes) -> None:
    array[start : start + LANES] = lanes


def load_rows(table: Array, rows: Array, start: int) -> Lanes:
    """Eight rows of a table with eight columns, end to end. `rows[start:]` says which."""
    return table[rows[start : start + 8]].ravel()


def store_bits(array: Array, start: int, flags: Lanes) -> None:
    """Pack each eight flags into a byte, with the first as its lowest bit."""
    array[start : start + 8] = np.packbits(flags, bitorder="little")


class _LanesType(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))  # type: ignore[no-untyped-call]


_FLAGS = _LanesType(types.boolean)
_INT32 = ir.IntType(32)


def _indices(numbers: list[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(_INT32, len(numbers)), numbers)


def _lanes_among(kinds: tuple[types.Type, ...]) -> _LanesType:
    """The type that scalars are spread to: that of the lanes beside them, or else bytes."""
    lanes = [kind for kind in kinds if isinstance(kind, _LanesType)]
    return lanes[0] if lanes else _LanesType(types.uint8)


def _spread(context: Any, builder: Any, kinds: Any, values: Any) -> list[ir.Value]:
    """The operands as vectors, with each scalar repeated in every lane."""
    lanes = _lanes_among(kinds)
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if not isinstance(kind, _LanesType):
            scalar = context.cast(builder, value, kind, lanes.dtype)
            first = builder.insert_element(empty, scalar, _INT32(0))
            value = builder.shuffle_vector(first, empty, _indices([0] * LANES))
        vectors.append(value)
    return vectors


def _binary(function: Any, emit: Callable[..., ir.Value], result: Any = None) -> None:
    def infer(a: types.Type, b: types.Type) -> types.Type | None:
        if isinstance(a, _LanesType) or isinstance(b, _LanesType):
            return result or _lanes_among((a, b))
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        return emit(builder, *_spread(context, builder, signature.args, values))

    type_callable(function)(lambda _: infer)
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Integer), (types.Integer, _LanesType):
        lower_builtin(function, *kinds)(lower)


def _comparison(symbol: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: builder.icmp_unsigned(symbol, a, b)


_binary(operator.add, ir.IRBuilder.add)
_binary(operator.sub, ir.IRBuilder.sub)
_binary(operator.mul, ir.IRBuilder.mul)
_binary(operator.and_, ir.IRBuilder.and_)
_binary(operator.or_, ir.IRBuilder.or_)
_binary(operator.xor, ir.IRBuilder.xor)
_binary(operator.lshift, ir.IRBuilder.shl)
_binary(operator.rshift, ir.IRBuilder.lshr)
_binary(operator.eq, _comparison("=="), _FLAGS)
_binary(operator.ne, _comparison("!="), _FLAGS)
_binary(operator.lt, _comparison("<"), _FLAGS)
_binary(operator.ge, _comparison(">="), _FLAGS)
_binary(np.minimum, lambda builder, a, b: builder.select(builder.icmp_unsigned("<", a, b), a, b))


type_callable(np.where)(
    lambda _: lambda flags, a, b: _lanes_among((a, b)) if flags == _FLAGS else None
)
type_callable(np.count_nonzero)(lambda _: lambda flags: types.int64 if flags == _FLAGS else None)
type_callable(load)(lambda _: lambda array, start: _LanesType(array.dtype))
type_callable(load_rows)(lambda _: lambda table, rows, start: _LanesType(table.dtype))
type_callable(store)(lambda _: lambda array, start, lanes: types.void)
type_callable(store_bits)(lambda _: lambda array, start, flags: types.void)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, start: Any, to: Any) -> ir.Value:
    """Where a value of type `to` lies, `start` elements into a contiguous array."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), to.as_pointer())


def _where(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
    return builder.select(values[0], *_spread(context, builder, signature.args[1:], values[1:]))


def _count_nonzero(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
    return builder.ctpop(builder.bitcast(values[0], ir.IntType(LANES)))


def _load(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
    (array, start), vector = values, context.get_value_type(signature.return_type)
    pointer = _pointer(context, builder, signature.args[0], array, start, vector)
    return builder.load(pointer, align=1)


def _load_rows(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
    (table_kind, rows_kind, _), (table, rows, start) = signature.args, values
    row = ir.VectorType(context.get_value_type(table_kind.dtype), 8)
    index = context.get_value_type(rows_kind.dtype)
    parts = []
    for offset in range(8):
        place = builder.add(start, start.type(offset))
        number = builder.load(_pointer(context, builder, rows_kind, rows, place, index))
        first = builder.mul(builder.zext(number, start.type), start.type(8))
        pointer = _pointer(context, builder, table_kind, table, first, row)
        parts.append(builder.load(pointer, align=1))
    while len(parts) > 1:
        both = _indices(list(range(2 * parts[0].type.count)))
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [builder.shuffle_vector(a, b, both) for a, b in pairs]
    return parts[0]


def _store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    array, start, lanes = values
    pointer = _pointer(context, builder, signature.args[0], array, start, lanes.type)
    builder.store(lanes, pointer, align=1)


def _store_bits(context: Any, builder: Any, signature: Any, values: Any) -> None:
    array, start, flags = values
    _store(context, builder, signature, (array, start, builder.bitcast(flags, ir.IntType(LANES))))


lower_builtin(np.where, _LanesType, types.Any, types.Any)(_where)
lower_builtin(np.count_nonzero, _LanesType)(_count_nonzero)
lower_builtin(load, types.Array, types.Integer)(_load)
lower_builtin(load_rows, types.Array, types.Array, types.Integer)(_load_rows)
lower_builtin(store, types.Array, types.Integer, _LanesType)(_store)
lower_builtin(store_bits, types.Array, types.Integer, _LanesType)(_store_bits)
