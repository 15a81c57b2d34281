"""A column's detail: each value's place within its bin, again from 0 to 15.

Sixteen bins are too coarse for a strong column, and its near copies, whose edges fall elsewhere, would be admitted
just to refine it. With its detail beside it, trees see the column in 256 steps.
"""

from __future__ import annotations

import numpy as np

from gpuboruta.data.edges import SAMPLED_ROWS
from gpuboruta.data.table import Table
from gpuboruta.forests.booster.binned import BinnedTable
from gpuboruta.forests.booster.constants import N_BINS, PER_WORD, UNORDERED
from gpuboruta.runtime.device import device_of, to_host


def read_detail(table: BinnedTable, source: Table, column: int) -> np.ndarray | None:
    """The detail of each row, as uint8, or None if the bins already tell all. `source` is what was packed."""
    if table.kinds[column] == UNORDERED:
        return None
    block, _ = source.read_block(slice(column, column + 1))
    with device_of(block).active():
        values = to_host(block[:, 0]).take(source.container_rows().take(table.rows))
    byte, nibble = divmod(column % PER_WORD, 2)
    bins = to_host(table.bins[column // PER_WORD]).view(np.uint8)[byte::8] >> 4 * nibble & 15

    # Row b holds 16 quantiles of bin b, from its lowest value on. Only training rows are sampled.
    sampled = slice(0, min(table.n_train, SAMPLED_ROWS))
    in_order, sizes = np.sort(values[sampled]), np.bincount(bins[sampled], minlength=N_BINS)
    ranks = (np.cumsum(sizes) - sizes)[:, None] + sizes[:, None] * np.arange(N_BINS) // N_BINS
    edges = in_order.take(ranks, mode="clip")
    if not (edges[:, 0] < edges[:, -1]).any():
        return None

    places = bins << 4
    for bit in (8, 4, 2, 1):  # A binary search. A missing value stays at the start.
        places += np.uint8(bit) * (values >= edges.ravel().take(places + np.uint8(bit)))
    return places & 15
