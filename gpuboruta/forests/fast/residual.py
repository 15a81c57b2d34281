"""What is left of the target after a linear fit to the bins of a few strong columns. Host arrays only."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.data.outputs import Score
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.layout import N_CUTS
from gpuboruta.runtime.blas import one_blas_thread
from gpuboruta.runtime.pool import spans

_FIT_WORDS = 512


class SplitTarget(NamedTuple):
    """The target's score as the sum of two parts, each a number a row."""

    fitted: np.ndarray
    residual: np.ndarray


def split_target(cuts: np.ndarray, missing: np.ndarray, score: Score) -> SplitTarget:
    """`cuts` and `missing` are those of the columns to fit.

    Each stretch of rows gets a fit of its own, which bounds the memory and needs one pass.
    """
    n_rows = len(score.bins)
    whole_scores = np.rint(score.by_bin * 64.0).take(score.bins)
    residual = np.empty(n_rows)
    with one_blas_thread():  # On a Dask worker, no run holds it.
        for words in spans(bits.count_words(n_rows), _FIT_WORDS):
            rows = slice(64 * words.start, min(64 * words.stop, n_rows))
            bins = bits.read_bins(cuts[:, :, words])[:, : rows.stop - rows.start]
            for column in np.flatnonzero(missing):
                bins[column, bins[column] == N_CUTS] = N_CUTS // 2
            residual[rows] = _least_squares_residual(bins, whole_scores[rows])
    return SplitTarget(whole_scores - residual, residual)


def _least_squares_residual(bins: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Every product and sum is of small dyadic numbers, so it is exact in any order."""
    data = np.empty((len(bins) + 2, len(y)))
    data[:-2], data[-2], data[-1] = bins, 1.0, y
    products = data @ data.T
    ridge = np.diag([1.0] * len(bins) + [0.0])  # Copies of a column would make the system singular.
    slopes = np.linalg.solve(products[:-1, :-1] + ridge, products[:-1, -1])
    return y - (np.rint(slopes * 2**16) / 2**16) @ data[:-1]
