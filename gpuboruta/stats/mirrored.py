"""Nulls for importances that centre on zero when a column is irrelevant: the negative ones show what chance does."""

from __future__ import annotations

import numpy as np

_TAIL_SIZE = 50


def mirrored_null(importances: np.ndarray) -> np.ndarray:
    """Each negative importance, its negation, and each zero, in ascending order."""
    return np.sort(np.concatenate([importances[importances <= 0], -importances[importances < 0]]))


def extend_tail(null: np.ndarray, importance: np.ndarray, p_values: np.ndarray) -> np.ndarray:
    """Replace the counts at the top of the null, where they run out, by a fitted tail.

    A count of zero would pass any correction, and on pure noise half of all runs have such a column. The tail
    is exponential in the fourth root of the importance, which is heavier than the nulls seen in simulations,
    and the uncertainty of its scale is integrated out.
    """
    count = min(_TAIL_SIZE, int(np.count_nonzero(null > 0)) // 2)
    start = null[-count - 1]

    def excess(values: np.ndarray) -> np.ndarray:
        return np.maximum(values, start) ** 0.25 - start**0.25

    total_excess = max(excess(null[-count:]).sum(), 1e-12)
    share_in_tail = (count + 1) / len(null)
    tail = share_in_tail * (1 + excess(importance) / total_excess) ** -count
    return np.where(importance > start, tail, p_values)


def relative_importances(history: np.ndarray) -> np.ndarray:
    """Each forest's importances over the size of its most negative one, or of all forests' if it has none.

    `history` has a row per forest, and must hold a negative number.
    """
    lowest = history.min(axis=1, keepdims=True)
    return history / -np.where(lowest < 0, lowest, lowest.min())
