"""The inner loops for the CPU. `kernels.cu` is their twin: for one seed both give the same integers.

Shared conventions:

- `cuts[source, cut]` is a bitset over rows (see `bits.py`); a column of a round is a source and a shift.
- A tree is a row of `trees`, with its nodes in heap order: the root is 1, and node k has children 2k (rows
  at or below the cut) and 2k + 1. A node's fields are listed in `layout.py`.
- Random numbers are hashes of the round's seed, the tree and the node, so no order of work matters.
"""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import uint64
from numba.core import cgutils
from numba.extending import intrinsic

from gpuboruta.forests.fast.layout import COLUMN, CUT, GAIN_UNIT, MAX_DEPTH, N_CUTS, POSITIVES, SIZE
from gpuboruta.runtime.jit import njit

_STRETCH = 1024
"""Words of a column that are shifted into place at once, for all planes to read from cache."""
_kernel = njit(error_model="numpy")


def _emit_popcount(_: Any, word: Any) -> Any:
    """LLVM turns a loop over this into vector instructions where the processor has them."""
    return numba.int64(numba.uint64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


def _emit_prefetch(_: Any, words: Any, index: Any) -> Any:
    """Start loading a word from memory, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        address = builder.bitcast(builder.gep(array.data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [address, *map(cgutils.int32_t, (0, 3, 1))])  # To read, keep close, as data.
        return context.get_dummy_value()

    return numba.void(words, numba.int64), generate


_popcount: Any = intrinsic(_emit_popcount)
_prefetch: Any = intrinsic(_emit_prefetch)


@numba.njit
def _hash(key: Any, counter: Any) -> Any:
    """SplitMix64."""
    x = uint64(key) + (uint64(counter) + uint64(1)) * uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return x ^ (x >> uint64(31))


@numba.njit
def _below(random: Any, limit: Any) -> Any:
    return np.int64((random >> uint64(32)) * uint64(limit) >> uint64(32))


@numba.njit
def _word(words: Any, bit: Any, w: Any) -> Any:
    """Word `w` of the bitset that starts at this bit. Unsigned indices spare Numba's check for negatives."""
    at, offset = (uint64(bit) >> uint64(6)) + uint64(w), uint64(bit) & uint64(63)
    return (words[at] >> offset) | (words[at + uint64(1)] << uint64(1) << (uint64(63) - offset))


@numba.njit
def _side(node: Any) -> Any:
    """Turns the parent's cut, by exclusive or, into the rows on this node's side."""
    return uint64(0) if node & 1 else ~uint64(0)


@numba.njit
def _in_bag(key: Any, w: Any) -> Any:
    """Five rows in eight, about the share of distinct rows in a bootstrap sample."""
    bag = _hash(key, -2)
    return _hash(bag, 3 * w) | (_hash(bag, 3 * w + 1) & _hash(bag, 3 * w + 2))


@numba.njit
def _place(key: Any, n_planes: Any, n_words: Any, block: Any) -> Any:
    """The target plane of a tree and the first word of its block of rows."""
    n_blocks = (n_words + block - 1) // block
    return _below(_hash(key, -3), n_planes), min(_below(_hash(key, -4), n_blocks) * block, n_words - block)


@numba.njit
def _can_split(tree: Any, node: Any, min_node: Any) -> Any:
    return (tree[node, SIZE] >= min_node) & (tree[node, POSITIVES] > 0) & (tree[node, POSITIVES] < tree[node, SIZE])


@numba.njit(error_model="numpy")
def _score(size: float, positives: float, n_above: Any, hits: Any, exploring: Any) -> Any:
    """A whole number of gain units; zero if the cut does not divide the node.

    Chi-square is damped as `evidence.py` explains. Plain IEEE arithmetic gives the same bits on a GPU.
    """
    above = float(n_above)
    excess, sides = float(hits) * size - above * positives, above * (size - above)
    spread = positives * (size - positives) / (size - 1.0) if exploring else size * 0.5
    lean = (size - 2.0 * positives) / (3.0 * size) if exploring else 0.0
    damping = excess * lean * (size - 2.0 * above)
    score = np.floor(excess * excess / (sides * spread + (damping if damping > 0.0 else 0.0)) * GAIN_UNIT) + 1.0
    return score if sides > 0.0 else 0.0


@_kernel
def sum_above(cuts: Any, sources: Any, shifts: Any, planes: Any, places: Any, sums: Any) -> None:
    """Add to `sums[output, cut, column]` each output's total over the rows above the cut."""
    words, stored, n_words = cuts.reshape(cuts.size), cuts.shape[2], planes.shape[1]
    above = np.empty((N_CUTS, min(n_words, _STRETCH)), np.uint64)
    for column in range(len(sources)):
        for first in range(0, n_words, _STRETCH):
            length = min(_STRETCH, n_words - first)
            for cut in range(N_CUTS):
                start = ((sources[column] * N_CUTS + cut) * stored + first) * 64 + shifts[column]
                for w in range(length):
                    above[cut, w] = _word(words, start, w)
            for plane in range(len(planes)):
                output, bit = uint64(places[plane, 0]), places[plane, 1]
                for cut in range(N_CUTS):
                    count = 0
                    for w in range(length):
                        count += _popcount(above[cut, w] & planes[plane, uint64(first + w)])
                    sums[output, cut, column] += count << bit


@_kernel
def grow(
    cuts: Any,
    sources: Any,
    shifts: Any,
    seeds: Any,
    planes: Any,
    rows: Any,
    cut_draws: Any,
    unordered: Any,
    n_candidates: Any,
    first_tree: int,
    block: int,
    min_node: int,
    exploring: int,
    trees: Any,
    best: Any,
) -> None:
    """Grow `trees[round, tree]` and raise `best[round, column]` to the best score the column reached.

    Two siblings try the same candidates, and a candidate's score is its sum over both; the root's sibling is
    empty. Exploring trees see every row, score by chi-square, and let half their nodes split on the first
    candidate whatever its score. The others see a bag of rows and split on the best Gini gain.
    """
    words, stored = cuts.reshape(cuts.size), cuts.shape[2]
    width, depth = sources.shape[1], len(n_candidates)
    members = np.empty((depth, 2, block), np.uint64)
    positive = np.empty((2, block), np.uint64)
    most, is_large = max(n_candidates), width * block > 1 << 15
    columns, drawn_cuts, starts = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int64)
    above, hits, scores = np.empty((2, most), np.int32), np.empty((2, most), np.int32), np.empty((2, most))
    for r in range(trees.shape[0]):
        for t in range(trees.shape[1]):
            tree = trees[r, t]
            key = _hash(seeds[r], first_tree + t)
            plane, first = _place(key, planes.shape[0], planes.shape[1], block)
            parent, level = 0, 0
            while True:
                left, right = 2 * parent, 2 * parent + 1
                if level:
                    column = tree[parent, COLUMN]
                    start = (sources[r, column] * N_CUTS + tree[parent, CUT]) * stored + first
                    start = start * 64 + shifts[r, column]
                    for w in range(block):
                        word, inside = _word(words, start, w), members[uint64(level - 1), parent & 1, w]
                        members[uint64(level), 0, w], members[uint64(level), 1, w] = (
                            inside & ~word,
                            inside & word,
                        )
                else:
                    n_rows = n_positive = 0
                    for w in range(block):
                        word = rows[first + w] & (~uint64(0) if exploring else _in_bag(key, first + w))
                        members[0, 0, w], members[0, 1, w] = 0, word
                        n_rows += _popcount(word)
                        n_positive += _popcount(word & planes[plane, first + w])
                    tree[1, SIZE], tree[1, POSITIVES] = n_rows, n_positive
                for w in range(block):
                    word = planes[uint64(plane), uint64(first + w)]
                    positive[0, w] = members[uint64(level), 0, w] & word
                    positive[1, w] = members[uint64(level), 1, w] & word

                if _can_split(tree, left, min_node) or _can_split(tree, right, min_node):
                    # Drawing, counting and scoring are loops of their own, so the processor overlaps candidates.
                    count, pair_key = n_candidates[level], _hash(key, parent)
                    for c in range(count):
                        random = _hash(pair_key, c)
                        column = uint64(_below(random, width))
                        source = sources[r, column]
                        cut = cut_draws[uint64(unordered[uint64(source)]), random & uint64(63)]
                        columns[c], drawn_cuts[c] = column, cut
                        starts[c] = ((source * N_CUTS + cut) * stored + first) * 64 + shifts[r, column]
                    for c in range(count):
                        start = starts[c]
                        if is_large:  # Each candidate is then a trip to main memory.
                            for w in range(0, min(block + 8, 40), 8):
                                _prefetch(words, (starts[min(c + 6, count - 1)] >> 6) + min(w, block))
                        left_above = left_hits = right_above = right_hits = 0
                        for w in range(block):
                            word = _word(words, start, w)
                            left_above += _popcount(word & members[uint64(level), 0, w])
                            left_hits += _popcount(word & positive[0, w])
                            right_above += _popcount(word & members[uint64(level), 1, w])
                            right_hits += _popcount(word & positive[1, w])
                        above[0, c], hits[0, c] = left_above, left_hits
                        above[1, c], hits[1, c] = right_above, right_hits
                    for side in range(2):
                        node = left + side
                        size = float(tree[node, SIZE]) if _can_split(tree, node, min_node) else 0.0
                        positives, top, winner = float(tree[node, POSITIVES]), 0.0, 0
                        for c in range(count):
                            scores[side, c] = _score(size, positives, above[side, c], hits[side, c], exploring)
                        greedy = not exploring or pair_key & uint64(1 << side) == 0
                        for c in range(count):
                            if scores[side, c] > top:
                                top, winner = scores[side, c], c
                                if not greedy:
                                    break
                        if top:
                            tree[node, COLUMN], tree[node, CUT] = columns[winner], drawn_cuts[winner]
                            tree[2 * node + 1, SIZE] = above[side, winner]
                            tree[2 * node + 1, POSITIVES] = hits[side, winner]
                            tree[2 * node, SIZE] = size - above[side, winner]
                            tree[2 * node, POSITIVES] = positives - hits[side, winner]
                    for c in range(count):
                        at = uint64(columns[c])
                        best[r, at] = max(best[r, at], np.int64(scores[0, c] + scores[1, c]))

                # On to the next node, depth first, whose children are still to be split.
                parent, level = max(left, 1), level + 1
                while parent and (level == depth or tree[parent, COLUMN] < 0):
                    while parent & 1:
                        parent, level = parent >> 1, level - 1
                    parent += parent > 0
                if parent == 0:
                    break


@_kernel
def shuffle_losses(
    cuts: Any,
    sources: Any,
    shifts: Any,
    seeds: Any,
    planes: Any,
    rows: Any,
    held: Any,
    first_tree: int,
    block: int,
    max_shift: int,
    trees: Any,
    losses: Any,
) -> None:
    """The rise in squared error on the `held` rows outside a tree's bag when a column is shuffled.

    `losses[round, tree, node]` is set at each topmost split on a column, for the rows that reach it, in units
    of 2**-24. Slot 0 gets the number of unseen rows.
    """
    words, stored = cuts.reshape(cuts.size), cuts.shape[2]
    n_nodes = trees.shape[2]
    members, unseen = np.empty((MAX_DEPTH + 1, block), np.uint64), np.empty(block, np.uint64)
    starts, errors, spare = np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int64)
    for r in range(trees.shape[0]):
        for t in range(trees.shape[1]):
            tree = trees[r, t]
            key = _hash(seeds[r], first_tree + t)
            plane, first = _place(key, planes.shape[0], planes.shape[1], block)
            target = planes[plane, first:]
            for w in range(block):
                members[0, w] = unseen[w] = held[first + w] & ~(rows[first + w] & _in_bag(key, first + w))
                losses[r, t, 0] += _popcount(unseen[w])
            for node in range(1, n_nodes):
                column = tree[node, COLUMN]
                if column >= 0:
                    start = (sources[r, column] * N_CUTS + tree[node, CUT]) * stored + first
                    starts[node] = start * 64 + shifts[r, column]
            _route(words, starts, tree, np.int64(1), np.int64(0), members, target, errors)
            for top in range(1, n_nodes):
                column, ancestor = tree[top, COLUMN], top >> 1
                while ancestor and column >= 0 and tree[ancestor, COLUMN] != column:
                    ancestor >>= 1
                if column < 0 or ancestor:
                    continue
                for w in range(block):
                    members[0, w] = unseen[w]
                step = top
                while step > 1:
                    start, side = starts[step >> 1], _side(step)
                    for w in range(block):
                        members[0, w] &= _word(words, start, w) ^ side
                    step >>= 1
                shift = shifts[r, column]
                jump = 1 + (shift + _below(_hash(key, -5 - column), max_shift - 1)) % max_shift - shift
                _route(words, starts, tree, top, jump, members, target, spare)
                losses[r, t, top] = spare[top] - errors[top]


@numba.njit(error_model="numpy")
def _route(words: Any, starts: Any, tree: Any, top: Any, jump: Any, members: Any, target: Any, errors: Any) -> None:
    """Send the rows `members[0]` down from `top`, reading its column `jump` bits on. Sets each subtree's error."""
    node, level = top, 0
    while True:
        if tree[node, COLUMN] >= 0:
            node, level = 2 * node, level + 1
        else:
            n_rows = n_positive = 0
            for w in range(members.shape[1]):
                n_rows += _popcount(members[uint64(level), w])
                n_positive += _popcount(members[uint64(level), w] & target[w])
            guess = (np.int64(tree[node, POSITIVES]) << 12) // max(tree[node, SIZE], 1)
            errors[node] = (n_rows - n_positive) * guess**2 + n_positive * (4096 - guess) ** 2
            while level and node & 1:
                node, level = node >> 1, level - 1
                errors[node] = errors[2 * node] + errors[2 * node + 1]
            if level == 0:
                return
            node += 1
        start, side = starts[node >> 1] + jump * (tree[node >> 1, COLUMN] == tree[top, COLUMN]), _side(node)
        for w in range(members.shape[1]):
            members[uint64(level), w] = members[uint64(level - 1), w] & (_word(words, start, w) ^ side)
