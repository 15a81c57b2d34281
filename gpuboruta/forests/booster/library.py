"""The booster as a `ForestLibrary`, so that a run places and packs its table as it does the fast forest's."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.table import Table
from gpuboruta.forests.base import BOOSTER_GAIN, draw_seed
from gpuboruta.forests.booster.binned import SourcedTable, count_binned_bytes, pack_with_source
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.runtime.device import Device
from gpuboruta.runtime.pool import Threads


class SubsetLibrary(FastLibrary):
    importances: tuple[str, ...] = (BOOSTER_GAIN,)

    def count_bytes(self, n_rows: int, n_columns: int) -> int:
        return super().count_bytes(n_rows, n_columns) + count_binned_bytes(n_rows, n_columns) + 128 * n_rows

    def prefers_gpu(self, n_rows: int, n_columns: int, on_card: bool) -> bool:
        """A step is hundreds of launches, however small the table is."""
        return on_card or (super().prefers_gpu(n_rows, n_columns, on_card) and n_rows * n_columns >= 2_000_000)

    def prepare(
        self, table: Table, device: Device, threads: Threads, rng: np.random.Generator, runs_on: Device
    ) -> SourcedTable:
        """Every row takes part, since gradients carry the weights."""
        return pack_with_source(table.take(table.design.random_order(rng)), device, threads, draw_seed(rng))
