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
from gpuboruta.forests.booster.constants import (
    CURVE_SHIFT,
    GRADIENT_UNIT,
    N_BINS,
    N_NODES,
    ORDERED,
    PER_WORD,
    SCORE_UNIT,
)
from gpuboruta.forests.booster.kernels import launch
from gpuboruta.forests.booster.loss_functions import Loss
from gpuboruta.runtime.device import Array, to_host
from gpuboruta.runtime.pool import Threads, spans

Split = tuple[int, int]
"""A column, and the mask of the bins that go to the second child."""
_NO_SPLIT = (0, 0)
_THREAD_ROWS = 1 << 17
"""Fewer are not worth handing to another thread."""
_ONE_THREAD = Threads(1)
MOST_BATCHES = 10
BATCH_TREES = 4
LEAST_FALL = 0.002
LEAST_CHI_SQUARE = 2.0
"""Further trees are progress if held-out loss falls by this share of its fall so far, and by this chi-square."""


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
    fewest_rows: int = 4096
    most_rows: int = 1 << 17
    """Trees take turns with thirds of the rows, or with stretches within these bounds."""


class Model(NamedTuple):
    """The booster's fit to some columns."""

    features: tuple[int, ...]
    """Column numbers, and `~column` for a column's detail (see `details.py`)."""
    scores: Array
    """int32 (n_outputs, n_rows), without the baselines."""
    trees: list[Array]
    """The `splits` of the last refit, in which a column is its place in `features`."""
    n_grown: int
    """The trees that led to these scores."""
    rules: Array
    """For trees that grow from these scores."""
    total_loss: float
    """Over all rows, up to a constant and a factor: only good for comparing models."""
    held_loss: float
    """The held-out rows' part of it."""
    loss_unit: float
    """The fall in those losses that amounts to a chi-square of one."""

    @property
    def columns(self) -> list[int]:
        return [feature for feature in self.features if feature >= 0]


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
        self._gathered: tuple[int, ...] = ()
        self._details: dict[int, Array] = {}
        n_rows = min(max(-(-table.n_train // 3), self.params.fewest_rows), self.params.most_rows)
        self._stretches = spans(table.n_train, n_rows)
        self.empty = self._finish((), xp.zeros(shape, np.int32), [], 0)
        """The model without columns."""

    def refit(self, model: Model, features: Sequence[int], roots: Sequence[Split] = ()) -> Model:
        """A new model on these features, which starts from the shrunken scores of another.

        Each of the `roots` whose column is among them starts a further tree. No tree would start so by itself with
        a column that tells nothing alone.
        """
        return self._boost(model, tuple(features), roots, self.params.kept, self.params.n_trees)

    def converge(self, model: Model, roots: Sequence[Split] = ()) -> Model:
        """Add trees for as long as they help the held-out rows. The model keeps the `trees` that it had."""
        for _ in range(MOST_BATCHES):
            model = self._rebase(model)
            further = self._boost(model, model.features, roots, 256, BATCH_TREES)
            is_worth_more = self._is_progress(model, further)
            if further.held_loss < model.held_loss:
                model = further._replace(trees=model.trees)
            if not is_worth_more:
                break
        return model

    def try_detail(self, model: Model, column: int, detail: np.ndarray, roots: Sequence[Split] = ()) -> Model:
        """The converged model with this column's detail, if that helps the held-out rows. Else the same model."""
        self._details[~column] = self.table.device.put(detail[None, :].astype(np.uint64))
        finer = self._boost(model, (*model.features, ~column), roots, 256, self.params.n_trees)
        if self._is_progress(model, finer):
            return self.converge(finer._replace(trees=model.trees), roots)
        del self._details[~column]
        return model

    def _rebase(self, model: Model) -> Model:
        """Let a loss whose baselines depend on the fit, as Cox's do, follow this one. Older models are then void."""
        if not self.loss.follows_fit:
            return model
        self.loss.follow(self.predict(model, slice(None)) - self.loss.baselines)
        self.tables = self.loss.tabulate(self.table.device)
        return self._finish(model.features, model.scores, model.trees, model.n_grown)

    def _is_progress(self, before: Model, after: Model) -> bool:
        least = max(LEAST_FALL * (self.empty.held_loss - after.held_loss), LEAST_CHI_SQUARE * after.loss_unit)
        return bool(before.held_loss - after.held_loss > least)

    def route(self, model: Model, splits: Array, depth: int) -> None:
        """Set `nodes` for the training rows, from the top of one of the model's trees."""
        self._gather(model.features)
        launch.find_nodes(self._bins, splits, 0, depth, slice(0, self.table.n_train), self.nodes)

    def predict(self, model: Model, rows: slice) -> np.ndarray:
        """The scores of these rows, baselines included, on the host."""
        scores = np.stack([to_host(model.scores[output, rows]) for output in range(len(model.scores))])
        return scores / SCORE_UNIT + np.broadcast_to(self.loss.baselines, model.scores.shape)[:, rows]

    def residuals(self, model: Model) -> np.ndarray:
        """The negative gradients of all rows, as whole numbers on the host."""
        launch.find_gradients(model.scores, self.tables, slice(0, self.table.n_rows), self.gradients)
        return to_host(self.gradients) >> 32

    def _boost(self, model: Model, features: tuple[int, ...], roots: Sequence[Split], kept: int, n_trees: int) -> Model:
        table = self.table
        self._gather(features)
        kinds = table.device.put(np.array([ORDERED if j < 0 else table.kinds[j] for j in features], np.uint8))
        scores = table.device.xp.empty(model.scores.shape, np.int32)
        launch.add_leaves(model.scores, kept, self.nodes, self._no_leaves, scores)
        forced = [(features.index(column), mask) for column, mask in roots if column in features]
        trees = []
        for number, root in enumerate([*forced, *[_NO_SPLIT] * n_trees], start=model.n_grown):
            rows = self._stretches[number % len(self._stretches)]
            trees.append(self._add_tree(scores, kinds, model.rules, rows, root))
        return self._finish(features, scores, trees[len(forced) :], model.n_grown + len(trees))

    def _gather(self, features: tuple[int, ...]) -> None:
        """Put these features side by side, so that a pass over the rows reads few words."""
        if len(features) > PER_WORD * len(self._bins):
            self._bins = self.table.device.xp.zeros((len(features) // PER_WORD + 2, self.table.n_rows), np.uint64)
            self._gathered = ()
        for place, feature in enumerate(features):
            if self._gathered[place : place + 1] != (feature,):
                source, column = (self._details[feature], 0) if feature < 0 else (self.table.bins, feature)
                launch.copy_column(source, column, self._bins, place)
        self._gathered = features

    def _add_tree(self, scores: Array, kinds: Array, rules: Array, rows: slice, root: Split) -> Array:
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
        jobs = [(self._bins, splits, 0, depth, others, self.nodes) for others in self._split_others(rows)]
        (self.table.threads if self.table.n_rows > _THREAD_ROWS else _ONE_THREAD).starmap(launch.find_nodes, jobs)
        launch.add_leaves(scores, 256, self.nodes, leaves, scores)
        return splits

    def _split_others(self, rows: slice) -> list[slice]:
        """The rows before and after these, in pieces that threads can share."""
        piece = self.table.n_rows if self.table.device.is_gpu else _THREAD_ROWS
        after = spans(self.table.n_rows - rows.stop, piece) if rows.stop < self.table.n_rows else []
        before = spans(rows.start, piece) if rows.start else []
        return [*before, *(slice(rows.stop + span.start, rows.stop + span.stop) for span in after)]

    def _finish(self, features: tuple[int, ...], scores: Array, trees: list[Array], n_grown: int) -> Model:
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
        return Model(features, scores, trees, n_grown, on_device, losses.sum(), held_losses.sum(), unit)
