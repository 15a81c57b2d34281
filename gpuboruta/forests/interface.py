"""What a run asks of the library behind `forest=`, from choosing a device to opening the forest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from gpuboruta.data.outputs import OutputLayout
from gpuboruta.data.table import Table
from gpuboruta.data.target import Target
from gpuboruta.forests.base import Forest, Settings
from gpuboruta.runtime.device import Device
from gpuboruta.runtime.pool import Pool, Threads


class Extent(NamedTuple):
    """The size of what a pool holds."""

    n_rows: int
    """Of the smallest shard, if there are several."""
    n_columns: int
    layout: OutputLayout


class PreparedTable(Protocol):
    """A table in the form that one library's jobs read. A pool holds it for the whole run."""

    @property
    def target(self) -> Target: ...

    def to(self, device: Device) -> Self:
        """A copy on another device."""


class ForestLibrary(Protocol):
    """One source of importances. It holds no table, and is small enough to send to a Dask worker."""

    importances: tuple[str, ...]
    """What it can measure."""
    task: str
    """The task that it is made for, or "auto" if it takes any."""
    shares_threads: bool
    """Whether the jobs of a round should run on our threads, rather than on the library's own."""
    samples_columns: bool
    """Whether it averages independent trees whose nodes, unless told otherwise, try about the root of the columns."""
    card_index: int | None
    """The card that a user's estimator names. It counts unless `device=` names another."""

    def count_bytes(self, n_rows: int, n_columns: int) -> int:
        """The memory that a run on such a table needs."""

    def prefers_gpu(self, n_rows: int, n_columns: int, on_card: bool) -> bool:
        """Whether device="auto" should try a card, for a table that is on one already or not."""

    def check_card(self, card: Device) -> None:
        """Raise DeviceError, with the way to mend it, if the library cannot run on this card."""

    def prepare(
        self, table: Table, device: Device, threads: Threads, rng: np.random.Generator, runs_on: Device
    ) -> PreparedTable:
        """The table on `device`, as this library's jobs will read it on `runs_on`."""

    def open(self, pool: Pool, settings: Settings, extent: Extent) -> Forest:
        """The forest over a pool that holds the prepared table."""


@dataclass(frozen=True, eq=False)
class Workspace:
    """A table that was prepared once and stays in place for the whole run, however many analyses read it."""

    table: Table
    library: ForestLibrary
    pool: Pool
    """Holds the prepared table, and runs jobs on it."""
    extent: Extent
    settings: Settings
    """The forest that the user asked for."""

    def open_forest(self, settings: Settings | None = None) -> Forest:
        """The run's forest, or one with other settings. Neither prepares the table again."""
        return self.library.open(self.pool, settings or self.settings, self.extent)
