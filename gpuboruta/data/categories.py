"""Categories with many levels as numbers, for forests that split on order alone.

A row's number sums up the targets of the rows of its level that come *after* it in a random order, never its
own. If the levels mean nothing, the number is then independent of the row's target, just as its shadow is,
and a unique ID becomes a constant. (Encoding by all other rows would count each pair twice and beat fair
shadows too often.)
"""

from __future__ import annotations

import itertools

import numpy as np

from gpuboruta.data.target import Target

MAX_PLAIN_LEVELS = 15
"""Up to this many levels keep their codes: each gets a bin of its own."""
_PRIOR_ROWS = 8
_MOST_CONTRASTS = 60


def encode_by_target(codes: np.ndarray, target: Target) -> tuple[np.ndarray, int]:
    """Encode rows that are in random order. Missing (NaN) counts as a level.

    With a target of one contrast, such as two classes or a number, the result is the level's shrunken mean of it.
    Otherwise it is the contrast, such as a class, that the level favours most, or NaN: again a category, whose
    number of levels is returned too.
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

    contrasts = list(itertools.islice(target.contrasts(), _MOST_CONTRASTS))
    if len(contrasts) == 1:
        n_levels, result = 0, excess(contrasts[0].values) / (n_later + _PRIOR_ROWS)
    else:
        n_levels = min(len(contrasts), MAX_PLAIN_LEVELS)
        result, best = np.full(len(levels), np.nan), np.zeros(len(levels))
        for rank, contrast in enumerate(contrasts):
            lead = excess(contrast.values) / contrast.spread
            result, best = np.where(lead > best, rank % n_levels, result), np.maximum(lead, best)
    encoded = np.empty(len(levels), np.float32)
    encoded[order] = result
    return encoded, n_levels
