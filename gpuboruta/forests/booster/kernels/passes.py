"""The CPU's passes over the rows. `passes.cu` is their twin, and `launch.py` describes the arrays.

Indices are made unsigned in the hottest loops, which spares Numba's check for negative ones.
"""

from __future__ import annotations

import numpy as np
from numba import int64, uint64

from gpuboruta.forests.booster.constants import (
    AREA,
    CURVE_SHIFT,
    CURVE_STEPS,
    MEAN,
    N_BINS,
    N_CUTS,
    PER_WORD,
    SLOPE,
    STRETCH,
    UNORDERED,
    WEIGHT_BITS,
)
from gpuboruta.runtime.jit import allocating_kernel, inlined, kernel


@inlined
def _transpose_bits(words: np.ndarray) -> None:
    """Swap bit i of word j with bit j of word i, for 64 words, by swapping ever smaller squares."""
    size, mask = 32, uint64(0xFFFFFFFF)
    while size:
        for first in range(0, 64, 2 * size):
            for i in range(first, first + size):
                differ = ((words[i] >> uint64(size)) ^ words[i + size]) & mask
                words[i] ^= differ << uint64(size)
                words[i + size] ^= differ
        size >>= 1
        mask ^= mask << uint64(size)


@allocating_kernel
def read_bins(cuts: np.ndarray, kinds: np.ndarray, places: np.ndarray, bins: np.ndarray) -> None:
    square = np.empty(64, np.uint64)
    for group in range(len(bins)):
        for word in range((len(places) + 63) // 64):
            square[:] = 0
            for column in range(PER_WORD * group, min(PER_WORD * (group + 1), len(cuts))):
                for bit in range(4):
                    # A bit of the bin flips at every 2**bit-th nested cut. A category stores it as it is.
                    last = 1 << bit if kinds[column] == UNORDERED else N_CUTS
                    for cut in range((1 << bit) - 1, last, 1 << bit):
                        square[4 * (column % PER_WORD) + bit] ^= cuts[column, cut, word]
            _transpose_bits(square)
            for row in range(64 * word, min(64 * word + 64, len(places))):
                bins[group, places[row]] = square[row % 64]


@kernel
def copy_column(source: np.ndarray, column: int, words: np.ndarray, place: int) -> None:
    down, up = uint64(4 * column), uint64(4 * place)
    for row in range(len(words)):
        words[row] = words[row] & ~(uint64(15) << up) | (source[row] >> down & uint64(15)) << up


@kernel
def find_nodes(
    bins: np.ndarray, splits: np.ndarray, level: int, depth: int, start: int, stop: int, nodes: np.ndarray
) -> None:
    for output in range(len(nodes)):
        reached, tree = nodes[output, start:stop], splits[output]
        if level == 0:
            reached.fill(1)
        for _ in range(level, depth):
            for i in range(len(reached)):
                node = uint64(reached[i])
                column, mask = uint64(tree[node, 0]), uint64(tree[node, 1])
                word = bins[column // uint64(PER_WORD), uint64(start + i)]
                value = word >> uint64(4) * (column % uint64(PER_WORD)) & uint64(15)
                reached[i] = uint64(2) * node + (mask >> value & uint64(1))


@kernel
def add_leaves(before: np.ndarray, kept: int, nodes: np.ndarray, leaves: np.ndarray, scores: np.ndarray) -> None:
    for output in range(len(scores)):
        old, new, leaf, node = before[output], scores[output], leaves[output], nodes[output]
        for row in range(len(new)):
            new[row] = (int64(old[row]) * kept >> 8) + leaf[node[row]]


@inlined
def _curve_step(score: int, baseline: int) -> int:
    return min(max(((score + baseline) >> CURVE_SHIFT) + CURVE_STEPS // 2, 0), CURVE_STEPS - 1)


@inlined
def _weighted(value: int, weight: int) -> int:
    return (value * weight + (1 << WEIGHT_BITS - 1)) >> WEIGHT_BITS


@kernel
def find_gradients(
    scores: np.ndarray,
    baselines: np.ndarray,
    targets: np.ndarray,
    curves: np.ndarray,
    weights: np.ndarray,
    start: int,
    stop: int,
    gradients: np.ndarray,
) -> None:
    for output in range(len(scores)):
        score, baseline, target = scores[output, start:stop], baselines[output, start:stop], targets[output, start:stop]
        weight, gradient, curve = weights[start:stop], gradients[output, start:stop], curves[output]
        for i in range(len(score)):
            step = uint64(_curve_step(score[i], baseline[i]))
            residual = _weighted(target[i] - curve[step, MEAN], weight[i])
            gradient[i] = (residual << 32) + _weighted(curve[step, SLOPE], abs(weight[i]))


@kernel
def sum_losses(
    scores: np.ndarray,
    baselines: np.ndarray,
    targets: np.ndarray,
    curves: np.ndarray,
    weights: np.ndarray,
    n_train: int,
    totals: np.ndarray,
) -> None:
    for output in range(len(scores)):
        score, baseline, target, curve = scores[output], baselines[output], targets[output], curves[output]
        losses, held_losses, squares, hessians = 0, 0, 0, 0
        for row in range(len(score)):
            step = _curve_step(score[row], baseline[row])
            residual = _weighted(target[row] - curve[uint64(step), MEAN], weights[row])
            loss = _weighted(curve[uint64(step), AREA] - target[row] * (step - CURVE_STEPS // 2), weights[row])
            losses += loss
            held_losses += loss * (row >= n_train)
            squares += residual * residual
            hessians += _weighted(curve[uint64(step), SLOPE], weights[row])
        for field, total in enumerate((losses, held_losses, squares, hessians)):
            totals[output, field] = total


@inlined
def _add_rows(words: np.ndarray, gradients: np.ndarray, nodes: np.ndarray, width: int, counters: np.ndarray) -> None:
    for row in range(len(words)):
        word, gradient = words[row], gradients[row]
        first = uint64(nodes[row]) * uint64(PER_WORD * N_BINS)
        for j in range(width):
            counters[first + uint64(N_BINS * j) + (word >> uint64(4 * j) & uint64(15))] += gradient


@allocating_kernel
def sum_bins(
    bins: np.ndarray, gradients: np.ndarray, nodes: np.ndarray, start: int, stop: int, sums: np.ndarray
) -> None:
    n_outputs, n_columns, n_slots = sums.shape[:3]
    counters = np.empty(2 * n_slots * PER_WORD * N_BINS, np.int64)
    by_slot = counters.reshape(2 * n_slots, PER_WORD, N_BINS)[n_slots:]
    for output in range(n_outputs):
        for first in range(0, n_columns, PER_WORD):
            width = min(PER_WORD, n_columns - first)
            for low in range(start, stop, STRETCH):
                high = min(low + STRETCH, stop)
                words = bins[first // PER_WORD, low:high]
                gradient, node = gradients[output, low:high], nodes[output, low:high]
                counters[len(counters) // 2 :] = 0
                # Each fixed width is compiled into a loop without branches.
                if width <= 4:
                    _add_rows(words, gradient, node, 4, counters)
                elif width <= 8:
                    _add_rows(words, gradient, node, 8, counters)
                else:
                    _add_rows(words, gradient, node, PER_WORD, counters)
                for j in range(width):
                    for slot in range(n_slots):
                        for b in range(N_BINS):
                            sums[output, first + j, slot, b, 0] += by_slot[slot, j, b] >> 32
                            sums[output, first + j, slot, b, 1] += by_slot[slot, j, b] & 0xFFFFFFFF


@kernel
def bins_as_nodes(words: np.ndarray, place: int, nodes: np.ndarray) -> None:
    for row in range(nodes.shape[1]):
        nodes[0, row] = N_BINS + (words[row] >> uint64(4 * place) & uint64(15))
