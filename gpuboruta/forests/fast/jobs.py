"""The units of work of the fast forest. Each is a pure function of a packed table, so it can run anywhere."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.forests.base import EVIDENCE, GINI, loss_moments, sum_by
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.evidence import Effects, Tally, main_effects
from gpuboruta.forests.fast.layout import COLUMN, GAIN_UNIT, N_CUTS, N_FIELDS, POSITIVES, SIZE
from gpuboruta.forests.fast.packed import Packed
from gpuboruta.runtime.device import Array, Device
from gpuboruta.stats.shadows import Columns


class Shape(NamedTuple):
    """What every tree of a round has in common."""

    importance: str
    n_trees: int
    n_candidates: tuple[int, ...]
    """Columns tried by a node at each level."""
    min_node: int
    block: int
    """Words of rows per tree."""


class View(NamedTuple):
    """Which version of the target a job looks at."""

    target_seed: int | None = None
    held_half: int | None = None
    adjusted_for: tuple[int, ...] = ()


def tally(packed: Packed, columns: Columns, view: View) -> Tally:
    """Count columns against the target and, if the view adjusts for some, against what they leave of it."""
    xp = packed.device.xp
    sources, shifts = map(packed.device.put, columns)
    outputs = packed.outputs(view.target_seed, view.adjusted_for)
    sums = xp.zeros((len(outputs.mean), N_CUTS, len(sources)), np.int64)
    packed.kernels.sum_above(packed.cuts, sources, shifts, outputs.planes, outputs.places, sums)
    sizes, unordered = packed.sizes.take(sources, axis=1), packed.unordered[sources]
    excess = sizes[1:] * -outputs.mean[:, None, None]
    excess += sums
    excess *= outputs.scale[:, None, None]
    if len(categories := xp.flatnonzero(unordered)):
        overall = xp.zeros((len(excess), 1, len(categories)))
        excess[:, :, categories] = bits.to_nested(xp.concatenate([overall, excess[:, :, categories]], 1))[:, 1:]
        sizes[:, categories] = bits.to_nested(sizes[:, categories]).astype(np.int32)
    return Tally(sizes, excess, outputs.third, unordered, packed.missing[sources])


def judge(packed: Packed, columns: Columns, view: View) -> Effects:
    return main_effects(tally(packed, columns, view), packed.target.layout)


def grow(packed: Packed, columns: Columns, seeds: np.ndarray, span: slice, shape: Shape, view: View) -> Array:
    """Grow a span of each round's trees.

    Returns
    -------
    int64 array of shape (n_moments, n_rounds, width)
        The best chi-square, the summed gain, or the summed permutation loss and its square.
    """
    device, xp = packed.device, packed.device.xp
    n_rounds, width = columns.sources.shape
    n_trees, n_nodes = span.stop - span.start, 2 << len(shape.n_candidates)
    block = min(shape.block, bits.count_words(packed.n_rows))
    held = packed.rows(view.held_half)
    rows = held if view.held_half is None else packed.rows(1 - view.held_half)
    shared = packed.cuts, *map(device.put, (*columns, seeds)), packed.questions(view.target_seed), rows
    trees = xp.full((n_rounds, n_trees, n_nodes, N_FIELDS), -1, np.int32)
    best = xp.zeros((1, n_rounds, width), np.int64)
    exploring = int(shape.importance == EVIDENCE)
    cut_draws = device.put(bits.NEAR_MEDIAN if exploring else bits.BY_RANK)
    draws = cut_draws, packed.unordered, xp.asarray(shape.n_candidates, dtype=np.int32)
    packed.kernels.grow(*shared, *draws, span.start, block, shape.min_node, exploring, trees, best[0])
    if shape.importance == EVIDENCE:
        return best

    nodes = trees.reshape(-1, N_FIELDS)
    splits = xp.flatnonzero(nodes[:, COLUMN] >= 0)
    tree, node = splits // n_nodes, splits % n_nodes
    column = tree // n_trees * width + nodes[splits, COLUMN]
    if shape.importance == GINI:
        order = xp.argsort(column)
        used, gains = sum_by(column[order], _gini_gain(nodes[splits], nodes[splits + node], device)[order])
        totals = xp.zeros(n_rounds * width, np.int64)
        totals[used] = gains
        return totals.reshape(1, n_rounds, width)
    losses = xp.zeros((n_rounds, n_trees, n_nodes), np.int64)
    packed.kernels.shuffle_losses(*shared, held, span.start, block, bits.max_shift(packed.n_rows), trees, losses)
    per_row = xp.rint(losses.ravel()[splits] / xp.maximum(losses.ravel()[splits - node], 1)).astype(np.int64)
    return loss_moments(column, tree, per_row, n_rounds * width).reshape(2, n_rounds, width)


def _gini_gain(parent: Array, left: Array, device: Device) -> Array:
    size, positives, n_left, positive_left = (
        node[:, field].astype(np.float64) for node in (parent, left) for field in (SIZE, POSITIVES)
    )
    excess = positive_left * size - n_left * positives
    return device.xp.rint(2 * GAIN_UNIT * excess * excess / (n_left * (size - n_left) * size)).astype(np.int64)
