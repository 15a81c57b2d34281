"""Turns a Dask DataFrame or array into packed shards without ever gathering it.

Partitions may be sorted by target or time, and a tree or a shadow within one would then see nothing. So each
partition is reduced to a byte a number and its rows are dealt out at random: every shard is a fair sample.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import dask
import numpy as np
import pandas as pd
from dask.delayed import Delayed
from distributed import Client, Future

from gpuboruta.cluster.codebook import Codebook, Piece, Shard, Survey, survey
from gpuboruta.data.table import Table
from gpuboruta.data.target import Target
from gpuboruta.errors import InputError
from gpuboruta.forests.base import draw_seed
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.forests.fast.packing import pack_table
from gpuboruta.runtime.dask_pools import Resident
from gpuboruta.runtime.device import CPU, Device
from gpuboruta.runtime.pool import Threads

_SHARD_CELLS = 1 << 24
_SAMPLE_CELLS = 1 << 22


def count_shards(table: Table) -> int:
    """It depends on the table alone, so the result is the same on any cluster."""
    n_partitions = table.container.data.npartitions
    wanted = max(math.ceil(table.n_rows * table.n_columns / _SHARD_CELLS), min(n_partitions, table.n_rows // 20_000))
    return max(1, min(wanted, table.n_rows // 1000))


def build_shards(client: Client, table: Table, device: Device, rng: np.random.Generator) -> tuple[list[Future], int]:
    """The shards, and the number of rows in the smallest."""
    partitions = _list_partitions(table)
    sample_size = max(1000, min(1 << 14, _SAMPLE_CELLS // table.n_columns))
    n_sampled = math.ceil(sample_size / len(partitions))
    surveys = client.gather(
        client.compute([_task(_survey_partition)(partition, n_sampled) for partition in partitions])
    )
    bounds = np.cumsum([0, *(each.n_rows for each in surveys)])
    if bounds[-1] != table.container.n_rows:
        raise InputError("The Dask collection gave different rows when it was computed again. Persist it first.")
    codebook = _opaque(Codebook(surveys))

    table = table.sample(rng)
    assert table.rows is not None
    seed = draw_seed(rng)
    hands = table.design.deal(count_shards(table))
    sorted_hands = [np.sort(table.rows[hand]) for hand in hands]
    dealt = []
    for partition, (start, stop) in zip(partitions, itertools.pairwise(bounds), strict=True):
        rows = [_rows_within(hand, start, stop) for hand in sorted_hands]
        dealt.append(_task(_deal)(partition, _opaque(rows), codebook))
    shards = []
    for number, hand in enumerate(hands):
        order = np.searchsorted(sorted_hands[number], table.rows[hand]).astype(np.int32)
        target = table.target.take(np.arange(hand.start, hand.stop))
        pieces = [of_partition[number] for of_partition in dealt]
        shards.append(_task(_pack)(pieces, codebook, _opaque(_Recipe(order, target, device, seed))))
    # The target and the row numbers ride in the graph, so that a lost shard can be computed again.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        return client.compute(shards), min(map(len, sorted_hands))


class _Recipe:
    """What a shard needs besides its pieces. It is a plain class, since Dask takes tuples and dataclasses apart."""

    def __init__(self, order: np.ndarray, target: Target, device: Device, seed: int) -> None:
        self.order, self.target, self.device, self.seed = order, target, device, seed


def _list_partitions(table: Table) -> list[Delayed]:
    data = table.container.data
    if hasattr(data, "columns"):
        return data.to_delayed()
    return data.rechunk({1: -1}).to_delayed().ravel().tolist()


def _rows_within(sorted_rows: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Those of a partition, numbered from its start."""
    first, last = np.searchsorted(sorted_rows, [start, stop])
    return (sorted_rows[first:last] - start).astype(np.int32)


def _task(function: Callable[..., object]) -> Delayed:
    return dask.delayed(function, pure=False)


def _opaque(value: object) -> Delayed:
    return dask.delayed(value, traverse=False, pure=False)


def _as_frame(partition: object) -> pd.DataFrame:
    """dask-cudf and CuPy-backed partitions come to the host one at a time."""
    if isinstance(partition, pd.DataFrame):
        return partition
    return partition.to_pandas() if hasattr(partition, "to_pandas") else pd.DataFrame(CPU.put(partition), copy=False)


def _survey_partition(partition: object, n_sampled: int) -> Survey:
    return survey(_as_frame(partition), n_sampled)


def _deal(partition: object, hands: list[np.ndarray], codebook: Codebook) -> list[Piece]:
    whole = codebook.reduce(_as_frame(partition))
    return [whole.take(rows) for rows in hands]


def _pack(pieces: list[Piece], codebook: Codebook, recipe: _Recipe) -> Resident:
    table = Table(Shard(pieces, codebook), recipe.target, recipe.order)
    packed = pack_table(table, CPU, Threads(1), recipe.seed)
    return Resident(packed, recipe.device, FastLibrary().check_card)
