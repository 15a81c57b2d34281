"""The booster as a `ForestLibrary`, so that a run places and packs its table as it does the fast forest's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuboruta.data.table import Table
from gpuboruta.forests.base import BOOSTER_GAIN, draw_seed
from gpuboruta.forests.booster.binned import count_binned_bytes
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.forests.fast.packed import PackedTable
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.runtime.device import Device
from gpuboruta.runtime.pool import Threads


@dataclass(eq=False, kw_only=True)
class SourcedTable(PackedTable):
    source: Table
    """The user's values, in the same order of rows."""


class SubsetLibrary(FastLibrary):
    importances: tuple[str, ...] = (BOOSTER_GAIN,)

    def count_bytes(self, n_rows: int, n_columns: int) -> int:
        return super().count_bytes(n_rows, n_columns) + count_binned_bytes(n_rows, n_columns) + 128 * n_rows

    def prefers_gpu(self, n_rows: int, n_columns: int, on_card: bool) -> bool:
        """A step is hundreds of launches, however small the table is."""
        return on_card or (super().prefers_gpu(n_rows, n_columns, on_card) and n_rows * n_columns >= 2_000_000)

    def prepare(
        self, table: Table, device: Device, threads: Threads, rng: np.random.Generator, runs_on: Device
    ) -> PackedTable:
        """Every row takes part, since gradients carry the weights."""
        table = table.take(table.design.random_order(rng))
        return SourcedTable(**vars(pack_table(table, device, threads, draw_seed(rng))), source=table)
