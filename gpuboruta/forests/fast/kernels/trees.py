"""Growing trees on bitsets.

A tree's nodes are in heap order: the root is 1, and node k has children 2k (rows at or below the cut) and
2k + 1. Two siblings are split together, on the same candidates; the root's sibling, node 0, is empty.

Random numbers are hashes of the round's seed, the tree and the node, so no order of work matters.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from gpuboruta.forests.fast.kernels.words import (
    below,
    count_under,
    empty_masks,
    popcount,
    prefetch,
    read_word,
    splitmix,
)
from gpuboruta.forests.fast.layout import COLUMN, CUT, GAIN_UNIT, N_CUTS, N_FIELDS, POSITIVES, SIZE, Batch, SplitRules
from gpuboruta.runtime.jit import inlined, kernel

_CACHED_WORDS = 1 << 15
"""With more words than this under one cut of each column, a candidate is a trip to main memory."""


class Place(NamedTuple):
    """What one tree reads."""

    round: int
    key: int
    """The source of its random numbers."""
    question: int
    first: int
    """The first word of its block of rows."""


class _Workspace(NamedTuple):
    masks: np.ndarray
    """(4 * depth, at least block): for both nodes at each level of the current path, the node's rows and then those of
    them whose answer is yes."""
    columns: np.ndarray
    cuts: np.ndarray
    starts: np.ndarray
    """Of each candidate: its column, its cut, and the bit where its block of rows starts."""
    above: np.ndarray
    hits: np.ndarray
    scores: np.ndarray
    """(2, n_candidates): in each node, the rows above the cut, the positive ones among them, and the score."""


def grow_trees(batch: Batch, rules: SplitRules, trees: np.ndarray, best: np.ndarray, keeps_trees: bool) -> None:
    """Grow `trees[round, tree]`, with -1 for what they lack, and raise `best[round, column]`.

    `best` is the highest score that the column reached as a candidate, for a pair of nodes. Without `keeps_trees`,
    all grow in the place of the first, which stays in cache.
    """
    depth, most = len(rules.n_candidates), rules.n_candidates.max()
    masks = empty_masks(4 * depth, batch.block)
    candidates, counts = np.empty((3, most), np.int64), np.empty((2, 2, most), np.int32)
    work = _Workspace(masks, *candidates, *counts, np.empty((2, most)))  # type: ignore[call-arg]
    _grow_batch(batch, rules, work, trees, best, keeps_trees)


@kernel
def _grow_batch(
    batch: Batch, rules: SplitRules, work: _Workspace, trees: np.ndarray, best: np.ndarray, keeps_trees: bool
) -> None:
    """The trees of one block of rows grow one after another, while its words are in cache."""
    for first in range(0, batch.questions.shape[1], batch.block):
        for r in range(trees.shape[0]):
            for t in range(trees.shape[1]):
                place = find_place(batch, r, t)
                if first - batch.block < place.first <= first:
                    _grow_tree(batch, place, rules, work, trees[r * keeps_trees, t * keeps_trees], best[r])


@inlined
def _grow_tree(
    batch: Batch, place: Place, rules: SplitRules, work: _Workspace, tree: np.ndarray, best: np.ndarray
) -> None:
    for node in range(len(tree)):
        for field in range(N_FIELDS):
            tree[node, field] = -1
    _fill_root(batch, place, rules.exploring, work, tree)
    parent, level = 0, 0
    while True:
        if _can_split(tree, 2 * parent, rules.min_node) or _can_split(tree, 2 * parent + 1, rules.min_node):
            if parent:
                _fill_children(batch, place, tree, parent, level, work.masks)
            # Drawing, counting and scoring are loops of their own, so the processor overlaps candidates.
            count, pair_key = rules.n_candidates[level], splitmix(place.key, parent)
            _draw_candidates(batch, place, rules, pair_key, count, work)
            _count_candidates(batch, place, level, count, work)
            for side in range(2):
                greedy = not rules.exploring or pair_key & uint64(1 << side) == 0
                _split_node(tree, 2 * parent + side, rules, greedy, count, work)
            for c in range(count):
                column = uint64(work.columns[c])
                credit = np.int64(work.scores[0, c] + work.scores[1, c])
                if rules.interactions_only and credit > best[column]:
                    credit = min(credit, _interaction_score(tree, parent, work, c))
                best[column] = max(best[column], credit)
        parent, level = _next_parent(tree, parent, level, len(rules.n_candidates))
        if parent == 0:
            return


@inlined
def find_place(batch: Batch, r: int, t: int) -> Place:
    key = splitmix(batch.seeds[r], batch.first_tree + t)
    n_questions, n_words = batch.questions.shape
    n_blocks = (n_words + batch.block - 1) // batch.block
    first = min(below(splitmix(key, -4), n_blocks) * batch.block, n_words - batch.block)
    return Place(r, key, below(splitmix(key, -3), n_questions), first)


@inlined
def find_start(batch: Batch, place: Place, column: int, cut: int) -> int:
    """The bit of `batch.words` at which this tree's rows of a cut start."""
    source, shift = batch.sources[place.round, uint64(column)], batch.shifts[place.round, uint64(column)]
    return ((source * N_CUTS + cut) * batch.stored + place.first) * 64 + shift


@inlined
def in_bag(place: Place, w: int) -> np.uint64:
    """Five rows in eight, about the share of distinct rows in a bootstrap sample."""
    bag, counter = splitmix(place.key, -2), 3 * (place.first + w)
    return splitmix(bag, counter) | (splitmix(bag, counter + 1) & splitmix(bag, counter + 2))


@inlined
def _fill_root(batch: Batch, place: Place, exploring: bool, work: _Workspace, tree: np.ndarray) -> None:
    n_rows = n_positive = 0
    for w in range(batch.block):
        word = batch.rows[place.first + w] & (~uint64(0) if exploring else in_bag(place, w))
        positive = word & batch.questions[place.question, place.first + w]
        work.masks[0, w], work.masks[1, w], work.masks[2, w], work.masks[3, w] = 0, 0, word, positive
        n_rows += popcount(word)
        n_positive += popcount(positive)
    tree[1, SIZE], tree[1, POSITIVES] = n_rows, n_positive


@inlined
def _fill_children(batch: Batch, place: Place, tree: np.ndarray, parent: int, level: int, masks: np.ndarray) -> None:
    start = find_start(batch, place, tree[parent, COLUMN], tree[parent, CUT])
    for kind in range(2):  # All rows, then the positive ones.
        inside = masks[uint64(4 * (level - 1) + 2 * (parent & 1) + kind)]
        left, right = masks[uint64(4 * level + kind)], masks[uint64(4 * level + 2 + kind)]
        for w in range(batch.block):
            above = read_word(batch.words, start, w)
            left[w], right[w] = inside[w] & ~above, inside[w] & above


@inlined
def _can_split(tree: np.ndarray, node: int, min_node: int) -> bool:
    return (tree[node, SIZE] >= min_node) & (tree[node, POSITIVES] > 0) & (tree[node, POSITIVES] < tree[node, SIZE])


@inlined
def _draw_candidates(batch: Batch, place: Place, rules: SplitRules, key: int, count: int, work: _Workspace) -> None:
    for c in range(count):
        random = splitmix(key, c)
        column = below(random, batch.sources.shape[1])
        unordered = rules.unordered[uint64(batch.sources[place.round, uint64(column)])]
        cut = rules.cut_draws[uint64(unordered), random & uint64(63)]
        work.columns[c], work.cuts[c] = column, cut
        work.starts[c] = find_start(batch, place, column, cut)


@inlined
def _count_candidates(batch: Batch, place: Place, level: int, count: int, work: _Workspace) -> None:
    words, block = batch.words, batch.block
    is_large = batch.sources.shape[1] * block > _CACHED_WORDS
    for c in range(count):
        start = work.starts[c]
        if is_large:
            for w in range(0, min(block + 8, 40), 8):
                prefetch(words, (work.starts[min(c + 6, count - 1)] >> 6) + min(w, block))
        left_above, left_hits, right_above, right_hits = count_under(work.masks, 4 * level, words, start, block)
        work.above[0, c], work.hits[0, c] = left_above, left_hits
        work.above[1, c], work.hits[1, c] = right_above, right_hits


@inlined
def _split_node(tree: np.ndarray, node: int, rules: SplitRules, greedy: bool, count: int, work: _Workspace) -> None:
    """Score every candidate, and split on the first best one; unless `greedy`, on the first that divides the node."""
    above, hits, scores = work.above[node & 1], work.hits[node & 1], work.scores[node & 1]
    size = float(tree[node, SIZE]) if _can_split(tree, node, rules.min_node) else 0.0
    positives = float(tree[node, POSITIVES])
    for c in range(count):
        scores[c] = _split_score(size, positives, float(above[c]), float(hits[c]), rules.exploring)
    top, winner = 0.0, 0
    for c in range(count):
        if scores[c] > top:
            top, winner = scores[c], c
            if not greedy:
                break
    if top:
        tree[node, COLUMN], tree[node, CUT] = work.columns[winner], work.cuts[winner]
        tree[2 * node, SIZE], tree[2 * node, POSITIVES] = size - above[winner], positives - hits[winner]
        tree[2 * node + 1, SIZE], tree[2 * node + 1, POSITIVES] = above[winner], hits[winner]


@inlined
def _split_score(size: float, positives: float, above: float, hits: float, exploring: bool) -> float:
    """Chi-square, damped as in `marginal.py`, or Gini gain, in whole gain units. Zero if a side would be empty."""
    excess = hits * size - above * positives
    sides = above * (size - above)
    spread = positives * (size - positives) / (size - 1.0) if exploring else size * 0.5
    lean = (size - 2.0 * positives) / (3.0 * size) if exploring else 0.0
    damping = excess * lean * (size - 2.0 * above)
    score = np.floor(excess * excess / (sides * spread + (damping if damping > 0.0 else 0.0)) * GAIN_UNIT) + 1.0
    return score if sides > 0.0 else 0.0


@inlined
def _interaction_score(tree: np.ndarray, parent: int, work: _Workspace, c: int) -> np.int64:
    """The chi-square, in gain units, for a candidate's odds ratio being the same in both children of `parent`."""
    if work.scores[0, c] == 0.0 or work.scores[1, c] == 0.0:
        return np.int64(0)
    left_z, left_variance = _signed_effect(tree[2 * parent], work.above[0, c], work.hits[0, c], work.scores[0, c])
    right_z, right_variance = _signed_effect(tree[2 * parent + 1], work.above[1, c], work.hits[1, c], work.scores[1, c])
    contrast = left_z * math.sqrt(right_variance) - right_z * math.sqrt(left_variance)
    return np.int64(contrast * contrast / (left_variance + right_variance))


@inlined
def _signed_effect(node: np.ndarray, n_above: int, hits: int, score: float) -> tuple[float, float]:
    """The root of a split's score, with its sign, and the variance of its hits by chance."""
    size, positives, above = float(node[SIZE]), float(node[POSITIVES]), float(n_above)
    variance = above * (size - above) * (positives * (size - positives)) / (size * size * size)
    return (math.sqrt(score) if hits * size > above * positives else -math.sqrt(score)), variance


@inlined
def _next_parent(tree: np.ndarray, parent: int, level: int, depth: int) -> tuple[int, int]:
    """The next split node, depth first, whose children may be split in turn, and their level. 0 at the end."""
    parent, level = max(2 * parent, 1), level + 1
    while parent and (level == depth or tree[parent, COLUMN] < 0):
        while parent & 1:
            parent, level = parent >> 1, level - 1
        parent += parent > 0
    return parent, level
