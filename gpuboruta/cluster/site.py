"""A Dask cluster as the place where a run's forest lives."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from distributed import Client

from gpuboruta.cluster.shards import build_shards, count_shards
from gpuboruta.cluster.workers import CopiedPool, Resident, ShardedPool, agree_on_device
from gpuboruta.data.containers import Partitioned
from gpuboruta.errors import InputError
from gpuboruta.forests.fast.library import FastLibrary
from gpuboruta.placement import Site
from gpuboruta.runtime.device import CPU, Device
from gpuboruta.runtime.pool import Pool, Threads


@dataclass
class ClusterSite(Site):
    client: Client

    def choose_device(self, request: str) -> Device:
        n_rows = self.table.n_rows
        if not isinstance(self.table.container, Partitioned):
            super().choose_device("cpu")  # The table is prepared here, so it must fit here too.
        elif isinstance(self.kind, FastLibrary):
            n_rows //= min(count_shards(self.table), max(1, len(self.client.nthreads())))
        else:
            raise InputError("Only forest='fast' works on a Dask collection. Compute the table first for others.")
        return agree_on_device(self.client, request, self.kind, n_rows, self.table.n_columns)

    @contextlib.contextmanager
    def open_pool(self, device: Device, rng: np.random.Generator) -> Iterator[tuple[Pool, int]]:
        pool: ShardedPool | CopiedPool
        if isinstance(self.table.container, Partitioned):
            shards, n_rows = build_shards(self.client, self.table, device, rng)
            pool = ShardedPool(self.client, shards)
        else:
            with contextlib.closing(Threads(self.n_threads)) as threads:
                data = self.kind.prepare(self.table, CPU, threads, rng, runs_on=device)
            pool, n_rows = CopiedPool(self.client, Resident(data, self.kind, device)), len(data.target.values)
        with contextlib.closing(pool):
            yield pool, n_rows
