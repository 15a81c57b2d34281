"""Split rules, and moving rows through them.

A rule is a threshold and an array `sides`. On a numeric column, ``sides[0]`` is the side of values below
the threshold and ``sides[1]`` that of the rest. On a categorical column, ``sides[level]`` is the side of
that level, and NOWHERE for a level that the node's training rows lack.

`side_of` holds one side per row of the table. Only the entries of the current node's rows are meaningful.
"""

import numpy as np

from gpuboruta.runtime.jit import njit

NOWHERE, LEFT, RIGHT = 0, 1, 2

# Sums that agree to this relative precision are tied. Without it, the order of addition would settle ties.
TIE = 1e-11


@njit()
def midpoint(low: float, high: float) -> float:
    """Return a threshold above `low` and at most `high`, even if they are infinite or adjacent floats."""
    middle = low / 2 + high / 2
    return middle if middle > low else high


@njit()
def apply_rule(
    column: np.ndarray,
    n_levels: int,
    threshold: float,
    sides: np.ndarray,
    rows: np.ndarray,
    side_of: np.ndarray,
) -> bool:
    """Give a side to each of a node's rows that has none yet, and say whether any still has none."""
    unplaced = False
    for row in rows:
        value = column[row]
        if side_of[row] == NOWHERE and not np.isnan(value):
            side_of[row] = sides[int(value) if n_levels else int(value >= threshold)]
        unplaced |= side_of[row] == NOWHERE
    return unplaced


@njit()
def larger_side(left: float, right: float) -> int:
    """Return the side with the larger amount, or NOWHERE on a tie."""
    if abs(left - right) <= TIE * (left + right):
        return NOWHERE
    return LEFT if left > right else RIGHT


@njit()
def sum_by_side(rows: np.ndarray, side_of: np.ndarray, amounts: np.ndarray) -> tuple[float, float]:
    """Sum `amounts` over the rows that go left and over those that go right."""
    left = right = 0.0
    for row in rows:
        left += amounts[row] * (side_of[row] == LEFT)
        right += amounts[row] * (side_of[row] == RIGHT)
    return left, right


@njit()
def partition(rows: np.ndarray, side_of: np.ndarray, fallback: int, spare: np.ndarray) -> tuple[int, int]:
    """Put the left rows first and the right rows next, each in its present order, and count them.

    A row without a side takes `fallback`, and is dropped if that is NOWHERE too.
    """
    n_left = n_right = 0
    for row in rows:
        side = side_of[row] if side_of[row] != NOWHERE else fallback
        # Writing to both places spares a branch that the processor could not predict.
        rows[n_left] = row
        spare[n_right] = row
        n_left += side == LEFT
        n_right += side == RIGHT
    right_rows = rows[n_left:]
    for i in range(n_right):
        right_rows[i] = spare[i]
    return n_left, n_right
