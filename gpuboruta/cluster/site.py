"""A Dask cluster as the place where a run's forest lives."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from distributed import Client

from gpuboruta.cluster.shards import build_shards, count_shards
from gpuboruta.data.containers import Partitioned
from gpuboruta.errors import InputError
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.forests.interface import ForestLibrary
from gpuboruta.placement import Site, choose_device
from gpuboruta.runtime.dask_pools import CopiedPool, Resident, ShardedPool, list_threads
from gpuboruta.runtime.device import CPU, Device
from gpuboruta.runtime.pool import Pool, Threads


@dataclass
class ClusterSite(Site):
    client: Client

    def choose_device(self, request: str) -> Device:
        n_rows = self.table.n_rows
        if not isinstance(self.table.container, Partitioned):
            super().choose_device("cpu")  # The table is prepared here, so it must fit here too.
        elif isinstance(self.library, FastLibrary):
            n_rows //= min(count_shards(self.table), max(1, len(self.client.nthreads())))
        else:
            raise InputError("Only forest='fast' works on a Dask collection. Compute the table first for others.")
        return _agree_on_device(self.client, request, self.library, n_rows, self.table.n_columns)

    @contextlib.contextmanager
    def _open_pool(self, device: Device, rng: np.random.Generator) -> Iterator[tuple[Pool, int]]:
        pool: ShardedPool | CopiedPool
        if isinstance(self.table.container, Partitioned):
            shards, n_rows = build_shards(self.client, self.table, device, rng)
            pool = ShardedPool(self.client, shards)
        else:
            with contextlib.closing(Threads(self.n_threads)) as threads:
                data = self.library.prepare(self.table, CPU, threads, rng, runs_on=device)
            pool = CopiedPool(self.client, Resident(data, device, self.library.check_card))
            n_rows = data.target.n_rows
        with contextlib.closing(pool):
            yield pool, n_rows


def _agree_on_device(client: Client, request: str, library: ForestLibrary, n_rows: int, n_columns: int) -> Device:
    """The device that the workers would each choose for this much data, or the CPU if they differ."""
    list_threads(client)
    devices, notes = set(), set()
    for answer in client.run(_choose, request, library, n_rows, n_columns, on_error="return").values():
        if isinstance(answer, tuple):
            devices.add(answer[0])
            notes |= answer[1]
        elif not isinstance(answer, OSError):  # A worker that has just died has no say.
            raise answer
    for note in sorted(notes):
        warnings.warn(f"On a Dask worker: {note}", stacklevel=2)
    return devices.pop() if len(devices) == 1 else CPU


def _choose(request: str, library: ForestLibrary, n_rows: int, n_columns: int) -> tuple[Device, set[str]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        device = choose_device(request, library, n_rows, n_columns)
        return device, {str(warning.message) for warning in caught}
