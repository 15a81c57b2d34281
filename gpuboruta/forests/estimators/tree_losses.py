"""Permutation importance of stored trees, as array operations that run on either device.

A *walker* is one unseen row in one tree. Shuffling a column can change the loss of only those walkers that meet
it on their way down, so only they walk again, from the node where they first met it.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gpuboruta.forests.base import LOSS_UNIT, loss_moments, permutation_score
from gpuboruta.forests.estimators.library import RoundData
from gpuboruta.runtime.device import Array, device_of


class Tree(NamedTuple):
    """Host arrays with an entry per node, the root first. A row goes left if its value is at most the threshold."""

    left: np.ndarray
    """Negative at a leaf."""
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    prediction: np.ndarray
    """(n_nodes, n_classes) shares of classes, or (n_nodes, 1) standardised values."""


def permutation_importance(data: RoundData, y: np.ndarray, trees: Iterable[tuple[Tree, np.ndarray]]) -> Array:
    """Score each column by the rise in each tree's squared error on its unseen rows when it is shuffled.

    `trees` pairs each tree with the numbers of its unseen rows. `y` is in the terms of their predictions.
    """
    device, rng = device_of(data.X), np.random.default_rng(data.seed)
    moments = device.xp.zeros((2, data.X.shape[1]), np.int64)
    batch = []
    n_trees = n_walkers = 0
    for tree, rows in trees:
        n_trees += 1
        n_walkers += len(rows)
        if len(rows) > 1 and len(tree.left) > 1:
            batch.append((tree, rng.permutation(rows)))
        if batch and n_walkers > device.tile // 8:
            moments += _batch_moments(data, y, batch, rng)
            batch, n_walkers = [], 0
    if batch:
        moments += _batch_moments(data, y, batch, rng)
    return permutation_score(moments, n_trees, data.settings.importance)


class _JoinedTrees:
    """The nodes of several trees, numbered throughout, on the device of the matrix that they split."""

    def __init__(self, trees: tuple[Tree, ...], X: Array) -> None:
        device = device_of(X)
        sizes = np.array([len(tree.left) for tree in trees])
        roots = np.cumsum(sizes) - sizes
        own_root = np.repeat(roots, sizes)
        nodes = Tree(*map(np.concatenate, zip(*trees, strict=True)))
        self.roots = device.put(roots)
        self.column = device.put(nodes.column.astype(np.int64))
        self._xp, self._X = device.xp, X
        self._is_split = device.put(nodes.left >= 0)
        self._children = device.put(np.stack([nodes.right + own_root, nodes.left + own_root], axis=1).ravel())
        self._threshold = device.put(nodes.threshold)
        self._missing_left = device.put(nodes.missing_left)
        self._prediction = device.put(nodes.prediction)

    def _step(self, nodes: Array, rows: Array) -> Array:
        values = self._X[rows, self.column[nodes]]
        goes_left = self._xp.where(self._xp.isnan(values), self._missing_left[nodes], values <= self._threshold[nodes])
        return self._children[2 * nodes + goes_left]

    def walk(self, roots: Array, rows: Array) -> tuple[Array, Array, Array]:
        """Each walker's leaf; then a walker and a node for each time that a walker first meets a column."""
        xp, reached = self._xp, roots
        going = xp.arange(len(rows))
        columns_met = xp.empty((0, len(rows)), np.int64)
        walkers, nodes = [], []
        while len(going):
            at = reached[going]
            is_first = (columns_met != self.column[at]).all(axis=0)
            walkers.append(going[is_first])
            nodes.append(at[is_first])
            reached[going] = self._step(at, rows[going])
            goes_on = self._is_split[reached[going]]
            going = going[goes_on]
            columns_met = xp.concatenate([columns_met, self.column[at][None, :]])[:, goes_on]
        return reached, xp.concatenate(walkers), xp.concatenate(nodes)

    def walk_shuffled(self, starts: Array, rows: Array, donors: Array) -> Array:
        """The leaves reached when the column of each starting node is read from a donor's row. Overwrites `starts`."""
        shuffled, reached = self.column[starts], starts
        going = self._xp.arange(len(rows))
        while len(going):
            at = reached[going]
            read_from = self._xp.where(self.column[at] == shuffled[going], donors[going], rows[going])
            reached[going] = self._step(at, read_from)
            going = going[self._is_split[reached[going]]]
        return reached

    def loss(self, leaves: Array, truth: Array) -> Array:
        """Squared error; for classes, half that of the shares, which is 0 or 1 at a pure leaf."""
        prediction = self._prediction
        if prediction.shape[1] == 1:
            return (prediction[leaves, 0] - truth) ** 2
        squares = (prediction * prediction).sum(axis=1)
        return (squares[leaves] + 1) / 2 - prediction[leaves, truth]


def _batch_moments(
    data: RoundData, y: np.ndarray, batch: list[tuple[Tree, np.ndarray]], rng: np.random.Generator
) -> Array:
    """The `loss_moments` of some trees, each with its unseen rows in random order."""
    device, width = device_of(data.X), data.X.shape[1]
    trees, unseen = zip(*batch, strict=True)
    joined = _JoinedTrees(trees, data.X)

    # An entry per walker. A tree's walkers are adjacent, and their weights sum to 1.
    counts = np.array([len(rows) for rows in unseen])
    rows = np.concatenate(unseen)
    tree_of = np.repeat(np.arange(len(trees)), counts)
    weights = np.ones(len(rows)) if data.target.weights is None else data.target.weights[rows]
    weights = weights / np.bincount(tree_of, weights)[tree_of]
    first_walkers = np.cumsum(counts) - counts
    truth = device.put(y[rows])
    rows, tree_of, weights, counts, first_walkers = map(device.put, (rows, tree_of, weights, counts, first_walkers))
    leaves, walkers, nodes = joined.walk(joined.roots[tree_of], rows)

    # An entry per meeting. A tree's unseen rows are in random order, so rotating them is a shuffle.
    columns, owners = joined.column[nodes], tree_of[walkers]
    first, count = first_walkers[owners], counts[owners]
    turns = 1 + device.put(rng.integers(2**30, size=width))[columns] % (count - 1)
    donors = rows[first + (walkers - first + turns) % count]
    new_leaves = joined.walk_shuffled(nodes, rows[walkers], donors)
    rise = joined.loss(new_leaves, truth[walkers]) - joined.loss(leaves[walkers], truth[walkers])
    losses = device.xp.rint(rise * weights[walkers] * LOSS_UNIT).astype(np.int64)
    return loss_moments(columns, owners, losses, width)
