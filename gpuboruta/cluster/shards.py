"""Turns a Dask DataFrame or array into packed shards without ever gathering it.

Partitions may be sorted by target or time, and a tree or a shadow within one would then see nothing. So each
partition is reduced to a byte a number and its rows are dealt out at random: every shard is a fair sample.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
from distributed import Client, Future

from gpuboruta.data.columns import EXACT_INTEGERS
from gpuboruta.data.containers import Container, wrap
from gpuboruta.data.edges import NORMAL
from gpuboruta.data.table import Table
from gpuboruta.data.target import Target
from gpuboruta.errors import InputError
from gpuboruta.forests.base import draw_seed
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.runtime.dask_pools import Resident
from gpuboruta.runtime.device import CPU, Array, Device
from gpuboruta.runtime.pool import Threads

_SHARD_CELLS = 1 << 24
_SAMPLE_CELLS = 1 << 22
_MISSING = 255
_SHARES = [NORMAL.cdf(z) for z in np.linspace(-3.2, 3.2, 126)]
"""Each quantile and each gap between two gets a code, 253 in all."""


class _Piece(NamedTuple):
    codes: np.ndarray
    """uint8 (n_plain_columns, n_rows)."""
    others: pd.DataFrame
    """Categories, text and times, as they came: their codes are made once a shard is whole."""


def count_shards(table: Table) -> int:
    """It depends on the table alone, so the result is the same on any cluster."""
    n_partitions = table.container.data.npartitions
    wanted = max(math.ceil(table.n_rows * table.n_columns / _SHARD_CELLS), min(n_partitions, table.n_rows // 20_000))
    return max(1, min(wanted, table.n_rows // 1000))


def build_shards(client: Client, table: Table, device: Device, rng: np.random.Generator) -> tuple[list[Future], int]:
    """The shards, and the number of rows in the smallest."""
    data = table.container.data
    parts = data.to_delayed() if hasattr(data, "columns") else data.rechunk({1: -1}).to_delayed().ravel().tolist()
    n_sampled = -(-max(1000, min(1 << 14, _SAMPLE_CELLS // table.n_columns)) // len(parts))
    lengths, samples = zip(*client.gather(client.compute([_task(_sample)(p, n_sampled) for p in parts])), strict=True)
    if sum(lengths) != table.container.n_rows:
        raise InputError("The Dask collection gave different rows when it was computed again. Persist it first.")
    plain, edges = map(_opaque, _find_edges(pd.concat([sample for sample in samples if len(sample)])))

    table = table.sample(rng)
    assert table.rows is not None
    bounds, seed = np.cumsum([0, *lengths]), draw_seed(rng)
    hands = table.design.deal(count_shards(table))
    in_order = [np.sort(table.rows[hand]) for hand in hands]
    dealt = []
    for part, start, stop in zip(parts, bounds, bounds[1:], strict=False):
        rows = [(hand[slice(*np.searchsorted(hand, [start, stop]))] - start).astype(np.int32) for hand in in_order]
        dealt.append(_task(_deal)(part, _opaque(rows), plain, edges))
    shards = []
    for number, hand in enumerate(hands):
        order = np.searchsorted(in_order[number], table.rows[hand]).astype(np.int32)
        rest = _opaque((order, table.target.take(np.arange(hand.start, hand.stop)), device, seed))
        shards.append(_task(_pack)([pieces[number] for pieces in dealt], plain, rest))
    # The target and the row numbers ride in the graph, so that a lost shard can be computed again.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        return client.compute(shards), min(map(len, in_order))


def _task(function: Any) -> Any:
    return dask.delayed(function, pure=False)


def _opaque(value: Any) -> Any:
    return dask.delayed(value, traverse=False, pure=False)


def _sample(part: Any, count: int) -> tuple[int, pd.DataFrame]:
    rows = np.random.default_rng(0).choice(len(part), min(count, len(part)), replace=False)
    return len(part), _as_frame(part).iloc[rows]


def _as_frame(part: Any) -> pd.DataFrame:
    """dask-cudf and CuPy-backed partitions come to the host one at a time."""
    if isinstance(part, pd.DataFrame):
        return part
    return part.to_pandas() if hasattr(part, "to_pandas") else pd.DataFrame(CPU.put(part), copy=False)


def _find_edges(sample: pd.DataFrame) -> tuple[np.ndarray, list[np.ndarray]]:
    """A mask of the columns of plain numbers, and the distinct quantiles of each."""
    plain, edges = np.zeros(sample.shape[1], bool), []
    for j, (_, column) in enumerate(sample.items()):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            values = column.dropna().to_numpy(np.float64)
            plain[j] = len(values) > 0 and (column.dtype.kind == "f" or np.abs(values).max() < EXACT_INTEGERS)
            edges += [np.unique(np.quantile(values, _SHARES, method="nearest"))] if plain[j] else []
    return plain, edges


def _deal(part: Any, hands: list[np.ndarray], plain: np.ndarray, edges: list[np.ndarray]) -> list[_Piece]:
    frame = _as_frame(part)
    codes = np.empty((len(edges), len(frame)), np.uint8)
    for row, j, quantiles in zip(codes, np.flatnonzero(plain).tolist(), edges, strict=True):
        values = frame.iloc[:, j].to_numpy(np.float64)
        below = np.searchsorted(quantiles, values)
        row[:] = np.where(np.isnan(values), _MISSING, 2 * below + (quantiles.take(below, mode="clip") == values))
    others = frame.iloc[:, np.flatnonzero(~plain)].reset_index(drop=True)
    return [_Piece(codes.take(rows, axis=1), others.iloc[rows].reset_index(drop=True)) for rows in hands]


class _Shard(Container):
    def __init__(self, pieces: list[_Piece], plain: np.ndarray) -> None:
        self._codes = np.concatenate([piece.codes for piece in pieces], axis=1)
        self._others = wrap(pd.concat([piece.others for piece in pieces if len(piece.others)], ignore_index=True))
        self._plain = plain
        super().__init__(np.broadcast_to(0, (self._codes.shape[1], len(plain))))

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        plain, first = self._plain[columns], int(self._plain[: columns.start].sum())
        values, n_levels = np.empty((len(plain), self.n_rows)), np.zeros(len(plain), int)
        codes = self._codes[first : first + plain.sum()]
        values[plain] = np.where(codes == _MISSING, np.nan, codes)
        if not plain.all():
            block, n_levels[~plain] = self._others.read(slice(columns.start - first, columns.stop - first - len(codes)))
            values[~plain] = block.T
        return values.T, n_levels


def _pack(pieces: list[_Piece], plain: np.ndarray, rest: tuple[np.ndarray, Target, Device, int]) -> Resident:
    order, target, device, seed = rest
    packed = pack_table(Table(_Shard(pieces, plain), target, order), CPU, Threads(1), seed)
    return Resident(packed, device, FastLibrary().check_card)
