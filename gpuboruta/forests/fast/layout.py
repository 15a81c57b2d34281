"""The constants and records that the CPU kernels, the CUDA kernels and their callers share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.data.edges import N_EDGES
from gpuboruta.runtime.device import Array

N_CUTS = N_EDGES
N_BINS = N_CUTS + 1
MAX_DEPTH = 12

COLUMN, CUT, SIZE, POSITIVES = range(4)
"""A node's int32 fields: its split (column -1 for none) and how many rows, and positive rows, it holds."""
N_FIELDS = 4
GAIN_UNIT = 4096
"""The scores of splits are compared and summed as integers in this unit."""

MEAN, SCALE, THIRD = range(3)
"""The rows of `Tally.moments`, as `Outputs` defines them."""
COMBINED, TREND, SLOPE = range(3)
"""The rows that `marginal_tests` gives: evidence from all tests, from the trend alone, and the signed Z-score of
the first output's trend."""
SMOOTH_GAPS = 8
"""From this many gaps between filled bins, a column's bin numbers are close enough to normal for an exact test."""
TREND_SHARE, BEST_CUT_SHARE, ALL_BINS_SHARE = 0.42, 0.06, 0.06
"""Shares of the tests on one column's bins. They total less than the one test that a yes/no column gets,
since more bins give chance more ways to stand out."""
TINY = 1e-9

PAIR_UNIT = 256
PARTNER_BITS = 23
"""A pair's chi-square is kept as a whole number of these units, above enough bits to number any column."""
MIN_CELL = 4
"""Two columns are not tested as a pair if one of their four cells has fewer rows."""

MAX_THREADS = 256
SHARED_KEYS = 2048
"""What a CUDA block has shared memory for: threads that grow a tree, and values to sort."""


class Batch(NamedTuple):
    """What the trees of some rounds read."""

    words: Array
    """uint64: the table's cuts, flattened."""
    stored: int
    """The words of one cut."""
    sources: Array
    shifts: Array
    """int32 (n_rounds, width): each round's columns."""
    seeds: Array
    """int64 (n_rounds,)."""
    questions: Array
    """uint64 (n_questions, n_words). Each tree predicts one."""
    rows: Array
    """uint64 (n_words,): the rows that trees may be grown on."""
    first_tree: int
    """The number, within its round, of the first tree to grow."""
    block: int
    """Words of rows per tree."""


class SplitRules(NamedTuple):
    """How a node chooses its split."""

    cut_draws: Array
    """int32 (2, 64): equally likely cuts for an ordered column, then for a category."""
    unordered: Array
    """bool, for each column of the table."""
    n_candidates: Array
    """int32 (depth,): columns tried at each level, each with one random cut."""
    min_node: int
    exploring: bool
    """Exploring trees see every row, score by chi-square, and let half their nodes split on the first candidate
    whatever its score. The others see a bag of rows and split on the best Gini gain."""
    interactions_only: bool
    """Credit a candidate with how its effect differs between two siblings, in place of its scores' sum. A column
    that merely sharpens a correlated strong one has the same effect in both."""


class Tally(NamedTuple):
    """What the tests of single columns need to know of k columns."""

    sums: Array
    """(n_outputs, N_CUTS, k): each output's sum over the rows above each cut."""
    sources: Array
    """int32 (k,): where each column is in the next three arrays."""
    sizes: Array
    """int32 (N_BINS, n_sources): all rows, then the rows above each cut."""
    unordered: Array
    missing: Array
    """bool (n_sources,): whether it is a category, and whether its last bin is that of missing values."""
    moments: Array
    """float64 (3, n_outputs)."""
    exact_trend: bool
    """Whether to give a smooth column's trend its small-sample p-value, in place of the cautious large-sample one."""
    exclusive: bool
    """Whether the outputs are classes."""


class Halves(NamedTuple):
    """What the test of all pairs reads: each column's upper half, and one yes/no question about the target."""

    words: Array
    """uint64: the table's cuts, flattened."""
    starts: Array
    """int64 (n_columns,): the word at which each column's upper half starts."""
    rows: Array
    answers: Array
    """uint64 (n_words,): all rows, and the positive ones."""
    sizes: Array
    positives: Array
    """int32 (n_columns,): the rows in the upper half, and the positive ones among them."""
    variances: Array
    """float32 (2, n_columns): of the answer, in the lower half and in the upper."""
    n_rows: int
    n_positive: int
    lean: np.float32
    """How far the answers are from even, for damping."""
