"""What the CPU reads off the sums by bin. `histograms.cu` is the twin, and `launch.py` describes the arrays.

Both do the same floating-point operations in the same order, and so give the same bits.
"""

from __future__ import annotations

import numpy as np
from numba import uint64

from gpuboruta.forests.booster.constants import (
    DISPERSION,
    MAX_RATE,
    MAX_STEP,
    MIN_GAIN,
    MIN_HESSIAN,
    N_BINS,
    RATE,
    RIDGE,
    SCORE_UNIT,
    SURE,
    UNORDERED,
    WITH_MISSING,
)
from gpuboruta.runtime.jit import allocating_kernel, inlined, kernel


@inlined
def _best_prefix(
    excess: np.ndarray, hessian: np.ndarray, order: np.ndarray, n_filled: int, total: float, ridge: float, least: float
) -> tuple[float, int]:
    """The best gain from setting the first few bins of this order apart, and the mask of those bins."""
    best, best_mask, mask, apart, low = 0.0, 0, 0, 0.0, 0.0
    for i in range(n_filled - 1):
        b = order[i]
        apart, low, mask = apart + excess[b], low + hessian[b], mask | 1 << b
        high = total - low
        gain = apart * apart * (total + 2 * ridge) / ((low + ridge) * (high + ridge))
        is_better = (gain > best) & (low >= least) & (high >= least)
        best, best_mask = (gain, mask) if is_better else (best, best_mask)
    return best, best_mask


@inlined
def _sort_bins(order: np.ndarray, n_filled: int, keys: np.ndarray) -> None:
    for i in range(1, n_filled):
        b, place = order[i], i
        while place and keys[order[place - 1]] > keys[b]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = b


@allocating_kernel
def find_splits(
    sums: np.ndarray,
    kinds: np.ndarray,
    rules: np.ndarray,
    chance: np.ndarray,
    shape_cost: float,
    gains: np.ndarray,
    masks: np.ndarray,
) -> None:
    n_outputs, n_columns, n_slots = sums.shape[:3]
    first_node = 2 * n_slots - gains.shape[2]
    excess, hessian, keys, order = np.empty(N_BINS), np.empty(N_BINS), np.empty(N_BINS), np.empty(N_BINS, np.uint8)
    by_column, heap = sums.reshape(n_outputs, n_columns, -1), np.empty(4 * n_slots * N_BINS, np.int64)
    for output in range(n_outputs):
        ridge, least = rules[output, RIDGE], rules[output, MIN_HESSIAN]
        for column in range(n_columns):
            kind = kinds[column]
            for i in range(2 * n_slots * N_BINS):
                heap[2 * n_slots * N_BINS + i] = by_column[output, column, i]
            for node in range(2 * n_slots - 1, first_node - 1, -1):
                at = uint64(2 * N_BINS * node)
                if node < n_slots:
                    for i in range(uint64(2 * N_BINS)):
                        heap[at + i] = heap[at + at + i] + heap[at + at + uint64(2 * N_BINS) + i]
                n_filled, gradient, total = 0, 0, 0
                for b in range(N_BINS):
                    g, h = heap[at + uint64(2 * b)], heap[at + uint64(2 * b + 1)]
                    excess[b], hessian[b], order[n_filled] = g, h, b
                    n_filled, gradient, total = n_filled + (h > 0), gradient + g, total + h
                mean = gradient / max(total, 1)
                for b in range(N_BINS):
                    excess[b] -= mean * hessian[b]
                if kind == UNORDERED:
                    for b in range(N_BINS):
                        keys[b] = excess[b] / (hessian[b] + ridge)
                    _sort_bins(order, n_filled, keys)
                gain, mask = _best_prefix(excess, hessian, order, n_filled, float(total), ridge, least)
                if kind == WITH_MISSING and hessian[N_BINS - 1] > 0:
                    for i in range(n_filled - 1, 0, -1):
                        order[i] = order[i - 1]
                    order[0] = N_BINS - 1
                    other, other_mask = _best_prefix(excess, hessian, order, n_filled, float(total), ridge, least)
                    gain, mask = (other, other_mask) if other > gain else (gain, mask)
                beyond_chance = gain / rules[output, DISPERSION] - chance[kind, n_filled]
                if shape_cost and mask:
                    whole = 0.0
                    for b in range(N_BINS):
                        whole += excess[b] * excess[b] / (hessian[b] + ridge / 4)
                    beyond_chance = max(beyond_chance, whole / rules[output, DISPERSION] - shape_cost * (n_filled - 1))
                gains[output, column, node - first_node] = max(beyond_chance, 0.0)
                masks[output, column, node - first_node] = mask


@inlined
def _leaf_value(gradient: int, hessian: int, rule: np.ndarray) -> int:
    step = gradient / (hessian + rule[RIDGE])
    chi_square = step * gradient / rule[DISPERSION]
    rate = rule[RATE] + (MAX_RATE - rule[RATE]) * chi_square / (chi_square + rule[SURE])
    return int(min(max(step, -MAX_STEP), MAX_STEP) * rate * SCORE_UNIT)


@kernel
def choose_splits(
    sums: np.ndarray,
    gains: np.ndarray,
    masks: np.ndarray,
    rules: np.ndarray,
    forced_column: int,
    forced_mask: int,
    splits: np.ndarray,
    leaves: np.ndarray,
) -> None:
    n_outputs, n_columns, n_slots = gains.shape
    for output in range(n_outputs):
        for slot in range(n_slots):
            node, column, mask, best = n_slots + slot, 0, 0, rules[output, MIN_GAIN]
            for j in range(n_columns):
                if gains[output, j, slot] > best:
                    column, mask, best = j, masks[output, j, slot], gains[output, j, slot]
            if forced_mask:
                column, mask = forced_column, forced_mask
            splits[output, node, 0], splits[output, node, 1] = column, mask
            for side in range(2):
                gradient, hessian = 0, 0
                for b in range(N_BINS):
                    if mask >> b & 1 == side:
                        gradient += sums[output, column, slot, b, 0]
                        hessian += sums[output, column, slot, b, 1]
                leaves[output, 2 * node + side] = _leaf_value(gradient, hessian, rules[output])


@kernel
def add_best_prunings(gains: np.ndarray, cost: float, totals: np.ndarray) -> None:
    n_outputs, n_columns, n_nodes = gains.shape
    for column in range(n_columns):
        for output in range(n_outputs):
            best = gains[output, column]
            for parent in range(n_nodes // 2 - 1, -1, -1):
                best[parent] = max(best[parent], best[2 * parent + 1] + best[2 * parent + 2])
            totals[column] += max(best[0] - cost, 0.0)


@allocating_kernel
def measure_association(sums: np.ndarray, association: np.ndarray) -> None:
    in_slot, in_bin = np.empty(N_BINS), np.empty(N_BINS)
    for column in range(len(association)):
        counts = sums[0, column, :, :, 1]
        in_slot[:], in_bin[:] = 0, 0
        for slot in range(N_BINS):
            for b in range(N_BINS):
                in_slot[slot] += counts[slot, b]
                in_bin[b] += counts[slot, b]
        total, n_rows, n_slots, n_bins = 0.0, 0.0, 0, 0
        for slot in range(N_BINS):
            n_rows, n_slots, n_bins = n_rows + in_slot[slot], n_slots + (in_slot[slot] > 0), n_bins + (in_bin[slot] > 0)
            for b in range(N_BINS):
                count = float(counts[slot, b])
                total += count * count / max(in_slot[slot] * in_bin[b], 1.0)
        association[column] = total - 1 - (n_slots - 1) * (n_bins - 1) / n_rows
