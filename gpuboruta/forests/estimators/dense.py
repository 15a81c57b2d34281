"""A table held as floats, and the forest that refits a learner to it each round."""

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
from gpuboruta.errors import InputError
from gpuboruta.forests.base import GINI, Round, Settings
from gpuboruta.runtime.device import Array, Device, device_of, to_host
from gpuboruta.runtime.pool import Pool
from gpuboruta.stats.shadows import build_matrix

_TREE_RESOLUTION = 1e-7
"""scikit-learn's trees take values this close to be equal."""


class Fit(NamedTuple):
    """What a learner is given for one round."""

    X: Array
    """float32 (n_samples, width), Fortran order."""
    target: Target
    n_levels: np.ndarray
    settings: Settings
    """With the number of trees as a number, or None."""
    seed: int
    held: np.ndarray | None
    """A mask of the rows that permutation loss must be measured on and that the fit must not see."""


class Learner(ABC):
    """Fits a model to a matrix and reads an importance for each column from it."""

    importances: tuple[str, ...] = (GINI,)
    """What it can measure."""
    takes_missing = False
    takes_categories = False
    shuffles_columns = True
    """Most tree builders break ties by position, which would favour real columns or shadows."""
    n_threads: int | None = None

    @abstractmethod
    def measure(self, fit: Fit) -> Array: ...


@dataclass(frozen=True, eq=False)
class Dense:
    """The table in its own row order, in a form that the learner takes. Shadows are cut from these values."""

    device: Device
    values: Array
    """float32 (n_columns, n_rows)."""
    n_levels: np.ndarray
    target: Target
    shuffled_rows: np.ndarray
    learner: Learner

    def to(self, device: Device) -> Dense:
        """A copy on another device."""
        return replace(self, device=device, values=device.put(self.values))


def count_bytes(n_rows: int, n_columns: int) -> int:
    """The table, a round's matrix of twice its width, and the learner's own copy of that."""
    return 4 * n_rows * n_columns * 5


def densify(table: Table, learner: Learner, device: Device, rng: np.random.Generator) -> Dense:
    xp, order = device.xp, table.design.random_order(rng)
    shuffled, restore = table.take(order), xp.asarray(np.argsort(order))
    shuffled = replace(shuffled, rows=device.put(shuffled.rows))  # Once, not for each piece.
    # Subsets of rare levels fit noise so well that one such shadow would outscore every real column.
    max_levels = max(MAX_PLAIN_LEVELS, min(255, table.n_rows // 50) * learner.takes_categories)
    values, n_levels = xp.empty((table.n_columns, table.n_rows), np.float32), np.empty(table.n_columns, int)
    for columns in table.chunks(device):
        block, n_levels[columns] = shuffled.read_ordered(columns, device, max_levels)
        if not learner.takes_missing and n_levels[columns].any():  # Missing is then one more level.
            extra = xp.asarray(n_levels[columns])[:, None]
            block = xp.where(xp.isnan(block) & (extra > 0), extra, block)
            n_levels[columns] += n_levels[columns] > 0
        values[columns] = _for_trees(block, learner.takes_missing).take(restore, axis=1)
    return Dense(device, values, n_levels, table.target, order, learner)


def _for_trees(block: Array, takes_missing: bool) -> Array:
    """Rank the columns that float32 trees would misread: infinite, too finely spaced, or with unwanted NaN.

    Missing values then rank above all others, where one split can set them apart.
    """
    xp = device_of(block).xp
    ordered = xp.sort(block, axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = ordered.astype(np.float32)
        n_steps = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
        n_kept = (narrow[:, 1:] > narrow[:, :-1] + np.float32(_TREE_RESOLUTION)).sum(axis=1)
    # scikit-learn 1.6 takes a column of one value and NaN to be constant.
    unwanted = xp.isnan(ordered[:, -1]) & ((n_steps == 0) | (not takes_missing))
    for j in xp.flatnonzero((n_kept < 0.9 * n_steps) | xp.isinf(narrow).any(axis=1) | unwanted).tolist():
        missing = xp.isnan(block[j])
        ranks = xp.searchsorted(ordered[j][: block.shape[1] - int(missing.sum())], block[j])
        block[j] = xp.where(missing, block.shape[1] if unwanted[j] else np.nan, ranks)
    return block.astype(np.float32, copy=False)


def _order_levels(X: Array, categories: np.ndarray, target: Target) -> None:
    """Renumber levels by their mean target, so that one threshold can split any set of them from the rest.

    This comes after the shuffle, so shadows gain as much from chance as their sources do.
    """
    if len(categories) == 0:
        return
    xp = device_of(X).xp
    y = xp.asarray(target.ordinal, dtype=np.float64)
    for j in categories.tolist():
        missing = xp.isnan(X[:, j])
        levels = xp.where(missing, 0, X[:, j] + 1).astype(np.int64)
        means = xp.bincount(levels, y) / xp.maximum(xp.bincount(levels), 1)
        X[:, j] = xp.where(missing, np.nan, xp.argsort(xp.argsort(means))[levels])


def fit_round(dense: Dense, round_: Round, settings: Settings) -> np.ndarray:
    """One round's importances. A job for a pool that holds `dense`."""
    width, learner = len(round_.columns.sources), dense.learner
    order = np.random.default_rng(round_.seed).permutation(width) if learner.shuffles_columns else np.arange(width)
    columns = round_.columns.take(order)
    held = None if round_.held_half is None else dense.target.design.half(round_.held_half, dense.shuffled_rows)
    with dense.device.active():
        X = build_matrix(dense.values, columns, dense.device.put(dense.shuffled_rows))
        target = dense.target.shuffled(round_.target_seed)
        # Rows that are to stay unseen must not shape the order, and deep trees can do without it.
        if not learner.takes_categories and settings.importance == GINI:
            _order_levels(X, np.flatnonzero(dense.n_levels[columns.sources] > 2), target)
        found = to_host(learner.measure(Fit(X, target, dense.n_levels[columns.sources], settings, round_.seed, held)))
    if found.shape != (width,):
        raise InputError(f"The forest gave importances of shape {found.shape} for {width} columns.")
    if np.isinf(found).any():
        raise InputError("The forest gave an infinite importance.")
    scores = np.empty(width)
    scores[order] = np.nan_to_num(found)  # Some forests give NaN when no tree has a split.
    return scores


class DenseForest:
    """Importances from a `Dense` table that a pool holds."""

    def __init__(self, pool: Pool, settings: Settings, n_columns: int, n_rows: int) -> None:
        self.settings = settings
        self.n_columns = n_columns
        self.max_shift = n_rows - 1
        self._pool = pool

    def importances(self, rounds: Iterable[Round]) -> Iterator[np.ndarray]:
        rounds = iter(rounds)
        while group := list(itertools.islice(rounds, self._pool.n_workers)):
            work = [(r, replace(self.settings, n_estimators=self.settings.trees(r.columns))) for r in group]
            yield from self._pool.map(fit_round, work)
