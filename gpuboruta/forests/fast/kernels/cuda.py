"""Launches the CUDA kernels. The sizes chosen here affect only speed."""

from __future__ import annotations

import numpy as np

from gpuboruta.forests.fast import layout
from gpuboruta.forests.fast.layout import N_CUTS, SHARED_KEYS, Batch, Halves, SplitRules, Tally
from gpuboruta.runtime.cuda_program import MAX_BLOCKS, CudaProgram
from gpuboruta.runtime.device import Array, device_of

PROGRAM = CudaProgram(
    __package__, ("words.cu", "binning.cu", "marginal.cu", "trees.cu", "losses.cu", "pairs.cu"), layout
)
THREADS = 128
"""Per block, at most `layout.MAX_THREADS`."""
WORDS_PER_LANE = 8
MAX_LANES = 32
"""Neighbouring threads that share one bitset."""
STRETCH = 2048
"""Words that the lanes of `sum_above` count before they add to the sums."""
SCRATCH_BYTES = 1 << 29
"""Fewer blocks run at once rather than take more than this."""


def sample_quantiles(block: Array, rows: Array, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    device, n_columns = device_of(block), block.shape[1]
    n_blocks = _blocks_with_scratch(n_columns, 8 * len(rows))
    scratch = device.xp.empty(n_blocks * len(rows) if len(rows) > SHARED_KEYS else 1, np.int64)
    quantiles, missing = device.xp.empty((n_columns, len(shares)), block.dtype), device.xp.empty(n_columns, bool)
    inputs = *_floats(block), rows, len(rows), device.put(shares), len(shares)
    n_threads = THREADS * (1 if len(rows) <= SHARED_KEYS else 4)
    PROGRAM.launch("sample_quantiles", n_blocks, n_threads, *inputs, scratch, quantiles, missing)
    return quantiles.get(), missing.get()


def write_cuts(block: Array, rows: Array, edges: Array, unordered: Array, missing: Array, cuts: Array) -> None:
    n_columns, _, n_stored = cuts.shape
    _launch_items("write_cuts", n_columns * n_stored, *_floats(block), rows, edges, unordered, missing, cuts, n_stored)


def sum_above(cuts: Array, sources: Array, shifts: Array, planes: Array, places: Array, sums: Array) -> None:
    n_words = planes.shape[1]
    lanes = _count_lanes(n_words // 2)
    n_items = len(sources) * N_CUTS * lanes * -(-n_words // STRETCH)
    columns = cuts, cuts.shape[2], sources, shifts, len(sources)
    _launch_items("sum_above", n_items, *columns, planes, *planes.shape, places, STRETCH, lanes, sums)


def marginal_tests(tally: Tally, evidence: Array) -> None:
    n_columns = len(tally.sources)
    counts = tally.sums, len(tally.sums), tally.sources, n_columns
    profile = tally.sizes, tally.sizes.shape[1], tally.unordered, tally.missing
    outputs = tally.moments, tally.exact_trend, tally.exclusive
    _launch_items("marginal_tests", n_columns, *counts, *profile, *outputs, evidence)


def grow_trees(batch: Batch, rules: SplitRules, trees: Array, best: Array, keeps_trees: bool) -> None:
    """All trees grow at once, so each needs its place whether it is kept or not."""
    trees[:] = -1
    depth = len(rules.n_candidates)
    n_blocks = _blocks_with_scratch(trees.shape[0] * trees.shape[1], 16 * depth * batch.block)
    scratch = device_of(trees).xp.empty((n_blocks, depth, 2, batch.block), np.uint64)
    scoring = rules.exploring, rules.interactions_only
    splitting = rules.cut_draws, rules.unordered, rules.n_candidates, depth, rules.min_node, *scoring
    lanes = _count_lanes(batch.block)
    PROGRAM.launch("grow_trees", n_blocks, THREADS, *_batch_arguments(batch, trees), *splitting, lanes, scratch, best)


def shuffle_losses(batch: Batch, held: Array, max_shift: int, trees: Array, losses: Array) -> None:
    lanes = _count_lanes(WORDS_PER_LANE * batch.block)
    arguments = *_batch_arguments(batch, trees), held, max_shift, lanes, losses
    _launch_items("shuffle_losses", losses.size * lanes, *arguments)


def score_pairs(halves: Halves, first: int, stop: int, floor: float, best: Array) -> None:
    n_items = (stop - first + 63) * (len(best) - first + 63) // 16
    bitsets = halves.words, halves.starts, halves.rows, halves.answers, len(halves.rows)
    margins = halves.sizes, halves.positives, halves.variances, len(best), halves.n_rows, halves.n_positive
    _launch_items("score_pairs", n_items, *bitsets, *margins, halves.lean, first, stop, np.float32(floor), best)


def _launch_items(name: str, n_items: int, *arguments: Array | int) -> None:
    """A thread for each item."""
    PROGRAM.launch(name, -(-n_items // THREADS), THREADS, *arguments)


def _count_lanes(n_words: int) -> int:
    """A power of two, so that the lanes of one bitset lie in one warp."""
    wanted = max(1, n_words // WORDS_PER_LANE)
    return min(MAX_LANES, 1 << (wanted.bit_length() - 1))


def _blocks_with_scratch(wanted: int, bytes_each: int) -> int:
    return min(wanted, MAX_BLOCKS, max(1, SCRATCH_BYTES // bytes_each))


def _floats(block: Array) -> tuple[Array | int, ...]:
    """A block in any layout: its data, whether it is float64, its steps by row and by column, and its columns."""
    row_step, column_step = (np.int64(stride // block.dtype.itemsize) for stride in block.strides)
    return block, block.dtype == np.float64, row_step, column_step, block.shape[1]


def _batch_arguments(batch: Batch, trees: Array) -> tuple[Array | int, ...]:
    """For BATCH_PARAMETERS in `trees.cu`."""
    columns = batch.words, batch.stored, batch.sources, batch.shifts, *batch.sources.shape
    rows = batch.questions, *batch.questions.shape, batch.rows
    return *columns, batch.seeds, *rows, batch.first_tree, batch.block, trees, *trees.shape[1:3]
