"""Categories with many levels as numbers, for forests that split on order alone.

A row's number sums up the targets of the rows of its level that come *after* it in a random order, never its
own. If the levels mean nothing, the number is then independent of the row's target, just as its shadow is,
and a unique ID becomes a constant. (Encoding by all other rows would count each pair twice and beat fair
shadows too often.)

Each column needs an order of its own. Where one level holds most rows, its number mainly tells how late in the
order a row is. In a shared order that also tells how well another category has been learnt, so the two interact.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np

from gpuboruta.data.target import Target
from gpuboruta.runtime.jit import kernel

MAX_PLAIN_LEVELS = 15
"""Up to this many levels keep their codes: each gets a bin of its own."""
_PRIOR_ROWS = 8
_MOST_CONTRASTS = 60


def encode_by_target(codes: np.ndarray, target: Target, stride: int = 1) -> tuple[np.ndarray, int]:
    """Encode rows that are in random order. Missing (NaN) counts as a level. `stride` is from `stride_for`.

    With a target of one contrast, such as two classes or a number, the result is the level's shrunken mean of it.
    Otherwise it is the contrast, such as a class, that the level favours most, or NaN: again a category, whose
    number of levels is returned too.
    """
    return _encode(target, lambda values: _sum_later(codes, values, stride))


def encode_by_later_folds(codes: np.ndarray, target: Target, folds: np.ndarray) -> tuple[np.ndarray, int]:
    """Like `encode_by_target`, but a row's later rows are those of higher folds. Fold 0 informs no row."""
    slots = as_slots(codes)
    by_fold = np.split(np.argsort(folds.astype(np.uint8), kind="stable"), np.cumsum(np.bincount(folds))[:-1])

    def sum_later(values: np.ndarray) -> np.ndarray:
        later, (sums, counts) = np.empty((2, len(slots))), np.zeros((2, slots.max() + 1))
        for rows in reversed(by_fold):
            levels = slots[rows]
            later[:, rows] = sums[levels] - counts[levels] * (sums.sum() / max(counts.sum(), 1)), counts[levels]
            sums += np.bincount(levels, values[rows], len(sums))
            counts += np.bincount(levels, minlength=len(sums))
        return later

    return _encode(target, sum_later)


def _encode(target: Target, sum_later: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, int]:
    contrasts = list(itertools.islice(target.contrasts(), _MOST_CONTRASTS))
    if len(contrasts) == 1:
        return _shrunken_means(sum_later(contrasts[0].values)), 0
    n_levels = min(len(contrasts), MAX_PLAIN_LEVELS)
    result, best = np.full(target.n_rows, np.nan, np.float32), np.zeros(target.n_rows)
    for rank, contrast in enumerate(contrasts):
        lead = sum_later(contrast.values)[0] / contrast.spread
        result[lead > best] = rank % n_levels
        np.maximum(lead, best, out=best)
    return result, n_levels


def later_means(codes: np.ndarray, values: np.ndarray, stride: int = 1) -> np.ndarray:
    """For each row, the shrunken mean of the values of its level's later rows, less that of all later rows."""
    return _shrunken_means(_sum_later(codes, values, stride))


def _shrunken_means(later: np.ndarray) -> np.ndarray:
    excess, n_later = later
    return (excess / (n_later + _PRIOR_ROWS)).astype(np.float32)


def as_slots(codes: np.ndarray) -> np.ndarray:
    """Codes as int32 that index an array. Missing is a level of its own, the first."""
    slots = codes + 1
    slots[slots != slots] = 0  # Several times faster than np.fmax.
    return slots.astype(np.int32)


def stride_for(column: int, n_rows: int) -> int:
    """A step that visits every row once, and whose order owes nothing to another column's."""
    start = int(np.random.default_rng(column).integers(n_rows))
    return next(stride for stride in itertools.count(start) if math.gcd(stride, n_rows) == 1)


def _sum_later(codes: np.ndarray, values: np.ndarray, stride: int) -> np.ndarray:
    """Shape (2, n_rows): the sum of the level's later values beyond their share of all later ones, and their number."""
    slots, by_row = as_slots(codes), np.empty((len(codes), 2))
    by_row[:, 0], by_row[:, 1] = values, slots
    _walk_back(by_row, stride, np.zeros((slots.max() + 1, 2)))
    return by_row.T


@kernel
def _walk_back(by_row: np.ndarray, stride: int, by_level: np.ndarray) -> None:
    """Replace each row's value and slot by its two results. Side by side, they cost one trip to memory."""
    row, total = len(by_row) - 1, 0.0
    for n_seen in range(len(by_row)):
        value, slot = by_row[row, 0], int(by_row[row, 1])
        level_sum, n_later = by_level[slot, 0], by_level[slot, 1]
        by_row[row, 0], by_row[row, 1] = level_sum - n_later * (total / max(n_seen, 1)), n_later
        by_level[slot, 0], by_level[slot, 1] = level_sum + value, n_later + 1
        total += value
        row -= stride
        if row < 0:
            row += len(by_row)
