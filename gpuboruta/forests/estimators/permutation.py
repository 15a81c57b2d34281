"""Permutation importance of stored trees, as array operations that run on either device."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gpuboruta.forests.base import LOSS_UNIT, loss_moments, permutation_score
from gpuboruta.forests.estimators.dense import Fit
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


def permutation_importance(fit: Fit, y: np.ndarray, trees: Iterable[tuple[Tree, np.ndarray]]) -> Array:
    """Score each column by the rise in each tree's squared error on its unseen rows when it is shuffled.

    `trees` pairs each tree with the numbers of its unseen rows. `y` is in the terms of their predictions.
    """
    device, rng = device_of(fit.X), np.random.default_rng(fit.seed)
    moments, n_trees, n_rows, batch = device.xp.zeros((2, fit.X.shape[1]), np.int64), 0, 0, []
    for tree, rows in trees:
        n_trees, n_rows = n_trees + 1, n_rows + len(rows)
        batch += [(tree, rng.permutation(rows))] if len(rows) > 1 and len(tree.left) > 1 else []
        if batch and n_rows > device.tile // 8:
            moments += _batch_moments(fit, y, batch, rng)
            n_rows, batch = 0, []
    if batch:
        moments += _batch_moments(fit, y, batch, rng)
    return permutation_score(moments, n_trees, fit.settings.importance)


def _batch_moments(fit: Fit, y: np.ndarray, batch: list[tuple[Tree, np.ndarray]], rng: np.random.Generator) -> Array:
    """A walker is a row in a tree. Shuffling a column can change only the walkers that meet it on their path."""
    device = device_of(fit.X)
    xp, put, width = device.xp, device.put, fit.X.shape[1]
    trees, unseen = zip(*batch, strict=True)
    sizes, counts = np.array([len(tree.left) for tree in trees]), np.array([len(rows) for rows in unseen])
    roots, starts = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    nodes = Tree(*map(np.concatenate, zip(*trees, strict=True)))
    is_split, offset = put(nodes.left >= 0), np.repeat(roots, sizes)
    children = put(np.stack([nodes.right + offset, nodes.left + offset], axis=1).ravel())
    column, threshold, missing_left, prediction = map(put, nodes[2:])
    column = column.astype(np.int64)
    host_rows, host_tree = np.concatenate(unseen), np.repeat(np.arange(len(trees)), counts)
    weight = np.ones(len(host_rows)) if fit.target.weights is None else fit.target.weights[host_rows]
    weight = put(weight / np.bincount(host_tree, weight)[host_tree])
    rows, tree, truth = put(host_rows), put(host_tree), put(y[host_rows])
    counts, starts, salt = put(counts), put(starts), put(rng.integers(2**30, size=width))

    def step(node: Array, row: Array) -> Array:
        value = fit.X[row, column[node]]
        return children[2 * node + xp.where(xp.isnan(value), missing_left[node], value <= threshold[node])]

    def loss(leaf: Array, walker: Array) -> Array:
        if prediction.shape[1] == 1:
            return (prediction[leaf, 0] - truth[walker]) ** 2
        return (squares[leaf] + 1) / 2 - prediction[leaf, truth[walker]]  # For a pure leaf, 0 or 1.

    squares = (prediction * prediction).sum(axis=1)
    leaves, walker, met = put(roots)[tree], xp.arange(len(rows)), []
    seen = xp.empty((0, len(rows)), np.int64)
    while len(walker):
        node = leaves[walker]
        first = (seen != column[node]).all(axis=0)
        met.append((walker[first], node[first]))
        leaves[walker] = step(node, rows[walker])
        going = is_split[leaves[walker]]
        walker, seen = walker[going], xp.concatenate([seen, column[node][None, :]])[:, going]

    walker, node = map(xp.concatenate, zip(*met, strict=True))
    shuffled, owner = column[node], tree[walker]
    # A tree's unseen rows are in random order, so rotating them is a shuffle.
    turn = 1 + salt[shuffled] % (counts[owner] - 1)
    donor = rows[starts[owner] + (walker - starts[owner] + turn) % counts[owner]]
    going = xp.arange(len(walker))
    while len(going):
        at = node[going]
        node[going] = step(at, xp.where(column[at] == shuffled[going], donor[going], rows[walker[going]]))
        going = going[is_split[node[going]]]
    rise = (loss(node, walker) - loss(leaves[walker], walker)) * weight[walker]
    return loss_moments(shuffled, owner, xp.rint(rise * LOSS_UNIT).astype(np.int64), width)
