"""Quick looks at a sample of rows, to choose which of the many possible derived columns are worth a test.

They decide nothing. A source pays for every grouping that was looked at, so they may be as lenient as they like.
"""

from __future__ import annotations

import itertools

import numpy as np
from numba import uint64

from gpuboruta.data.target import Target
from gpuboruta.runtime.jit import kernel
from gpuboruta.runtime.pool import spans

_MOST_SCORES = 4
_QUANTILE_ROWS = 512
_CACHED_CELLS = 1 << 17


def score_rows(target: Target) -> np.ndarray:
    """The target's first few contrasts, as standardised float32 of shape (n_scores, n_rows)."""
    contrasts = itertools.islice(target.contrasts(), _MOST_SCORES)
    return np.stack([standardised(contrast.values) for contrast in contrasts])


def coarse_signs(block: np.ndarray) -> np.ndarray:
    """Columns of shape (n_rows, k), whose rows are in random order, as int8 from -2 to 2, by thirds."""
    head = np.sort(block[:_QUANTILE_ROWS], axis=0)
    n_present, columns = len(head) - np.isnan(head).sum(axis=0), np.arange(block.shape[1])
    thirds = np.zeros_like(block, np.int8)
    for edge in (head[n_present // 3, columns], head[2 * n_present // 3, columns]):
        thirds += block > edge
        thirds -= block < edge
    return thirds


def level_signs(slots: np.ndarray, split: int) -> np.ndarray:
    """Categories of shape (n_rows, k) as the int8 halves of their levels. Each `split` from 1 halves them anew."""
    return (np.bitwise_count(slots.astype(np.uint8, copy=False) & split) & 1).view(np.int8)


def trends(scores: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """For each row of `signs`, the size of the Z-score of its best correlation with a score."""
    z_scores = []
    for span in spans(len(signs), _CACHED_CELLS // signs.shape[1]):
        values = signs[span].astype(np.float32)
        squares = np.einsum("kr,kr->k", values, values) - np.square(values.sum(axis=1)) / signs.shape[1]
        z_scores.append(np.abs(values @ scores.T).max(axis=1) / np.sqrt(np.maximum(squares, 1)))
    return np.concatenate(z_scores)


def roughness(slots: np.ndarray, scores: np.ndarray) -> float:
    """A Z-score for how far the target's means differ between *neighbouring* levels.

    A trend or a curve along the values, which the source's own bins show, hardly adds to it.
    """
    sizes = np.bincount(slots)
    filled = np.flatnonzero(sizes)
    if len(filled) < 2:
        return 0.0
    means = np.stack([np.bincount(slots, score)[filled] for score in scores]) / sizes[filled]
    variances = 1 / sizes[filled[1:]] + 1 / sizes[filled[:-1]]
    chi_squares = (np.diff(means) ** 2 / variances).sum(axis=1)
    return float(_as_z_score(chi_squares / (len(filled) - 1), (len(filled) - 1) / 1.5).max())


def slope_differences(slots: np.ndarray, scores: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Z-scores of shape (n_scores, k) for how far each column's slope differs between the levels."""
    sizes = np.bincount(slots)
    filled = sizes > 0
    freedom = max(int(np.count_nonzero(filled)) - 1, 1)
    z_scores = np.empty((len(scores), signs.shape[1]))
    for score, z_score in zip(scores, z_scores, strict=True):
        within = (score - (np.bincount(slots, score) / np.maximum(sizes, 1))[slots]).astype(np.float32)
        moments = np.zeros((len(sizes), 2, signs.shape[1]), np.float32)
        _sum_by_level(slots, within, signs, moments)
        sums, squares = moments[filled, 0], moments[filled, 1]
        # The first is too small in a level that has a rare value of the column, and the second in one that has none.
        variances = np.maximum(np.bincount(slots, within * within)[filled, None], squares) + 0.1
        common_slope = sums.sum(axis=0) / len(slots)
        chi_squares = ((sums - sizes[filled, None] * common_slope) ** 2 / variances).sum(axis=0)
        z_score[:] = _as_z_score(chi_squares / freedom, freedom)
    return z_scores


@kernel
def _sum_by_level(slots: np.ndarray, weights: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(slots)):
        slot, weight = uint64(slots[row]), weights[row]
        for column in range(values.shape[1]):
            product = weight * values[row, column]
            sums[slot, 0, column] += product
            sums[slot, 1, column] += product * product


def _as_z_score(mean_square: np.ndarray, freedom: float) -> np.ndarray:
    """Wilson and Hilferty's normal form of a chi-square over its degrees of freedom."""
    variance = 2 / (9 * freedom)
    return (np.cbrt(mean_square) - 1 + variance) / np.sqrt(variance)


def standardised(values: np.ndarray) -> np.ndarray:
    """As float32, each column with mean zero and variance one."""
    centred = np.ascontiguousarray(values).astype(np.float32)
    centred -= centred.mean(axis=0)
    centred *= np.maximum(np.einsum("r...,r...->...", centred, centred) / len(centred), 1e-12) ** -0.5
    return centred
