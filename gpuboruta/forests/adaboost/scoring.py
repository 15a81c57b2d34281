"""Scoring any column at one node, as a split or as a surrogate, and picking the best.

`rows` are the node's training rows sorted by the column, missing values last.
"""

import numpy as np

from gpuboruta.forests.adaboost.routing import TIE
from gpuboruta.forests.adaboost.splits import Sample, best_subset, best_threshold, count_present, sum_classes
from gpuboruta.forests.adaboost.surrogates import imitate_by_subset, imitate_by_threshold
from gpuboruta.runtime.jit import njit


@njit()
def first_best(scores: np.ndarray, floor: float) -> int:
    """Return the place of the highest score above `floor`: the first on a tie, -1 if there is none."""
    best = -1
    for j in range(len(scores)):
        if scores[j] > floor * (1 + TIE):
            best, floor = j, scores[j]
    return best


@njit()
def score_split(
    column: np.ndarray,
    n_levels: int,
    rows: np.ndarray,
    sample: Sample,
    totals: np.ndarray,
    weight: float,
    count: float,
    minbucket: int,
    sides: np.ndarray,
) -> tuple[float, float]:
    """Return the gain and threshold of a column's best split, and fill `sides`.

    `totals`, `weight` and `count` describe the whole node. Only rows with a value enter the gain.
    """
    present = rows[: count_present(column, rows)]
    if len(present) < 2 or column[present[0]] == column[present[-1]]:
        return 0.0, 0.0
    if len(present) < len(rows):
        totals = np.zeros(len(totals))
        weight, count = sum_classes(present, sample, totals)
    if n_levels:
        return best_subset(column, n_levels, present, sample, totals, weight, count, minbucket, sides), 0.0
    return best_threshold(column, present, sample, totals, weight, count, minbucket, sides)


@njit()
def score_surrogate(
    column: np.ndarray,
    n_levels: int,
    rows: np.ndarray,
    sample: Sample,
    side_of: np.ndarray,
    sides: np.ndarray,
) -> tuple[float, float]:
    """Return the agreeing weight and threshold of a column's best surrogate, and fill `sides`."""
    present = rows[: count_present(column, rows)]
    if len(present) < 2:
        return 0.0, 0.0
    if n_levels:
        return imitate_by_subset(column, n_levels, present, sample, side_of, sides), 0.0
    return imitate_by_threshold(column, present, sample, side_of, sides)
