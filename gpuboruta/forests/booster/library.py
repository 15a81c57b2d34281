"""Prepares a table for the minimal subset. It is a `ForestLibrary`, so a run places it as it does any forest's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuboruta.data.categories import encode_by_later_folds
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.table import Table
from gpuboruta.errors import InputError
from gpuboruta.forests.base import BOOSTER_GAIN, draw_seed
from gpuboruta.forests.booster.binned import count_binned_bytes
from gpuboruta.forests.booster.edges import EVEN_BINS
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.forests.fast.packed import PackedTable
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.runtime.device import Device
from gpuboruta.runtime.pool import Threads

HOLD_ONE_IN = 5
MOST_HELD_OUT = 100_000
_FEWEST_HELD_UNITS = 3
_ENCODING_FOLDS = 32
_FEWEST_CARD_CELLS = 2_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class HoldOutTable(Table):
    """A table in random order, some of whose rows are held out, even from the encoding of its categories."""

    held_out: np.ndarray

    def encode_levels(self, codes: np.ndarray, column: int) -> tuple[np.ndarray, int]:
        """No row learns from its own group or block of time. Copies of a column stay copies."""
        folds = np.where(self.held_out, 0, 1 + self.design.folds(_ENCODING_FOLDS))
        return encode_by_later_folds(codes, self.target, folds)


@dataclass(eq=False, kw_only=True)
class SourcedTable(PackedTable):
    source: HoldOutTable
    """The user's values, in the same order of rows."""


class SubsetLibrary(FastLibrary):
    importances: tuple[str, ...] = (BOOSTER_GAIN,)

    def count_bytes(self, n_rows: int, n_columns: int) -> int:
        return super().count_bytes(n_rows, n_columns) + count_binned_bytes(n_rows, n_columns) + 128 * n_rows

    def prefers_gpu(self, n_rows: int, n_columns: int, on_card: bool) -> bool:
        """A step is hundreds of launches, however small the table is."""
        return on_card or (n_rows * n_columns >= _FEWEST_CARD_CELLS and super().prefers_gpu(n_rows, n_columns, False))

    def prepare(
        self, table: Table, device: Device, threads: Threads, rng: np.random.Generator, runs_on: Device
    ) -> PackedTable:
        """Every row takes part, since gradients carry the weights."""
        table = table.take(table.design.random_order(rng))
        source = HoldOutTable(**vars(table), held_out=_hold_out(table.design, rng))
        packed = pack_table(source, device, threads, draw_seed(rng), EVEN_BINS)
        return SourcedTable(**vars(packed), source=source)


def _hold_out(design: RowDesign, rng: np.random.Generator) -> np.ndarray:
    """A fifth of the rows; less of a very tall table, and more of one with few groups."""
    units = design.units
    n_units = design.n_rows if units is None else int(units.max()) + 1
    if n_units < 2:
        raise InputError("MinimalSubset needs rows to learn from and independent rows to hold out. There are too few.")
    one_in = max(HOLD_ONE_IN, design.n_rows // MOST_HELD_OUT if units is None else 0)
    return design.hold_out(rng, max(2, min(one_in, n_units // _FEWEST_HELD_UNITS)))
