"""From floats to bitsets. A block of columns is read where it lies, in whichever layout it has."""

from __future__ import annotations

import numpy as np
from numba import uint64

from gpuboruta.forests.fast.kernels.words import popcount, prefetch, word_above
from gpuboruta.forests.fast.layout import N_CUTS
from gpuboruta.runtime.jit import inlined, kernel

_LINE_COLUMNS = 16
"""Columns of a row-major block that are gathered together: a cache line of float32."""


def write_cuts(
    block: np.ndarray, rows: np.ndarray, edges: np.ndarray, unordered: np.ndarray, missing: np.ndarray, cuts: np.ndarray
) -> None:
    """Compare each value with its column's edges, and pack the answers.

    Parameters
    ----------
    block : float array of shape (n_samples, k)
    rows : int32 array of shape (64 * n_stored_words,)
        The row of `block` that each bit stands for.
    edges : array of shape (k, N_CUTS), of the type of `block`
        For a category, the numbers of its levels.
    unordered : bool array of shape (k,)
    missing : bool array of shape (k,)
        Set for the columns that have a NaN in these rows.
    cuts : uint64 array of shape (k, N_CUTS, n_stored_words)
        Filled in.
    """
    if min(block.strides) < 0 or not block.flags.aligned:
        block = block.copy()
    # As one flat array, every layout shares one compiled kernel.
    row_step, column_step = (stride // block.itemsize for stride in block.strides)
    length = (block.shape[0] - 1) * row_step + (block.shape[1] - 1) * column_step + 1
    flat = np.lib.stride_tricks.as_strided(block, (length,), (block.itemsize,), writeable=False)
    tile = np.empty(64 * (_LINE_COLUMNS if column_step < row_step else 1), block.dtype)
    _write_tiles(flat, row_step, column_step, rows, edges, unordered, tile, cuts, missing)


@kernel
def _write_tiles(
    flat: np.ndarray,
    row_step: int,
    column_step: int,
    rows: np.ndarray,
    edges: np.ndarray,
    unordered: np.ndarray,
    tile: np.ndarray,
    cuts: np.ndarray,
    missing: np.ndarray,
) -> None:
    """A tile holds one word's 64 rows of a few columns."""
    for first in range(0, len(cuts), len(tile) // 64):
        width = min(len(tile) // 64, len(cuts) - first)
        for w in range(cuts.shape[2]):
            for i in range(64):
                ahead = rows[min(64 * w + i + 32, len(rows) - 1)] * row_step + first * column_step
                prefetch(flat, ahead)
                prefetch(flat, ahead + (width - 1) * column_step)
                start = rows[64 * w + i] * row_step + first * column_step
                for j in range(width):
                    tile[uint64(64 * j + i)] = flat[uint64(start + j * column_step)]
            for j in range(width):
                column = first + j
                missing[column] |= word_above(tile, 64 * j, np.inf) != 0
                if unordered[column]:
                    _write_subsets(tile, 64 * j, edges[column], cuts[column, :, w])
                else:
                    for cut in range(N_CUTS):
                        cuts[column, cut, w] = word_above(tile, 64 * j, edges[column, cut])


@inlined
def _write_subsets(tile: np.ndarray, first: int, edges: np.ndarray, words: np.ndarray) -> None:
    """Going up the levels, a row changes sides wherever the subset takes one level and not the next."""
    for cut in range(N_CUTS):
        words[cut] = 0
    for level in range(N_CUTS):
        above = word_above(tile, first, edges[level])
        for cut in range(N_CUTS):
            if popcount((level ^ (level + 1)) & (cut + 1)) & 1:
                words[cut] ^= above
