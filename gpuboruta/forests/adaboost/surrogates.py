"""The split of one column that best imitates a node's real split.

`rows` are the node's training rows that have a value in the column, sorted by it. `side_of` says where the
real split sends each. The searches return the weight that the imitation sends the same way, so a row
missing either column never counts as agreeing.
"""

import numpy as np

from gpuboruta.forests.adaboost.routing import LEFT, NOWHERE, RIGHT, TIE, larger_side, midpoint, sum_by_side
from gpuboruta.forests.adaboost.splits import Sample
from gpuboruta.runtime.jit import njit

# For a numeric surrogate.
MIN_ROWS_A_SIDE = 2
# For a categorical one. Odd as it is, rpart refuses a factor that imitates the split (almost) perfectly.
MIN_DISAGREEING_ROWS = 2


@njit()
def imitate_by_threshold(
    column: np.ndarray, rows: np.ndarray, sample: Sample, side_of: np.ndarray, sides: np.ndarray
) -> tuple[float, float]:
    """Return the agreeing weight and the threshold of a numeric column's best cut, and fill `sides`."""
    _, weights, counts = sample
    left_weight, right_weight = sum_by_side(rows, side_of, weights)
    left_count, right_count = sum_by_side(rows, side_of, counts)
    most_below = left_count + right_count - MIN_ROWS_A_SIDE
    # `lead` is the weight below the cut that really goes left, less the weight that really goes right.
    lead = n_below = best = low = high = 0.0
    previous = column[rows[0]]
    for row in rows:
        value = column[row]
        if value != previous and MIN_ROWS_A_SIDE <= n_below <= most_below:
            same_way, crossed = right_weight + lead, left_weight - lead
            if max(same_way, crossed) > best * (1 + TIE):
                best, low, high = max(same_way, crossed), previous, value
                sides[0] = LEFT if same_way > crossed else RIGHT
        lead += weights[row] * (int(side_of[row] == LEFT) - int(side_of[row] == RIGHT))
        n_below += counts[row] * (side_of[row] != NOWHERE)
        previous = value
    sides[1] = LEFT + RIGHT - sides[0]
    return best, midpoint(low, high)


@njit()
def imitate_by_subset(
    column: np.ndarray,
    n_levels: int,
    rows: np.ndarray,
    sample: Sample,
    side_of: np.ndarray,
    sides: np.ndarray,
) -> float:
    """Send each level where most of its weight really goes; fill `sides` and return the agreeing weight."""
    _, weights, counts = sample
    for level in range(n_levels):
        sides[level] = NOWHERE
    left_weight, right_weight = sum_by_side(rows, side_of, weights)
    on_a_tie = larger_side(left_weight, right_weight) or RIGHT
    agreeing = n_disagreeing = 0.0
    start = 0
    for stop in range(1, len(rows) + 1):
        if stop < len(rows) and column[rows[stop]] == column[rows[start]]:
            continue
        left_weight, right_weight = sum_by_side(rows[start:stop], side_of, weights)
        left_count, right_count = sum_by_side(rows[start:stop], side_of, counts)
        if left_count + right_count:
            side = larger_side(left_weight, right_weight) or on_a_tie
            sides[int(column[rows[start]])] = side
            agreeing += max(left_weight, right_weight)
            n_disagreeing += right_count if side == LEFT else left_count
        start = stop
    return agreeing if n_disagreeing >= MIN_DISAGREEING_ROWS else 0.0
