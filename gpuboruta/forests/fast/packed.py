"""A table as the fast forest holds it, on one device."""

from __future__ import annotations

import functools
import threading
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from gpuboruta.data.outputs import EncodedTarget, Outputs, as_outputs
from gpuboruta.data.table import Table
from gpuboruta.data.target import Target
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.layout import N_CUTS
from gpuboruta.runtime.device import CPU, Array, Device
from gpuboruta.runtime.memo import Memo
from gpuboruta.runtime.pool import Threads, spans

_FIT_WORDS = 512
CARD_READERS = 4
"""Threads that feed a card. Gathering columns on the host is the slow step, but each holds its piece on the card."""


@dataclass(eq=False)
class Packed:
    """Rows in random order, with every column binned into bitsets."""

    device: Device
    cuts: Array
    """uint64 (n_columns, N_CUTS, n_stored_words)."""
    sizes: Array
    """int32 (N_CUTS + 1, n_columns): all rows, then the rows above each cut."""
    unordered: Array
    missing: Array
    target: Target
    seed: int
    _memo: Memo = field(default_factory=Memo)

    @property
    def n_rows(self) -> int:
        return len(self.target.values)

    @property
    def kernels(self) -> Any:
        return _kernels(self.device)

    def to(self, device: Device) -> Packed:
        """A copy on another device."""
        arrays = {name: device.put(getattr(self, name)) for name in ("cuts", "sizes", "unordered", "missing")}
        return replace(self, device=device, _memo=Memo(), **arrays)

    def rows(self, half: int | None) -> Array:
        """The bitset of all rows, or of the even (0) or odd (1) ones."""
        every = self._memo.get("rows", None, lambda: bits.pack(self.device.xp.ones(self.n_rows, bool)))
        return every if half is None else every & np.uint64(0x5555555555555555 << half)

    def encoded(self, target_seed: int | None) -> EncodedTarget:
        return self._memo.get("encoded", target_seed, lambda: self.target.shuffled(target_seed).encode(self.seed))

    def questions(self, target_seed: int | None) -> Array:
        return self._memo.get("questions", target_seed, lambda: self.device.put(self.encoded(target_seed).questions))

    def outputs(self, target_seed: int | None, adjusted_for: tuple[int, ...]) -> Outputs:
        """The target's outputs, then what is left of it after a least-squares fit to these columns' bins."""

        def upload() -> Outputs:
            outputs = self.encoded(target_seed).outputs
            if adjusted_for:
                outputs = outputs.join(self._residual(target_seed, adjusted_for))
            return Outputs(*map(self.device.put, outputs))

        return self._memo.get("outputs", (target_seed, adjusted_for), upload)

    def _residual(self, target_seed: int | None, columns: tuple[int, ...]) -> Outputs:
        xp = self.device.xp
        score, index = self.encoded(target_seed).score, xp.asarray(columns)
        assert score is not None
        per_row, left = self.device.put(score.per_row()), xp.empty(self.n_rows)
        # Each stretch of rows gets a fit of its own, which bounds the memory and needs one pass.
        with _blas().limit(limits=1, user_api="blas"):
            for words in spans(bits.count_words(self.n_rows), _FIT_WORDS):
                rows = slice(64 * words.start, min(64 * words.stop, self.n_rows))
                above = bits.unpack(self.cuts[index, :, words])[:, :, : rows.stop - rows.start]
                left[rows] = _least_squares(above, self.missing[index], per_row[rows], self.device)
        return as_outputs(CPU.put(left[None, :]))


def _least_squares(above: Array, missing: Array, score: Array, device: Device) -> Array:
    """The residual. Every product and sum is of small dyadic numbers, so it is exact on any device."""
    xp = device.xp
    bins = above.sum(axis=1, dtype=np.uint8)
    bins = xp.where((above[:, -1] > 0) & missing[:, None], np.uint8(N_CUTS // 2), bins)
    data = xp.concatenate([bins, xp.ones((1, len(score))), xp.rint(score[None, :] * 64.0)])
    products = CPU.put(data @ data.T)
    ridge = np.diag([1.0] * len(bins) + [0.0])  # Copies of a column would make the system singular.
    slopes = np.linalg.solve(products[:-1, :-1] + ridge, products[:-1, -1])
    return data[-1] - xp.asarray(np.rint(slopes * 2**16) / 2**16) @ data[:-1]


@functools.cache
def _blas() -> ThreadpoolController:
    """BLAS would start threads of its own, past `n_jobs`."""
    return ThreadpoolController()


def _kernels(device: Device) -> Any:
    if device.is_gpu:
        from gpuboruta.forests.fast import cuda

        return cuda
    from gpuboruta.forests.fast import cpu

    return cpu


def count_bytes(n_rows: int, n_columns: int) -> int:
    """The size of a packed table."""
    return n_columns * N_CUTS * (8 * bits.count_stored_words(n_rows) + 5)


def pack_table(table: Table, device: Device, threads: Threads, seed: int) -> Packed:
    """Bin a table whose rows are in random order. Only a few columns at a time are held as floats."""
    xp, n_columns = device.xp, table.n_columns
    packed = Packed(
        device,
        xp.empty((n_columns, N_CUTS, bits.count_stored_words(table.n_rows)), np.uint64),
        xp.full((N_CUTS + 1, n_columns), table.n_rows, np.int32),
        xp.empty(n_columns, bool),
        xp.empty(n_columns, bool),
        table.target,
        seed,
    )

    table = replace(table, rows=None if table.rows is None else device.put(table.rows))  # Once, not for each piece.
    turns = threading.Semaphore(CARD_READERS if device.is_gpu else threads.n_threads)

    def pack_columns(columns: slice) -> None:
        with turns, device.active():
            values, n_levels = table.read_ordered(columns, device)
            missing = xp.isnan(values).any(axis=1)
            bits.write_cuts(values, n_levels, missing, packed.cuts[columns])
            packed.unordered[columns], packed.missing[columns] = xp.asarray(bits.is_unordered(n_levels)), missing
            sources = xp.arange(columns.start, columns.stop, dtype=np.int32)
            sums = xp.zeros((1, N_CUTS, len(sources)), np.int64)
            every_row = packed.rows(None)[None], xp.zeros((1, 2), np.int32)
            packed.kernels.sum_above(packed.cuts, sources, sources * 0, *every_row, sums)
            packed.sizes[1:, columns] = sums[0]

    threads.starmap(pack_columns, [(columns,) for columns in table.chunks(device)])
    return packed
