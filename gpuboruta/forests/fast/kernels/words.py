"""Operations on 64-bit words: counting bits, reading a bitset from any bit on, and hashing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import uint64
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from gpuboruta.runtime.jit import inlined

Values = tuple[ir.Value, ...]
Emitted = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value]]
"""An intrinsic's signature, and the function that writes its LLVM instructions."""


def _address(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
    """Of `array[index]`, for an intrinsic whose first two arguments are those."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _emit_popcount(_: object, word: types.Type) -> Emitted:
    """LLVM turns a loop over this into vector instructions where the processor has them."""
    return numba.int64(numba.uint64), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


def _emit_prefetch(_: object, array: types.Array, index: types.Type) -> Emitted:
    """Start loading an element from memory, without waiting for it."""

    def write(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # To read, keep close, as data.
        return context.get_dummy_value()

    return numba.void(array, numba.int64), write


def _emit_word_above(_: object, values: types.Array, first: types.Type, edge: types.Type) -> Emitted:
    """A word whose bit i is set if `values[first + i]` is above `edge` or missing: one vector comparison."""

    def write(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        vector = ir.VectorType(arguments[2].type, 64)
        address = builder.bitcast(_address(context, builder, signature, arguments), vector.as_pointer())
        one_edge = builder.insert_element(vector(None), arguments[2], cgutils.int32_t(0))
        edges = builder.shuffle_vector(one_edge, one_edge, ir.VectorType(cgutils.int32_t, 64)(None))
        flags = builder.fcmp_unordered(">", builder.load(address, align=4), edges)
        return builder.bitcast(flags, ir.IntType(64))

    return numba.uint64(values, numba.int64, values.dtype), write


popcount: Any = intrinsic(_emit_popcount)
prefetch: Any = intrinsic(_emit_prefetch)
word_above: Any = intrinsic(_emit_word_above)


@inlined
def read_word(words: np.ndarray, bit: int, w: int) -> np.uint64:
    """Word `w` of the bitset that starts at this bit. Unsigned indices spare Numba's check for negatives."""
    at = (uint64(bit) >> uint64(6)) + uint64(w)
    offset = uint64(bit) & uint64(63)
    return (words[at] >> offset) | (words[at + uint64(1)] << uint64(1) << (uint64(63) - offset))


@inlined
def splitmix(key: int, counter: int) -> np.uint64:
    """A random word that depends only on its arguments (SplitMix64)."""
    x = uint64(key) + (uint64(counter) + uint64(1)) * uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return x ^ (x >> uint64(31))


@inlined
def below(random: int, limit: int) -> np.int64:
    """A number from 0 to `limit - 1`, from the upper half of a random word."""
    return np.int64((random >> uint64(32)) * uint64(limit) >> uint64(32))
