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

_LANES = 8
"""Words in a vector. LLVM splits it up for processors with narrower ones."""
Values = tuple[ir.Value, ...]
Emitted = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value]]
"""An intrinsic's signature, and the function that writes its LLVM instructions."""


def _address(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
    """Of `array[index]`, for an intrinsic whose first two arguments are those."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _in_all_lanes(builder: ir.IRBuilder, value: ir.Value, n_lanes: int) -> ir.Value:
    in_first = builder.insert_element(ir.VectorType(value.type, n_lanes)(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(in_first, in_first, ir.VectorType(cgutils.int32_t, n_lanes)(None))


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
        edges = _in_all_lanes(builder, arguments[2], 64)
        flags = builder.fcmp_unordered(">", builder.load(address, align=4), edges)
        return builder.bitcast(flags, ir.IntType(64))

    return numba.uint64(values, numba.int64, values.dtype), write


def _emit_count_vectors(
    _: object, masks: types.Array, first: types.Type, words: types.Array, bit: types.Type, length: types.Type
) -> Emitted:
    """`count_under` for at least `_LANES` words. The last vector overlaps the one before, so no word is left over."""

    def write(context: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: Values) -> ir.Value:
        of_masks, of_words = (context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2))
        _, first, _, bit, length = arguments
        word, vector = ir.IntType(64), ir.VectorType(ir.IntType(64), _LANES)
        width = builder.extract_value(of_masks.shape, 1)

        def call(name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
            kind = ir.FunctionType(result, [value.type for value in values])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v8i64"), values)

        def load(array: Any, index: ir.Value) -> ir.Value:
            return builder.load(builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer()), align=8)

        def add_counts(w: ir.Value, wanted: ir.Value, is_shifted: bool) -> None:
            at = builder.add(builder.lshr(bit, word(6)), w)
            bits = load(of_words, at)
            if is_shifted:
                bits = call("fshr", vector, load(of_words, builder.add(at, word(1))), bits, shift)
            for row, total in enumerate(totals):
                mask = load(of_masks, builder.add(builder.mul(builder.add(first, word(row)), width), w))
                counts = call("ctpop", vector, builder.and_(builder.and_(bits, wanted), mask))
                builder.store(builder.add(builder.load(total), counts), total)

        shift, last = _in_all_lanes(builder, builder.and_(bit, word(63)), _LANES), builder.sub(length, word(_LANES))
        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(4)]
        with builder.if_else(builder.icmp_unsigned("!=", builder.and_(bit, word(63)), word(0))) as branches:
            for branch, is_shifted in zip(branches, (True, False), strict=True):  # Only shadows are shifted.
                with branch, cgutils.for_range_slice(builder, word(0), last, word(_LANES)) as (w, _):
                    add_counts(w, vector([-1] * _LANES), is_shifted)
        n_seen = _in_all_lanes(builder, builder.and_(builder.neg(length), word(_LANES - 1)), _LANES)
        add_counts(last, builder.sext(builder.icmp_unsigned(">=", vector(list(range(_LANES))), n_seen), vector), True)

        sums = []
        for low, high in (totals[:2], totals[2:]):  # Two counts share a word, which halves the slow sums across lanes.
            both = builder.add(builder.load(low), builder.shl(builder.load(high), vector([32] * _LANES)))
            both = call("vector.reduce.add", word, both)
            sums += [builder.and_(both, word(0xFFFFFFFF)), builder.lshr(both, word(32))]
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(numba.int64, 4)(masks, numba.int64, words, numba.int64, numba.int64), write


_count_vectors: Any = intrinsic(_emit_count_vectors)
popcount: Any = intrinsic(_emit_popcount)
prefetch: Any = intrinsic(_emit_prefetch)
word_above: Any = intrinsic(_emit_word_above)


@inlined
def read_word(words: np.ndarray, bit: int, w: int) -> np.uint64:
    """Word `w` of the bitset that starts at this bit. Unsigned indices spare Numba's check for negatives."""
    at = (uint64(bit) >> uint64(6)) + uint64(w)
    offset = uint64(bit) & uint64(63)
    return (words[at] >> offset) | (words[at + uint64(1)] << uint64(1) << (uint64(63) - offset))


def empty_masks(n_masks: int, length: int) -> np.ndarray:
    """Room for the masks of `count_under`. Each starts a cache line, so that a vector is one trip to the cache."""
    width = -(-length // _LANES) * _LANES
    words = np.zeros(n_masks * width + _LANES, np.uint64)
    return words[-words.ctypes.data % 64 // 8 :][: n_masks * width].reshape(n_masks, width)


@inlined
def count_under(masks: np.ndarray, first: int, words: np.ndarray, bit: int, length: int) -> tuple[int, int, int, int]:
    """How many ones `length` words of the bitset that starts at this bit share with each of four rows of `masks`."""
    if length >= _LANES:
        return _count_vectors(masks, first, words, bit, length)
    a = b = c = d = 0
    for w in range(min(length, _LANES - 1)):
        word = read_word(words, bit, w)
        a += popcount(word & masks[uint64(first), w])
        b += popcount(word & masks[uint64(first + 1), w])
        c += popcount(word & masks[uint64(first + 2), w])
        d += popcount(word & masks[uint64(first + 3), w])
    return a, b, c, d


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
