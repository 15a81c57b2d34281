"""Categories with many levels as numbers, for forests that split on order alone.

A row's number sums up the targets of the rows of its level that come *after* it in a random order, never its
own. If the levels mean nothing, the number is then independent of the row's target, just as its shadow is,
and a unique ID becomes a constant. (Encoding by all other rows would count each pair twice and beat fair
shadows too often.)
"""

from __future__ import annotations

import numpy as np

from gpuboruta.data.target import ClassTarget, Target

MAX_PLAIN_LEVELS = 15
"""Up to this many levels keep their codes: each gets a bin of its own."""
_PRIOR_ROWS = 8


def encode_by_target(codes: np.ndarray, target: Target) -> tuple[np.ndarray, int]:
    """Encode rows that are in random order. Missing (NaN) counts as a level.

    With two classes or a regression target the result is the level's shrunken mean, of labels or of ranks.
    With more classes it is the class, among the commonest, that the level favours most, or NaN: again
    a category, whose number of levels is returned too.
    """
    levels = np.nan_to_num(codes, nan=-1).astype(np.int32) + 1
    order = np.argsort(levels.astype(np.min_scalar_type(levels.max())), kind="stable")
    last = (np.cumsum(np.bincount(levels)) - 1)[levels[order]]
    n_later = last - np.arange(len(levels))

    def excess(values: np.ndarray) -> np.ndarray:
        """The level's later values, less what as many of all later rows hold. The row's own plays no part."""
        running = np.cumsum(values[order])
        mean_later = (running[-1] - np.cumsum(values)) / np.maximum(np.arange(len(values))[::-1], 1)
        return running[last] - running - n_later * mean_later[order]

    n_levels = 0
    if isinstance(target, ClassTarget) and target.n_classes > 2:
        n_levels, sizes = min(target.n_classes, MAX_PLAIN_LEVELS), target.sizes
        result, best = np.full(len(levels), np.nan), np.zeros(len(levels))
        for rank, label in enumerate(np.argsort(-sizes, kind="stable")[:MAX_PLAIN_LEVELS]):
            lead = excess(target.values == label) / np.sqrt(max(sizes[label], 1))
            result, best = np.where(lead > best, rank, result), np.maximum(lead, best)
    else:
        result = excess(target.ordinal) / (n_later + _PRIOR_ROWS)
    encoded = np.empty(len(levels), np.float32)
    encoded[order] = result
    return encoded, n_levels
