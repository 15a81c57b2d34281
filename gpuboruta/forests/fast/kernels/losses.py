"""Permutation importance: how much worse a grown tree predicts its unseen rows when a column is shuffled."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import uint64

from gpuboruta.forests.fast.kernels.trees import find_place, find_start, in_bag
from gpuboruta.forests.fast.kernels.words import below, popcount, read_word, splitmix
from gpuboruta.forests.fast.layout import COLUMN, CUT, MAX_DEPTH, POSITIVES, SIZE, Batch
from gpuboruta.runtime.jit import inlined, kernel


class _Walk(NamedTuple):
    members: np.ndarray
    """(MAX_DEPTH + 1, block): the rows at each level of the current path."""
    unseen: np.ndarray
    starts: np.ndarray
    """Of each split node, the bit at which its cut starts."""
    errors: np.ndarray
    shuffled_errors: np.ndarray
    """Of each subtree."""


def shuffle_losses(batch: Batch, held: np.ndarray, max_shift: int, trees: np.ndarray, losses: np.ndarray) -> None:
    """The rise in squared error on the `held` rows outside a tree's bag when a column is shuffled.

    `losses[round, tree, node]` is set at each topmost split on a column, for the rows that reach it, in units
    of 2**-24. Slot 0 gets the number of unseen rows.
    """
    rows, nodes = np.empty((MAX_DEPTH + 2, batch.block), np.uint64), np.empty((3, trees.shape[2]), np.int64)
    _shuffle_batch(batch, held, max_shift, _Walk(rows[1:], rows[0], *nodes), trees, losses)


@kernel
def _shuffle_batch(
    batch: Batch, held: np.ndarray, max_shift: int, walk: _Walk, trees: np.ndarray, losses: np.ndarray
) -> None:
    for r in range(trees.shape[0]):
        for t in range(trees.shape[1]):
            tree, place = trees[r, t], find_place(batch, r, t)
            answers = batch.questions[place.question, place.first :]
            for w in range(batch.block):
                seen = batch.rows[place.first + w] & in_bag(place, w)
                walk.members[0, w] = walk.unseen[w] = held[place.first + w] & ~seen
                losses[r, t, 0] += popcount(walk.unseen[w])
            for node in range(1, len(tree)):
                if tree[node, COLUMN] >= 0:
                    walk.starts[node] = find_start(batch, place, tree[node, COLUMN], tree[node, CUT])
            _route(batch.words, tree, np.int64(1), np.int64(0), answers, walk, walk.errors)
            for top in range(1, len(tree)):
                if _is_topmost(tree, top):
                    column = tree[top, COLUMN]
                    shift = batch.shifts[r, column]
                    new_shift = 1 + (shift + below(splitmix(place.key, -5 - column), max_shift - 1)) % max_shift
                    _find_members(batch.words, top, walk)
                    _route(batch.words, tree, top, new_shift - shift, answers, walk, walk.shuffled_errors)
                    losses[r, t, top] = walk.shuffled_errors[top] - walk.errors[top]


@inlined
def _is_topmost(tree: np.ndarray, node: int) -> bool:
    """Whether this node is split, and no node above it on the same column."""
    column, ancestor = tree[node, COLUMN], node >> 1
    while ancestor and column >= 0 and tree[ancestor, COLUMN] != column:
        ancestor >>= 1
    return column >= 0 and ancestor == 0


@inlined
def _side(node: int) -> np.uint64:
    """Turns the parent's cut, by exclusive or, into the rows on this node's side."""
    return uint64(0) if node & 1 else ~uint64(0)


@inlined
def _find_members(words: np.ndarray, node: int, walk: _Walk) -> None:
    """Set `walk.members[0]` to the unseen rows that reach a node."""
    for w in range(len(walk.unseen)):
        walk.members[0, w] = walk.unseen[w]
    while node > 1:
        start, side = walk.starts[node >> 1], _side(node)
        for w in range(len(walk.unseen)):
            walk.members[0, w] &= read_word(words, start, w) ^ side
        node >>= 1


@inlined
def _route(
    words: np.ndarray, tree: np.ndarray, top: int, jump: int, answers: np.ndarray, walk: _Walk, errors: np.ndarray
) -> None:
    """Send the rows `walk.members[0]` down from `top`, reading its column `jump` bits on. Sets `errors` below it."""
    members, node, level = walk.members, top, 0
    while True:
        if tree[node, COLUMN] >= 0:
            node, level = 2 * node, level + 1
        else:
            n_rows = n_positive = 0
            for w in range(members.shape[1]):
                n_rows += popcount(members[uint64(level), w])
                n_positive += popcount(members[uint64(level), w] & answers[w])
            guess = (np.int64(tree[node, POSITIVES]) << 12) // max(tree[node, SIZE], 1)
            errors[node] = (n_rows - n_positive) * guess**2 + n_positive * (4096 - guess) ** 2
            while level and node & 1:
                node, level = node >> 1, level - 1
                errors[node] = errors[2 * node] + errors[2 * node + 1]
            if level == 0:
                return
            node += 1
        is_shuffled = tree[node >> 1, COLUMN] == tree[top, COLUMN]
        start, side = walk.starts[node >> 1] + jump * is_shuffled, _side(node)
        for w in range(members.shape[1]):
            members[uint64(level), w] = members[uint64(level - 1), w] & (read_word(words, start, w) ^ side)
