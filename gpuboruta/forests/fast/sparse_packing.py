"""Bins sparse columns on the host at the cost of their stored values, into the bitsets that dense ones would give."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numba import uint64

from gpuboruta.data.columns import EXACT_INTEGERS, as_floats
from gpuboruta.forests.fast.layout import N_CUTS
from gpuboruta.runtime.jit import allocating_kernel, kernel

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_DENSEST = 0.2
"""With a larger share of its cells stored, a block is quicker to bin as a dense one."""


def suits_sparse_packing(matrix: csc_array) -> bool:
    """Integers that floats would merge must be ranked, and that takes a column's zeros too."""
    is_huge = matrix.dtype.kind in "iu" and np.abs(matrix.data, dtype=np.float64).max(initial=0) >= EXACT_INTEGERS
    return matrix.nnz <= _DENSEST * matrix.shape[0] * matrix.shape[1] and not is_huge


class SparseBlock:
    """Some columns, with each row at its place in the packed table."""

    def __init__(self, matrix: csc_array, places: np.ndarray, n_rows: int) -> None:
        """`places` has one for each row of the matrix, or -1 for a row that is left out. The matrix is changed."""
        matrix.sum_duplicates()
        self._values = np.ascontiguousarray(as_floats(matrix.data[:, None])[:, 0])
        self._starts, self._places, self._n_rows = matrix.indptr.astype(np.int64), places[matrix.indices], n_rows

    def sample_quantiles(self, n_sampled: int, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The quantiles of the first rows, and whether each column has a NaN in any row."""
        n_columns = len(self._starts) - 1
        columns = np.repeat(np.arange(n_columns), np.diff(self._starts))
        is_nan = np.isnan(self._values)
        missing = np.bincount(columns[is_nan & (self._places >= 0)], minlength=n_columns) > 0
        is_sampled = (self._places >= 0) & (self._places < n_sampled)
        n_present = n_sampled - np.bincount(columns[is_sampled & is_nan], minlength=n_columns)
        columns, values = columns[is_sampled & ~is_nan], self._values[is_sampled & ~is_nan]
        sizes = np.bincount(columns, minlength=n_columns)
        starts = np.r_[0, np.cumsum(sizes)]
        _sort_each(values, starts)

        # The zeros that are not stored lie between a column's negative values and its others.
        ranks = (np.maximum(n_present - 1, 0)[:, None] * shares + 0.5).astype(np.int64)
        n_negative, n_zeros = (
            np.bincount(columns[values < 0], minlength=n_columns)[:, None],
            (n_present - sizes)[:, None],
        )
        stored = np.where(ranks < n_negative, ranks, ranks - n_zeros) + starts[:-1, None]
        is_zero = (ranks >= n_negative) & (ranks < n_negative + n_zeros)
        quantiles = np.append(values, values.dtype.type(0)).take(np.where(is_zero, len(values), stored), mode="clip")
        quantiles[n_present == 0] = np.nan
        return quantiles, missing

    def write_cuts(self, edges: np.ndarray, cuts: np.ndarray) -> None:
        """Every row starts where zero lies, and a stored value that lies elsewhere flips its bit."""
        cuts[:] = np.where(edges < 0, ~np.uint64(0), np.uint64(0))[:, :, None]
        _flip_bits(self._values, self._starts, self._places, self._n_rows, edges, cuts)


@allocating_kernel
def _sort_each(values: np.ndarray, starts: np.ndarray) -> None:
    for column in range(len(starts) - 1):
        values[starts[column] : starts[column + 1]].sort()


@kernel
def _flip_bits(
    values: np.ndarray, starts: np.ndarray, places: np.ndarray, n_rows: int, edges: np.ndarray, cuts: np.ndarray
) -> None:
    for column in range(len(cuts)):
        for i in range(starts[column], starts[column + 1]):
            for bit in range(max(places[i], 0), 64 * cuts.shape[2] * (places[i] >= 0), n_rows):  # Bitsets wrap round.
                for cut in range(N_CUTS):
                    if (values[i] <= edges[column, cut]) == (edges[column, cut] < 0):
                        cuts[column, cut, bit >> 6] ^= uint64(1) << uint64(bit & 63)
