"""Grows trees and sums up what they say of each column. A pure function of a packed table, so it runs anywhere."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.forests.base import EVIDENCE, GINI, loss_moments, sum_by
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.layout import COLUMN, GAIN_UNIT, N_FIELDS, POSITIVES, SIZE, Batch, SplitRules
from gpuboruta.forests.fast.packed import PackedTable, TargetView
from gpuboruta.runtime.device import Array, device_of
from gpuboruta.runtime.sorting import argsort
from gpuboruta.stats.shadows import Columns


class TreeParams(NamedTuple):
    """What every tree of a round has in common."""

    importance: str
    n_trees: int
    n_candidates: tuple[int, ...]
    """Columns tried by a node at each level."""
    min_node: int
    block: int
    """Words of rows per tree."""
    interactions_only: bool = False
    floor: int = 0
    """Every column's best score starts here, which spares the trees from weighing splits that chance often gives."""


class Grove(NamedTuple):
    """A span of the trees of some rounds."""

    batch: Batch
    trees: Array
    """int32 (n_rounds, n_trees, n_nodes, N_FIELDS)."""
    best_splits: Array
    """int64 (n_rounds, width): the best score that each column offered."""


def measure_trees(
    packed: PackedTable, columns: Columns, seeds: np.ndarray, span: slice, params: TreeParams, view: TargetView
) -> Array:
    """Grow a span of each round's trees.

    Returns
    -------
    int64 array of shape (n_moments, n_rounds, width)
        The best chi-square, the summed gain, or the summed permutation loss and its square.
    """
    grove = grow_grove(packed, columns, seeds, span, params, view, keeps_trees=params.importance != EVIDENCE)
    if params.importance == EVIDENCE:
        return grove.best_splits[None]
    moments = _sum_gains(grove) if params.importance == GINI else _sum_losses(grove, node_losses(packed, grove, view))
    return moments.reshape(-1, *columns.sources.shape)


def grow_grove(
    packed: PackedTable,
    columns: Columns,
    seeds: np.ndarray,
    span: slice,
    params: TreeParams,
    view: TargetView,
    keeps_trees: bool = True,
) -> Grove:
    """`columns` has a row for each round."""
    put, xp = packed.device.put, packed.device.xp
    batch = Batch(
        words=packed.cuts.reshape(-1),
        stored=packed.cuts.shape[2],
        sources=put(columns.sources),
        shifts=put(columns.shifts),
        seeds=put(seeds),
        questions=packed.questions(view.target_seed),
        rows=packed.rows(None if view.held_half is None else 1 - view.held_half),
        first_tree=span.start,
        block=min(params.block, bits.count_words(packed.n_rows)),
    )
    exploring = params.importance == EVIDENCE
    cut_draws = put(bits.NEAR_MEDIAN if exploring else bits.BY_RANK)
    n_candidates = put(np.array(params.n_candidates, np.int32))
    rules = SplitRules(cut_draws, packed.unordered, n_candidates, params.min_node, exploring, params.interactions_only)
    n_nodes = 2 << len(params.n_candidates)
    trees = xp.empty((len(seeds), span.stop - span.start, n_nodes, N_FIELDS), np.int32)
    best_splits = xp.full(columns.sources.shape, params.floor, np.int64)
    packed.kernels.grow_trees(batch, rules, trees, best_splits, keeps_trees)
    return Grove(batch, trees, best_splits)


def node_losses(packed: PackedTable, grove: Grove, view: TargetView) -> Array:
    """What shuffling each node's column costs, as `kernels/losses.py` defines it."""
    losses = packed.device.xp.zeros(grove.trees.shape[:3], np.int64)
    held, max_shift = packed.rows(view.held_half), bits.max_shift(packed.n_rows)
    packed.kernels.shuffle_losses(grove.batch, held, max_shift, grove.trees, losses)
    return losses


class _Splits(NamedTuple):
    """An entry for each split node of a grove. Nodes, trees and columns are numbered through all its rounds."""

    node: Array
    place_in_tree: Array
    tree: Array
    column: Array


def _list_splits(grove: Grove) -> _Splits:
    _, n_trees, n_nodes, _ = grove.trees.shape
    columns = grove.trees.reshape(-1, N_FIELDS)[:, COLUMN]
    node = device_of(columns).xp.flatnonzero(columns >= 0)
    tree = node // n_nodes
    first_of_round = tree // n_trees * grove.best_splits.shape[1]
    return _Splits(node, node % n_nodes, tree, first_of_round + columns[node])


def _sum_gains(grove: Grove) -> Array:
    xp, splits, nodes = device_of(grove.trees).xp, _list_splits(grove), grove.trees.reshape(-1, N_FIELDS)
    parent = nodes[splits.node].astype(np.float64)
    left = nodes[splits.node + splits.place_in_tree].astype(np.float64)
    size, n_left = parent[:, SIZE], left[:, SIZE]
    excess = left[:, POSITIVES] * size - n_left * parent[:, POSITIVES]
    gains = xp.rint(2 * GAIN_UNIT * excess * excess / (n_left * (size - n_left) * size)).astype(np.int64)
    order = argsort(splits.column)
    used, sums = sum_by(splits.column[order], gains[order])
    totals = xp.zeros(grove.best_splits.size, np.int64)
    totals[used] = sums
    return totals


def _sum_losses(grove: Grove, losses: Array) -> Array:
    xp, splits, losses = device_of(losses).xp, _list_splits(grove), losses.ravel()
    n_unseen = losses[splits.node - splits.place_in_tree]
    per_row = xp.rint(losses[splits.node] / xp.maximum(n_unseen, 1)).astype(np.int64)
    return loss_moments(splits.column, splits.tree, per_row, grove.best_splits.size)
