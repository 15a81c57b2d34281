"""What each column of the table would add to a model, and how closely it follows the model's columns."""

from __future__ import annotations

import math

import numpy as np

from gpuboruta.forests.booster.binned import BinnedTable
from gpuboruta.forests.booster.constants import N_BINS, N_NODES, PER_WORD
from gpuboruta.forests.booster.gradient_boosting import Booster, Model
from gpuboruta.forests.booster.kernels import launch
from gpuboruta.runtime.device import to_host

N_CONTEXTS = 3
CONTEXT_DEPTH = 3
"""The first trees of a refit restore what was shrunk, so their top levels hold the model's main structure."""
SHAPE_COST = 2.0
"""A strong column is judged by its whole shape. At this cost, a weak one is still judged by its best split."""
OUTPUT_COST = 3.0
"""Each of k outputs gives up this times log(k), so that chance gains no more from many outputs than from one."""
USUAL_GAIN = 4.0
"""What a useless column gains within a tree's nodes when rows are independent and alike."""
_UNIT_TURNS = 18
ASSOCIATION_ROWS = 4096
_VERY_WIDE, _LISTED = 1 << 14, 128


class GainScanner:
    """Measures a column by the best splits that it offers to the model's residuals.

    It may split all rows, or the nodes of one of the model's trees, which shows what it adds in interaction.
    Its gain is the sum of chi-squares, each less what chance gives, averaged over a few trees.

    Chance gives far more where residuals have heavy tails, or where the rows of a unit (a group, a block of time)
    share their luck. That is measured by turning round the residuals of half the rows or units.
    """

    def __init__(self, booster: Booster, rng: np.random.Generator) -> None:
        table = booster.table
        self._booster = booster
        self._kinds = table.device.put(table.kinds)
        self._no_tree = table.device.xp.zeros((len(booster.nodes), N_NODES, 2), np.int32)
        weights, units = to_host(booster.tables.weights), table.packed.target.design.units
        if units is None:
            signs = rng.integers(2, size=(N_CONTEXTS, table.n_rows), dtype=np.int8)
        else:
            signs = rng.integers(2, size=(_UNIT_TURNS, units.max() + 1), dtype=np.int8)[:, units[table.rows]]
        self._turned_weights = [table.device.put(weights * (2 * sign - 1)) for sign in signs]

    def measure(self, model: Model, columns: np.ndarray | None = None) -> np.ndarray:
        """Every column's gain; or that of these columns and their neighbours, and NaN for the others."""
        table = self._booster.table
        tables = [self._booster.tables] * (N_CONTEXTS if model.trees else 1)
        if columns is None:
            return self._scan(model, tables, table.column_jobs(len(model.scores)))
        groups = np.unique(columns // PER_WORD)
        jobs = [
            (slice(PER_WORD * g, min(PER_WORD * (g + 1), table.n_columns)), slice(g, g + 1)) for g in groups.tolist()
        ]
        return np.where(
            np.isin(np.arange(table.n_columns) // PER_WORD, groups), self._scan(model, tables, jobs), np.nan
        )

    def measure_inflation(self, model: Model, column: int) -> float:
        """How many times more than usual a column gains from residuals that were turned round; at least one."""
        group = column // PER_WORD
        job = slice(PER_WORD * group, column + 1), slice(group, group + 1)
        turned = [self._booster.tables._replace(weights=weights) for weights in self._turned_weights]
        luck = self._scan(model, turned[: 2 * N_CONTEXTS] if model.trees else turned, [job])[column]
        return max(float(luck) / (USUAL_GAIN if model.trees else USUAL_GAIN / 2), 1.0)

    def _scan(self, model: Model, losses: list[launch.LossTables], jobs: list[tuple[slice, slice]]) -> np.ndarray:
        """The mean gains over the model's first trees, each with its own version of the loss."""
        booster, table = self._booster, self._booster.table
        rows, totals = slice(0, table.n_train), table.device.xp.zeros(table.n_columns)
        trees = model.trees or [self._no_tree] * N_CONTEXTS
        depth = CONTEXT_DEPTH if model.trees else 0

        def add_gains(columns: slice, groups: slice) -> None:
            n_columns, n_slots = columns.stop - columns.start, 2**depth
            sums = launch.sum_bins(table.bins[groups], n_columns, booster.gradients, booster.nodes, n_slots, rows)
            kinds, n_nodes = self._kinds[columns], 2 * n_slots - 1
            gains, _ = launch.find_splits(sums, kinds, model.rules, booster.chance, n_nodes, SHAPE_COST)
            launch.add_best_prunings(gains, OUTPUT_COST * math.log(len(gains)), totals[columns])

        for i, loss in enumerate(losses):
            if i == 0 or loss is not losses[i - 1]:
                launch.find_gradients(model.scores, loss, rows, booster.gradients)
            booster.route(model, trees[i % N_CONTEXTS], depth)
            table.threads.starmap(add_gains, jobs)
        return to_host(totals) / len(losses)


def measure_associations(table: BinnedTable, column: int) -> np.ndarray:
    """How closely every column follows this one: Pearson's chi-square per row, less what chance gives.

    It is about r**2 / (1 - r**2) for numbers with correlation r, and highest for an exact copy.
    """
    device, rows = table.device, slice(0, min(table.n_rows, ASSOCIATION_ROWS))
    ones, nodes = device.put(np.ones((1, rows.stop), np.int64)), device.xp.empty((1, rows.stop), np.uint8)
    launch.bins_as_nodes(table.bins, column, nodes)
    association = device.xp.empty(table.n_columns)

    def scan(columns: slice, groups: slice) -> None:
        sums = launch.sum_bins(table.bins[groups], columns.stop - columns.start, ones, nodes, N_BINS, rows)
        launch.measure_association(sums, association[columns])

    table.threads.starmap(scan, table.column_jobs())
    return to_host(association)


class Shortlist:
    """Scans only the most promising columns of a very wide table, for as long as one of them is clearly useful."""

    def __init__(self, scanner: GainScanner, bar: float) -> None:
        self._scanner, self._bar = scanner, bar
        self._gains = np.zeros(0)
        self._listed: np.ndarray | None = None
        self._size_when_listed = 0
        self._has_changed = False
        """Whether the model may have gained a clear column since all were scanned."""

    def measure(self, model: Model) -> np.ndarray:
        """Every column's gain. That of a column outside the list may be from an earlier, similar model."""
        columns = model.columns
        if self._listed is not None and len(columns) < 2 * self._size_when_listed:
            self._has_changed |= bool(self._gains[columns[-1]] > self._bar)
            fresh = self._scanner.measure(model, np.r_[self._listed, columns])
            self._gains = np.where(np.isnan(fresh), self._gains, fresh)
            others = np.delete(np.arange(len(fresh)), columns)
            best = others[self._gains[others].argmax()]
            if not np.isnan(fresh[best]) and (fresh[best] > self._bar or not self._has_changed):
                return self._gains.copy()
        self._gains, self._size_when_listed, self._has_changed = self._scanner.measure(model), len(columns), False
        if len(self._gains) >= _VERY_WIDE:
            self._listed = np.argsort(-self._gains, kind="stable")[:_LISTED]
        return self._gains.copy()
