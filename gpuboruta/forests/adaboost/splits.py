"""The best Gini split of one column at one node.

`rows` are the node's training rows sorted by the column, so equal values and equal levels are adjacent.
`weights` go into the gain; `counts` (a row's repeats in the bootstrap sample) go into the size limits.
"""

from typing import NamedTuple

import numpy as np

from gpuboruta.forests.adaboost.routing import LEFT, NOWHERE, RIGHT, TIE, midpoint
from gpuboruta.runtime.jit import njit

# With three classes or more, trying every subset of this many levels takes 2,047 steps.
MAX_EXHAUSTIVE_LEVELS = 12


class Sample(NamedTuple):
    """What one tree learns from: one entry per row of the table. A row left out has weight and count 0."""

    labels: np.ndarray
    weights: np.ndarray
    counts: np.ndarray


@njit()
def sum_classes(rows: np.ndarray, sample: Sample, totals: np.ndarray) -> tuple[float, float]:
    """Write each class's weight to `totals`, and return the rows' whole weight and count."""
    labels, weights, counts = sample
    for k in range(len(totals)):
        totals[k] = 0.0
    weight = count = 0.0
    for row in rows:
        totals[labels[row]] += weights[row]
        weight += weights[row]
        count += counts[row]
    return weight, count


@njit()
def count_present(column: np.ndarray, rows: np.ndarray) -> int:
    """Count the rows that have a value. The missing ones are sorted last."""
    n_present = len(rows)
    while n_present and np.isnan(column[rows[n_present - 1]]):
        n_present -= 1
    return n_present


@njit(error_model="numpy", inline="always")
def _gain_over(best: float, left: np.ndarray, left_weight: float, totals: np.ndarray, weight: float) -> float:
    """Return the fall in weight x Gini from splitting off the class weights `left` if above `best`, else 0.

    It is written as the left child's squared departure from the node's class shares, which stays
    accurate when boosting has spread the weights over many orders of magnitude.
    """
    share = left_weight * (1 / weight)
    departure = 0.0
    for k in range(len(totals)):
        departure += (left[k] - share * totals[k]) ** 2
    balance = left_weight * (1 - share)
    if departure > best * (1 + TIE) * balance and share < 1 - TIE and balance > 0:
        return departure / balance
    return 0.0


@njit(error_model="numpy")
def best_threshold(
    column: np.ndarray,
    rows: np.ndarray,
    sample: Sample,
    totals: np.ndarray,
    weight: float,
    count: float,
    minbucket: int,
    sides: np.ndarray,
) -> tuple[float, float]:
    """Return the gain and threshold of a numeric column's best cut, and fill `sides`."""
    labels, weights, counts = sample
    left = np.zeros(len(totals))
    left_weight = left_count = best = low = high = 0.0
    previous = column[rows[0]]
    for row in rows:
        value = column[row]
        if value != previous and minbucket <= left_count <= count - minbucket:
            gain = _gain_over(best, left, left_weight, totals, weight)
            if gain:
                best, low, high = gain, previous, value
        left[labels[row]] += weights[row]
        left_weight += weights[row]
        left_count += counts[row]
        previous = value
    sides[0], sides[1] = LEFT, RIGHT
    return best, midpoint(low, high)


@njit(error_model="numpy")
def best_subset(
    column: np.ndarray,
    n_levels: int,
    rows: np.ndarray,
    sample: Sample,
    totals: np.ndarray,
    weight: float,
    count: float,
    minbucket: int,
    sides: np.ndarray,
) -> float:
    """Return the gain of a categorical column's best split, and fill `sides`.

    The search is a set of walks, each moving one level at a time between the sides. With two classes
    one walk, in order of class share, passes the best subset. With more classes and few levels one walk
    (a Gray code) passes every subset. With many levels there is a walk for each class's share.
    """
    n_classes = len(totals)
    codes, level_totals, level_weights, level_counts = _sum_levels(column, n_levels, rows, sample, n_classes)
    n_seen = len(codes)
    exhaustive = n_classes > 2 and n_seen <= MAX_EXHAUSTIVE_LEVELS
    for level in range(n_levels):
        sides[level] = NOWHERE

    best = 0.0
    for k in range(n_classes if n_classes > 2 and not exhaustive else 1):
        moves = _gray_moves(n_seen) if exhaustive else _order_by_share(level_totals, level_weights, k)
        left = np.zeros(n_classes)
        direction = np.ones(n_seen)
        left_weight = left_count = 0.0
        best_n_moves = 0
        for step in range(len(moves)):
            level = moves[step]
            for c in range(n_classes):
                left[c] += direction[level] * level_totals[level, c]
            left_weight += direction[level] * level_weights[level]
            left_count += direction[level] * level_counts[level]
            direction[level] = -direction[level]
            # Taking a level out again leaves rounding error, which must not pass for a child.
            if minbucket <= left_count <= count - minbucket and left_weight > TIE * weight:
                gain = _gain_over(best, left, left_weight, totals, weight)
                if gain:
                    best, best_n_moves = gain, step + 1
        if best_n_moves:
            for code in codes:
                sides[code] = RIGHT
            for level in moves[:best_n_moves]:
                sides[codes[level]] = LEFT + RIGHT - sides[codes[level]]
    return best


@njit(inline="always")
def _sum_levels(
    column: np.ndarray, n_levels: int, rows: np.ndarray, sample: Sample, n_classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """List the levels that occur in `rows`, with each one's class weights, whole weight and count."""
    labels, weights, counts = sample
    room = min(n_levels, len(rows))
    codes = np.empty(room, np.int64)
    level_totals = np.zeros(room * n_classes).reshape(room, n_classes)
    level_weights = np.zeros(room)
    level_counts = np.zeros(room)
    level = -1
    for row in rows:
        code = int(column[row])
        if level < 0 or code != codes[level]:
            level += 1
            codes[level] = code
        level_totals[level, labels[row]] += weights[row]
        level_weights[level] += weights[row]
        level_counts[level] += counts[row]
    return codes[: level + 1], level_totals, level_weights[: level + 1], level_counts


@njit(inline="always")
def _gray_moves(n_seen: int) -> np.ndarray:
    """List the moves that visit every way to divide the levels. The last level never has to move."""
    moves = np.empty((1 << (n_seen - 1)) - 1, np.int64)
    for step in range(len(moves)):
        level = 0
        while step >> level & 1:
            level += 1
        moves[step] = level
    return moves


@njit(error_model="numpy")
def _order_by_share(level_totals: np.ndarray, level_weights: np.ndarray, k: int) -> np.ndarray:
    """Sort the levels by their share of class `k`.

    A Shell sort, because compiling ``np.argsort`` would add seconds to the first call.
    """
    n_seen = len(level_weights)
    order = np.empty(n_seen, np.int64)
    shares = np.zeros(n_seen)
    for level in range(n_seen):
        order[level] = level
        shares[level] = level_totals[level, k] / level_weights[level]
    gap = n_seen
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for i in range(gap, n_seen):
            level = order[i]
            while i >= gap and shares[order[i - gap]] > shares[level]:
                order[i] = order[i - gap]
                i -= gap
            order[i] = level
    return order
