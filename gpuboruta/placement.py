"""Puts a table where its forest will run, and refuses a job that cannot fit."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpuboruta.data.column_batch import take_columns
from gpuboruta.data.table import Table
from gpuboruta.errors import DeviceError, TooLargeError
from gpuboruta.forests.base import Settings
from gpuboruta.forests.interface import Extent, ForestLibrary, Workspace
from gpuboruta.runtime.device import CPU, Device, is_installed, open_card
from gpuboruta.runtime.pool import LocalPool, Pool, Threads, spans

_BATCH_BYTES = 500_000_000


@dataclass
class Site:
    """This process, as the place where a run's forest lives."""

    library: ForestLibrary
    table: Table
    n_threads: int

    def in_batches(self) -> list[Site]:
        """Sites that each hold some of the columns, if the table would take too much memory at once."""
        table = self.table
        n_bytes = self.library.count_bytes(table.n_rows, table.n_columns)
        if n_bytes <= 2 * _BATCH_BYTES:
            return [self]
        batches = spans(table.n_columns, table.n_columns * _BATCH_BYTES // n_bytes)
        return [replace(self, table=take_columns(table, span)) for span in batches]

    def choose_device(self, request: str) -> Device:
        table = self.table
        return choose_device(request, self.library, table.n_rows, table.n_columns, table.container.device)

    @contextlib.contextmanager
    def prepare(self, device: Device, settings: Settings, rng: np.random.Generator) -> Iterator[Workspace]:
        """Prepare the table, and keep it until the block ends."""
        with self._open_pool(device, rng) as (pool, n_rows):
            extent = Extent(n_rows, self.table.n_columns, self.table.target.layout)
            yield Workspace(self.table, self.library, pool, extent, settings)

    @contextlib.contextmanager
    def _open_pool(self, device: Device, rng: np.random.Generator) -> Iterator[tuple[Pool, int]]:
        """A pool that holds the prepared table, and the number of rows in its smallest shard."""
        with contextlib.closing(Threads(self.n_threads)) as threads, device.active():
            data = self.library.prepare(self.table, device, threads, rng, runs_on=device)
            shared = self.library.shares_threads and not device.is_gpu
            yield LocalPool(data, device, threads if shared else Threads(1)), data.target.n_rows


def choose_device(request: str, library: ForestLibrary, n_rows: int, n_columns: int, home: Device = CPU) -> Device:
    """`request` is "auto", "cpu", "cuda" or "cuda:N". `home` is where the user's table lives."""
    needed = library.count_bytes(n_rows, n_columns)
    wants_card = request != "cpu"
    if request == "auto":  # Importing CuPy takes longer than a small fit, so it is not done just to look.
        wants_card = is_installed("cupy") and library.prefers_gpu(n_rows, n_columns, home.is_gpu)
    if wants_card:
        number = request.partition(":")[2]
        default_index = home.index if library.card_index is None else library.card_index
        try:
            card = open_card(int(number) if number else default_index)
            library.check_card(card)
            if problem := _lack_of_room(card, needed, n_rows, n_columns):
                raise DeviceError(problem)
            return card
        except DeviceError as error:
            give_up_card(request, str(error))
    if problem := _lack_of_room(CPU, needed, n_rows, n_columns):
        raise TooLargeError(f"Not enough memory: {problem}. Use fewer rows or columns, or a Dask cluster.")
    return CPU


def give_up_card(request: str, reason: str) -> None:
    """Say why the job will run on the CPU, or fail if a card was demanded."""
    if request != "auto":
        raise DeviceError(f"Cannot use device={request!r}: {reason}.")
    warnings.warn(f"Running on the CPU: {reason}. Pass device='cpu' to silence this.", stacklevel=2)


def _lack_of_room(device: Device, needed: int, n_rows: int, n_columns: int) -> str | None:
    if needed < 1 << 24:
        return None
    in_work = min(1 << 31, (1 << 29) + 16 * n_rows * n_columns) if device.is_gpu else 1 << 26
    needed += in_work + 64 * n_rows + 1000 * n_columns  # The last two are the target and the history.
    free = device.free_memory()
    if needed <= free:
        return None
    return (
        f"{n_rows:,} rows x {n_columns:,} columns need about {needed / 1e9:,.2f} GB on {device}, "
        f"and {max(free, 0) / 1e9:,.2f} GB is free"
    )
