"""The packed table as the booster reads it: a bin number for each cell, with the training rows first.

A bitset gives one node's sums for each bit of a gradient. Bin numbers give the sums of all nodes at once, from
whole gradients, and a processor needs no vector instructions to be quick with them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuboruta.forests.booster.constants import ORDERED, PER_WORD, UNORDERED, WITH_MISSING
from gpuboruta.forests.booster.kernels import launch
from gpuboruta.forests.fast.packed import PackedTable
from gpuboruta.runtime.device import Array, Device, to_host
from gpuboruta.runtime.pool import Threads, spans

_JOB_CELLS = 1 << 20
"""Less than this is not worth handing to another thread."""


@dataclass(frozen=True, eq=False)
class BinnedTable:
    packed: PackedTable
    bins: Array
    """uint64 (n_groups, n_rows): 16 columns to a word."""
    kinds: np.ndarray
    """uint8 (n_columns,)."""
    rows: np.ndarray
    """The packed table's row at each place."""
    n_train: int
    threads: Threads

    @property
    def device(self) -> Device:
        return self.packed.device

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def n_columns(self) -> int:
        return len(self.kinds)

    def middle_split(self, column: int) -> tuple[int, int]:
        """The column, and the mask of the bins above its median or of every other level."""
        return column, 0xAAAA if self.kinds[column] == UNORDERED else 0xFF00

    def column_jobs(self, n_outputs: int = 1) -> list[tuple[slice, slice]]:
        """Spans of columns and their groups: one or more for each thread, with sums that stay in cache."""
        n_groups, cells_each = len(self.bins), PER_WORD * self.n_rows * n_outputs
        most = self.device.tile // (256 * PER_WORD * n_outputs)
        if not self.device.is_gpu:
            most = min(most, max(-(-n_groups // self.threads.n_threads), _JOB_CELLS // cells_each))
        groups = spans(n_groups, most)
        return [(slice(PER_WORD * span.start, min(PER_WORD * span.stop, self.n_columns)), span) for span in groups]


def bin_table(packed: PackedTable, held_out: np.ndarray, threads: Threads) -> BinnedTable:
    """`held_out` is the mask of the rows that trees must not learn from. For a card, `threads` must be one."""
    device, n_rows = packed.device, len(held_out)
    rows = np.concatenate([np.flatnonzero(~held_out), np.flatnonzero(held_out)])
    places = np.empty(n_rows, np.int32)
    places[rows] = np.arange(n_rows)
    ordered_kinds = np.where(to_host(packed.missing), WITH_MISSING, ORDERED)
    kinds = np.where(to_host(packed.unordered), UNORDERED, ordered_kinds).astype(np.uint8)
    bins = device.xp.empty((-(-len(kinds) // PER_WORD), n_rows), np.uint64)
    table = BinnedTable(packed, bins, kinds, rows, n_rows - int(np.count_nonzero(held_out)), threads)
    device_kinds, device_places = device.put(kinds), device.put(places)

    def read(columns: slice, groups: slice) -> None:
        launch.read_bins(packed.cuts[columns], device_kinds[columns], device_places, bins[groups])

    threads.starmap(read, table.column_jobs())
    return table


def count_binned_bytes(n_rows: int, n_columns: int) -> int:
    return 8 * n_rows * -(-n_columns // PER_WORD)
