"""What the libraries that fit a matrix share: the prepared table, and a new model for each round."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpuboruta.data.categories import MAX_PLAIN_LEVELS
from gpuboruta.data.table import Table
from gpuboruta.data.target import Target
from gpuboruta.errors import DeviceError, InputError
from gpuboruta.forests.base import GINI, Forest, Round, Settings
from gpuboruta.forests.estimators.dense import order_levels, read_dense
from gpuboruta.forests.interface import Extent
from gpuboruta.runtime.device import Array, Device, device_of, to_host
from gpuboruta.runtime.pool import Pool, Threads
from gpuboruta.stats.shadows import build_matrix


class RoundData(NamedTuple):
    """What a library is given for one round."""

    X: Array
    """float32 (n_samples, width) in Fortran order: real columns and shadows."""
    target: Target
    n_levels: np.ndarray
    settings: Settings
    seed: int
    n_trees: int | None = None
    """The number of trees that `settings` asks for in this round."""
    held: np.ndarray | None = None
    """A mask of the rows that the method wants importances measured on, and that the model must not see."""

    def take(self, rows: np.ndarray) -> RoundData:
        """These rows only."""
        X = self.X.T.take(device_of(self.X).put(rows), axis=1).T
        return self._replace(X=X, target=self.target.take(rows), held=None)

    def hold_out(self) -> np.ndarray:
        """A mask of the rows to keep from the model: the method's, or else a new third each round."""
        if self.held is not None:
            return self.held
        return self.target.design.hold_out(np.random.default_rng([self.seed, 1]), one_in=3)


class DenseLibrary(ABC):
    """A `ForestLibrary` that fits a model to a matrix. Unless a subclass says otherwise, it runs on the CPU.

    Parameters
    ----------
    n_threads : int or None
        None leaves an estimator's own setting.
    shuffles_columns : bool
        Put real columns and shadows in a new order each round. Most tree builders break ties by position.
    """

    name: str
    importances: tuple[str, ...] = (GINI,)
    task = "auto"
    shares_threads = False
    samples_columns = False
    card_index: int | None = None
    takes_categories = False
    max_levels = MAX_PLAIN_LEVELS
    """Categories with more are encoded by the target. Subsets of many levels fit noise so well that one such
    shadow would outscore every real column."""

    def __init__(self, n_threads: int | None = None, shuffles_columns: bool = True) -> None:
        self.n_threads = n_threads
        self.shuffles_columns = shuffles_columns

    @property
    def needs_classes(self) -> bool:
        return self.task == "classification"

    @abstractmethod
    def measure(self, data: RoundData) -> Array:
        """Fit a model, and return an importance for each column of `data.X`."""

    def count_bytes(self, n_rows: int, n_columns: int) -> int:
        """The table, a round's matrix of twice its width, and the library's own copy of that."""
        return 4 * n_rows * n_columns * 5

    def prefers_gpu(self, n_rows: int, n_columns: int, on_card: bool) -> bool:
        return False

    def check_card(self, card: Device) -> None:
        raise DeviceError(f"{self.name} cannot take arrays on a GPU")

    def takes_missing(self) -> bool:
        """Whether the model can be given NaN."""
        return False

    def adapt_target(self, target: Target) -> Target:
        """The target and weights in units that suit the model."""
        return target

    def prepare(
        self, table: Table, device: Device, threads: Threads, rng: np.random.Generator, runs_on: Device
    ) -> DenseTable:
        if table.target.task not in ("classification", "regression"):
            raise InputError(f"{self.name} cannot take a {table.target.task} target. Use forest='fast', which can.")
        order = table.design.random_order(rng)
        values, n_levels = read_dense(table, order, device, self.max_levels, self.takes_missing())
        return DenseTable(device, values, n_levels, self.adapt_target(table.target), order, self)

    def open(self, pool: Pool, settings: Settings, extent: Extent) -> Forest:
        return DenseForest(pool, settings, extent)


@dataclass(frozen=True, eq=False)
class DenseTable:
    """The table in its own row order, in a form that the library takes. Shadows are cut from these values."""

    device: Device
    values: Array
    """float32 (n_columns, n_rows)."""
    n_levels: np.ndarray
    target: Target
    shuffled_rows: np.ndarray
    library: DenseLibrary

    def to(self, device: Device) -> DenseTable:
        """A copy on another device."""
        return replace(self, device=device, values=device.put(self.values))


class DenseForest:
    """Importances from a `DenseTable` that a pool holds."""

    def __init__(self, pool: Pool, settings: Settings, extent: Extent) -> None:
        self.settings = settings
        self.n_columns = extent.n_columns
        self.max_shift = extent.n_rows - 1
        self._pool = pool

    def importances(self, rounds: Iterable[Round]) -> Iterator[np.ndarray]:
        rounds = iter(rounds)
        while group := list(itertools.islice(rounds, self._pool.n_workers)):
            jobs = [(round_, self.settings, self.settings.trees(round_.columns)) for round_ in group]
            yield from self._pool.map(fit_round, jobs)


def fit_round(table: DenseTable, round_: Round, settings: Settings, n_trees: int | None) -> np.ndarray:
    """One round's importances. A job for a pool that holds `table`."""
    library, device = table.library, table.device
    width = len(round_.columns.sources)
    order = np.random.default_rng(round_.seed).permutation(width) if library.shuffles_columns else np.arange(width)
    columns = round_.columns.take(order)
    n_levels = table.n_levels[columns.sources]
    target = table.target.shuffled(round_.target_seed).for_model(round_.seed, library.needs_classes)
    held = None if round_.held_half is None else target.design.half(round_.held_half, table.shuffled_rows)
    with device.active():
        X = build_matrix(table.values, columns, device.put(table.shuffled_rows))
        # Rows that are to stay unseen must not shape the order, and deep trees can do without it.
        if not library.takes_categories and settings.importance == GINI:
            order_levels(X, np.flatnonzero(n_levels > 2), target)
        measured = to_host(library.measure(RoundData(X, target, n_levels, settings, round_.seed, n_trees, held)))
    if measured.shape != (width,):
        raise InputError(f"The forest gave importances of shape {measured.shape} for {width} columns.")
    if np.isinf(measured).any():
        raise InputError("The forest gave an infinite importance.")
    scores = np.empty(width)
    scores[order] = np.nan_to_num(measured)  # Some forests give NaN when no tree has a split.
    return scores
