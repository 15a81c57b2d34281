"""The fast forest as a `ForestLibrary`."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.table import Table
from gpuboruta.errors import InputError
from gpuboruta.forests.base import EVIDENCE, GINI, PERMUTATIONS, Forest, Settings, draw_seed
from gpuboruta.forests.fast import bits, packed, selfcheck
from gpuboruta.forests.fast.forest import FastForest
from gpuboruta.forests.fast.layout import MAX_DEPTH
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.forests.interface import Extent
from gpuboruta.runtime.device import Device
from gpuboruta.runtime.pool import Pool, Threads

_WARM_CARD_CELLS, _COLD_CARD_CELLS = 200_000, 100_000_000
"""Where an H100 breaks even, by `benchmarks/gpu.py first_use break_even`."""


class FastLibrary:
    """`forest="fast"`."""

    importances: tuple[str, ...] = (EVIDENCE, GINI, *PERMUTATIONS)
    task = "auto"
    shares_threads = True
    samples_columns = True
    card_index: int | None = None

    def count_bytes(self, n_rows: int, n_columns: int) -> int:
        return packed.count_bytes(n_rows, n_columns)

    def prefers_gpu(self, n_rows: int, n_columns: int, on_card: bool) -> bool:
        """Small tables are done on the CPU before a card has started and compiled its kernels."""
        n_cells = bits.count_cells(n_rows, n_columns)
        return on_card or n_cells >= (_WARM_CARD_CELLS if selfcheck.has_warm_card() else _COLD_CARD_CELLS)

    def check_card(self, card: Device) -> None:
        selfcheck.check_card(card)

    def prepare(
        self, table: Table, device: Device, threads: Threads, rng: np.random.Generator, runs_on: Device
    ) -> packed.PackedTable:
        table = table.sample(rng)
        return pack_table(table, device, threads, draw_seed(rng))

    def open(self, pool: Pool, settings: Settings, extent: Extent) -> Forest:
        if (settings.max_depth or 0) > MAX_DEPTH:
            raise InputError(f"max_depth can be at most {MAX_DEPTH} for the fast forest.")
        return FastForest(pool, settings, extent.n_columns, extent.layout, extent.n_rows)
