"""The table as bitsets.

Each column has 15 nested cuts, and each cut is a bitset over the rows: bit `i` is set if row `i` lies above
its edge (see `data/edges.py`). The number of cuts below a value is its bin, from 0 to 15. Missing values lie
above every cut and have the last bin to themselves.

A category has a bin per level, and its cuts are the 15 Walsh functions: cut c takes the bins b for which
`b & (c + 1)` has an odd number of ones. Trees get splits that owe nothing to the order of levels, and sums by
bin can be recovered exactly.

Bitsets run on past the last row, starting again from the first, so a shadow is read at an offset.
"""

from __future__ import annotations

import numpy as np

from gpuboruta.data.edges import ROWS_NEAR_EDGES
from gpuboruta.forests.fast.layout import N_CUTS

MAX_SHIFT = 255


def _cut_draws(*counts: int) -> np.ndarray:
    """64 equally likely cuts for an ordered column, then for a category."""
    return np.stack([np.repeat(np.arange(N_CUTS), counts), np.arange(64) % N_CUTS]).astype(np.int32)


NEAR_MEDIAN = _cut_draws(1, 1, 1, 1, 1, 2, 6, 38, 6, 2, 1, 1, 1, 1, 1)
"""Even splits keep pure interactions visible."""
BY_RANK = _cut_draws(*ROWS_NEAR_EDGES)


def count_words(n_rows: int) -> int:
    return -(-n_rows // 64)


def max_shift(n_rows: int) -> int:
    return min(MAX_SHIFT, n_rows - 1)


def count_stored_words(n_rows: int) -> int:
    return count_words(n_rows) + max_shift(n_rows) // 64 + 1


def count_cells(n_rows: int, n_columns: int) -> int:
    """A table's size as a run's time follows it: however short, a column costs as much as 2,000 more rows."""
    return (n_rows + 2000) * n_columns


def is_unordered(n_levels: np.ndarray) -> np.ndarray:
    """Two levels have only one split, so they need no subsets."""
    return n_levels > 2


def read_bins(cuts: np.ndarray) -> np.ndarray:
    """From the nested cuts of k columns, (k, N_CUTS, n_words), to their bins as uint8, (k, 64 * n_words)."""
    bins = np.zeros((len(cuts), 64 * cuts.shape[2]), np.uint8)
    for weight in (8, 4, 2, 1):  # Going up the bins, this binary digit flips at every `weight`-th cut.
        digit = np.bitwise_xor.reduce(cuts[:, weight - 1 :: weight], axis=1)
        bins += bins
        bins += np.unpackbits(digit.view(np.uint8), axis=1, bitorder="little")
    return bins
