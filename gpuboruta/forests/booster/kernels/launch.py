"""Runs the booster's kernels on the device where their arrays live. Both devices give the same numbers.

The arrays:

- `bins[group, row]` is a uint64 with the bins of 16 columns, four bits each.
- `scores[output, row]` are int32. Each output of the target has trees of its own.
- `gradients[output, row]` is an int64 with the negative gradient in its upper half and the hessian in its
  lower, so that one addition sums both.
- `splits[output, node]` is a column and a mask with a bit for each bin that goes to the second child. Nodes
  are in heap order: the root is 1, and node k has children 2k and 2k + 1. An empty mask is no split.
- `nodes[output, row]` is the node that a row has reached, as uint8. The nodes of one level are its slots.
- `sums[output, column, slot, bin]` is the sum of negative gradients, then of hessians, as int64.
- `rules[output]` has the float64 fields that `constants.py` lists.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuboruta.forests.booster import constants
from gpuboruta.forests.booster.constants import N_BINS, PER_WORD, STRETCH
from gpuboruta.runtime.cuda_program import CudaProgram
from gpuboruta.runtime.device import Array, device_of

_SOURCES = "fast/kernels/words.cu", "booster/kernels/passes.cu", "booster/kernels/histograms.cu"
PROGRAM = CudaProgram("gpuboruta.forests", _SOURCES, constants)
THREADS = 256
"""Per block. Any number gives the same result."""


class LossTables(NamedTuple):
    """A loss as int32 arrays."""

    baselines: Array
    """(n_outputs, n_rows): what is added to the scores."""
    targets: Array
    """(n_outputs, n_rows)."""
    curves: Array
    """(n_outputs, CURVE_STEPS, 3)."""
    weights: Array
    """(n_rows,). A negative one turns its row's gradient round."""


@functools.cache
def _cpu_kernel(name: str) -> Callable[..., None]:
    """A run on a card never waits for Numba."""
    return getattr(importlib.import_module(f"{__package__}.cpu"), name)


def _run(name: str, arguments: tuple[Array, ...], n_threads: int, *sizes: int) -> None:
    """Call a Numba kernel, or its CUDA twin, which is also told the sizes of the arrays."""
    if isinstance(arguments[0], np.ndarray):
        _cpu_kernel(name)(*arguments)
    else:
        PROGRAM.launch(name, -(-n_threads // THREADS), THREADS, *arguments, *sizes)


def read_bins(cuts: Array, kinds: Array, places: Array, bins: Array) -> None:
    """Turn the packed table's bitsets into bins, and move each row to its place."""
    _run("read_bins", (cuts, kinds, places, bins), bins.size, len(cuts), cuts.shape[2], len(places))


def copy_column(source: Array, column: int, bins: Array, place: int) -> None:
    """Copy a column from one array of bins to a place in another."""
    arguments = source[column // PER_WORD], column % PER_WORD, bins[place // PER_WORD], place % PER_WORD
    _run("copy_column", arguments, bins.shape[1], bins.shape[1])


def find_nodes(bins: Array, splits: Array, level: int, depth: int, rows: slice, nodes: Array) -> None:
    """Send rows on from their nodes at `level` to those at `depth`. From level 0 they start at the root."""
    n_threads = len(nodes) * (rows.stop - rows.start)
    _run("find_nodes", (bins, splits, level, depth, rows.start, rows.stop, nodes), n_threads, *nodes.shape)


def add_leaves(before: Array, kept: int, nodes: Array, leaves: Array, scores: Array) -> None:
    """Set each score to `kept` / 256 of what it was before, plus the value of its leaf."""
    _run("add_leaves", (before, kept, nodes, leaves, scores), scores.size, *scores.shape)


def find_gradients(scores: Array, loss: LossTables, rows: slice, gradients: Array) -> None:
    n_threads = len(scores) * (rows.stop - rows.start)
    _run("find_gradients", (scores, *loss, rows.start, rows.stop, gradients), n_threads, *scores.shape)


def sum_losses(scores: Array, loss: LossTables, n_train: int) -> Array:
    """For each output, four sums: the loss less a constant, its held-out part, squared gradients and hessians."""
    totals = device_of(scores).xp.zeros((len(scores), 4), np.int64)
    n_blocks = len(scores) * -(-scores.shape[1] // STRETCH)
    _run("sum_losses", (scores, *loss, n_train, totals), n_blocks * THREADS, *scores.shape)
    return totals


def sum_bins(bins: Array, n_columns: int, gradients: Array, nodes: Array, n_slots: int, rows: slice) -> Array:
    """The `sums` of these rows, for the first columns."""
    sums = device_of(bins).xp.zeros((len(nodes), n_columns, n_slots, N_BINS, 2), np.int64)
    n_rows, n_tables = rows.stop - rows.start, len(nodes) * -(-n_columns // PER_WORD)
    stretch = STRETCH if n_tables * n_rows > 128 * STRETCH else STRETCH // 4  # Enough blocks to fill a card.
    n_blocks = n_tables * -(-n_rows // stretch)
    arguments = bins, gradients, nodes, rows.start, rows.stop, sums
    _run("sum_bins", arguments, n_blocks * THREADS, *sums.shape[:3], bins.shape[1], stretch)
    return sums


def find_splits(
    sums: Array, kinds: Array, rules: Array, chance: Array, n_nodes: int, shape_cost: float = 0.0
) -> tuple[Array, Array]:
    """Each column's best split of the last `n_nodes` nodes, which may include those above the slots.

    Returns the gains and the masks, of shape (n_outputs, n_columns, n_nodes). A gain is the split's chi-square
    less `chance[kind, number of filled bins]`, or zero. Missing values go to the better side, and a category's
    bins are first sorted by their mean gradient. The first of equal splits wins.

    With a `shape_cost`, a gain is at least the chi-square of all bins apart, less that much per degree of freedom.
    """
    xp, shape = device_of(sums).xp, (*sums.shape[:2], n_nodes)
    gains, masks = xp.empty(shape, np.float64), xp.empty(shape, np.int32)
    _run("find_splits", (sums, kinds, rules, chance, shape_cost, gains, masks), gains.size, *sums.shape[:3], n_nodes)
    return gains, masks


def choose_splits(
    sums: Array, gains: Array, masks: Array, rules: Array, forced: tuple[int, int], splits: Array, leaves: Array
) -> None:
    """Split each slot by its best column, or by `forced` if that has a mask, and set its children's values."""
    n_threads = len(gains) * gains.shape[2]
    _run("choose_splits", (sums, gains, masks, rules, *forced, splits, leaves), n_threads, *gains.shape)


def add_best_prunings(gains: Array, cost: float, totals: Array) -> None:
    """Add to each column's total the most it gains from nodes of which none lies below another.

    Each output adds only what it gains beyond `cost`. `gains` covers a whole tree, and is overwritten.
    """
    _run("add_best_prunings", (gains, cost, totals), len(totals), *gains.shape)


def bins_as_nodes(bins: Array, column: int, nodes: Array) -> None:
    """Give each of the first rows the slot, among 16, that is its bin in this column."""
    _run("bins_as_nodes", (bins[column // PER_WORD], column % PER_WORD, nodes), nodes.size, nodes.size)


def measure_association(sums: Array, association: Array) -> None:
    """Pearson's chi-square per row between each column's bins and the slots, less what chance gives.

    The hessians in `sums` must count rows.
    """
    _run("measure_association", (sums, association), len(association), len(association))
