"""Gradient boosting on a few columns of a binned table.

A model is only its score for each row, since nothing but this table is ever predicted. To take in a column, the
scores are shrunk towards the baseline and boosted again. The new column can then take over from the old ones,
and the model never overfits by piling up trees, however often it is refitted.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuboruta.forests.booster.binned import BinnedTable
from gpuboruta.forests.booster.constants import CURVE_SHIFT, GRADIENT_UNIT, N_BINS, N_NODES, PER_WORD, SCORE_UNIT
from gpuboruta.forests.booster.kernels import launch
from gpuboruta.forests.booster.losses import Loss
from gpuboruta.runtime.device import Array, to_host
from gpuboruta.runtime.pool import spans

_NO_SPLIT = (0, 0)
MOST_REFITS = 6
LEAST_FALL = 0.002
LEAST_CHI_SQUARE = 2.0
"""`converge` goes on while held-out loss falls by this share of its fall so far, and by this chi-square."""


class BoostParams(NamedTuple):
    n_trees: int = 8
    """For each refit."""
    depth: int = 4
    rate: float = 0.3
    """The share of its Newton step that an uncertain leaf takes."""
    sure: float = 100.0
    """The chi-square at which a leaf's share is halfway to the highest."""
    kept: int = 200
    """The part of 256 that scores keep at a refit."""
    ridge: float = 10.0
    """Added to a node's hessian, in which a row of mean weight counts at most one."""
    min_rows: float = 10.0
    min_gain: float = 2.0
    """The chi-square that a split needs beyond what chance gives."""
    max_rows: int = 1 << 18
    """On a taller table, each tree learns from another stretch of rows."""


class Model(NamedTuple):
    """The booster's fit to some columns."""

    columns: tuple[int, ...]
    scores: Array
    """int32 (n_outputs, n_rows), without the baselines."""
    trees: list[Array]
    """The `splits` of the last refit, in which a column is its place in `columns`."""
    rules: Array
    """For trees that grow from these scores."""
    total_loss: float
    """Over all rows, up to a constant and a factor: only good for comparing models."""
    held_loss: float
    """The held-out rows' part of it."""
    loss_unit: float
    """The fall in those losses that amounts to a chi-square of one."""


def _chance_gains() -> np.ndarray:
    """The mean chi-square of a useless column's best split, by its kind and its number of filled bins."""
    n_cuts = np.maximum(np.arange(N_BINS + 1) - 1, 1)
    return np.stack([1 + 1.2 * np.log(n_cuts), 1 + 1.4 * np.log(n_cuts), 0.3 + 0.7 * n_cuts])


class Booster:
    """Fits models to the training rows of one table. Call it with the table's device active."""

    def __init__(self, table: BinnedTable, loss: Loss, params: BoostParams | None = None) -> None:
        self.table = table
        self.loss = loss
        self.params = params or BoostParams()
        self.tables = loss.tabulate(table.device)
        self.chance = table.device.put(_chance_gains())
        xp, shape = table.device.xp, loss.targets.shape
        self.gradients = xp.zeros(shape, np.int64)
        self.nodes = xp.zeros(shape, np.uint8)
        self._no_leaves = xp.zeros((shape[0], N_NODES), np.int32)
        self._mean_weight = float(loss.weights.mean())
        self._bins = xp.zeros((1, table.n_rows), np.uint64)
        self._columns_in_bins: tuple[int, ...] = ()
        self.empty = self._finish((), xp.zeros(shape, np.int32), [])
        """The model without columns."""

    def refit(self, model: Model, columns: Sequence[int], roots: Sequence[int] = (), shrink: bool = True) -> Model:
        """A new model on these columns, which starts from the scores of another.

        Each of the columns in `roots` gets a further tree whose root splits it in the middle. No tree would start
        so by itself with a column that tells nothing alone.
        """
        table, params, columns = self.table, self.params, tuple(columns)
        self._gather(columns)
        kinds = table.device.put(table.kinds[list(columns)])
        scores = table.device.xp.empty(model.scores.shape, np.int32)
        launch.add_leaves(model.scores, params.kept if shrink else 256, self.nodes, self._no_leaves, scores)
        forced = [(columns.index(column), table.middle_mask(column)) for column in roots if column in columns]
        stretches, trees = spans(table.n_train, params.max_rows), []
        for i, root in enumerate([*forced, *[_NO_SPLIT] * params.n_trees]):
            rows = stretches[(len(columns) * params.n_trees + i) % len(stretches)]
            trees.append(self._add_tree(scores, kinds, model.rules, rows, root))
        return self._finish(columns, scores, trees)

    def converge(self, model: Model, roots: Sequence[int] = ()) -> Model:
        """Add trees for as long as they help the held-out rows. The model keeps the `trees` that it had."""
        for _ in range(MOST_REFITS):
            further = self.refit(model, model.columns, roots, shrink=False)
            fall, whole_fall = model.held_loss - further.held_loss, self.empty.held_loss - further.held_loss
            if fall > 0:
                model = further._replace(trees=model.trees)
            if fall < max(LEAST_FALL * whole_fall, LEAST_CHI_SQUARE * further.loss_unit):
                break
        return model

    def route(self, model: Model, splits: Array, depth: int) -> None:
        """Set `nodes` for the training rows, from the top of one of the model's trees."""
        self._gather(model.columns)
        launch.find_nodes(self._bins, splits, 0, depth, slice(0, self.table.n_train), self.nodes)

    def predict(self, model: Model, rows: slice) -> np.ndarray:
        """The scores of these rows, baselines included, on the host."""
        scores = np.stack([to_host(model.scores[output, rows]) for output in range(len(model.scores))])
        return scores / SCORE_UNIT + np.broadcast_to(self.loss.baselines, model.scores.shape)[:, rows]

    def _gather(self, columns: tuple[int, ...]) -> None:
        """Put these columns side by side, so that a pass over the rows reads few words."""
        if len(columns) > PER_WORD * len(self._bins):
            self._bins = self.table.device.xp.zeros((len(columns) // PER_WORD + 2, self.table.n_rows), np.uint64)
            self._columns_in_bins = ()
        for place, column in enumerate(columns):
            if self._columns_in_bins[place : place + 1] != (column,):
                launch.copy_column(self.table.bins, column, self._bins, place)
        self._columns_in_bins = columns

    def _add_tree(self, scores: Array, kinds: Array, rules: Array, rows: slice, root: tuple[int, int]) -> Array:
        """Grow a tree for each output, a level at a time, add it to the scores and return its splits."""
        xp, depth = self.table.device.xp, self.params.depth
        splits, leaves = xp.empty((len(scores), N_NODES, 2), np.int32), xp.empty((len(scores), N_NODES), np.int32)
        launch.find_gradients(scores, self.tables, rows, self.gradients)
        for level in range(depth):
            launch.find_nodes(self._bins, splits, max(level - 1, 0), level, rows, self.nodes)
            sums = launch.sum_bins(self._bins, len(kinds), self.gradients, self.nodes, 2**level, rows)
            gains, masks = launch.find_splits(sums, kinds, rules, self.chance, 2**level)
            launch.choose_splits(sums, gains, masks, rules, _NO_SPLIT if level else root, splits, leaves)
        launch.find_nodes(self._bins, splits, depth - 1, depth, rows, self.nodes)
        for others in (slice(0, rows.start), slice(rows.stop, self.table.n_rows)):
            if others.start < others.stop:
                launch.find_nodes(self._bins, splits, 0, depth, others, self.nodes)
        launch.add_leaves(scores, 256, self.nodes, leaves, scores)
        return splits

    def _finish(self, columns: tuple[int, ...], scores: Array, trees: list[Array]) -> Model:
        totals = to_host(launch.sum_losses(scores, self.tables, self.table.n_train))
        losses, held_losses, squares, hessians = totals.T.astype(np.float64)
        params, hessians = self.params, np.maximum(hessians, 1)
        dispersions = np.maximum(squares / hessians, 1)
        rules = np.broadcast_arrays(
            params.ridge * self._mean_weight * GRADIENT_UNIT,
            params.min_rows * hessians / self.table.n_rows,
            dispersions,
            params.min_gain,
            params.rate,
            params.sure,
        )
        unit = dispersions.mean() * SCORE_UNIT / 2**CURVE_SHIFT / 2
        on_device = self.table.device.put(np.column_stack(rules))
        return Model(columns, scores, trees, on_device, losses.sum(), held_losses.sum(), unit)
