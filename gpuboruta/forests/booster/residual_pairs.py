"""Finds two columns that tell nothing alone, by testing all pairs against a model's residuals.

The test takes a yes/no answer a row. Each residual becomes its sign, and its row takes part with a chance in
proportion to its size, so that the signs balance wherever the model is right.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from gpuboruta.data.outputs import pack_planes
from gpuboruta.forests.booster.binned import BinnedTable
from gpuboruta.forests.booster.constants import N_BINS, N_CUTS, UNORDERED
from gpuboruta.forests.booster.gradient_boosting import Booster, Model
from gpuboruta.forests.fast.all_pairs import cut_in_halves, read_pairs, score_span
from gpuboruta.runtime.device import to_host
from gpuboruta.runtime.pool import spans

MAX_WORDS = 1 << 31
"""The budget of a search. A pair costs its words of rows, and about 16 more."""
_JOB_COLUMNS = 128


class Pair(NamedTuple):
    first: int
    second: int
    first_mask: int
    """The bins in one half of the first column."""
    chi_square: float
    """Zero if no pair stood out."""
    n_tried: int


def find_best_pair(booster: Booster, model: Model, ranking: np.ndarray, rng: np.random.Generator) -> Pair:
    """The pair that best explains some output's residuals, among as many of these columns as the budget allows."""
    table = booster.table
    residuals = booster.residuals(model)[:, : table.n_train]
    words_each = (table.n_rows // 64 + 16) * len(residuals)
    columns = ranking[: max(2, math.isqrt(2 * MAX_WORDS // words_each))]
    pairs = [_search(table, columns, _draw_signs(residual.astype(np.float32), rng)) for residual in residuals]
    best = max(pairs, key=lambda pair: pair.chi_square)
    return best._replace(n_tried=best.n_tried * len(pairs))


def _search(table: BinnedTable, columns: np.ndarray, training_signs: np.ndarray) -> Pair:
    signs = np.zeros(table.n_rows, np.int8)
    signs[table.rows[: table.n_train]] = training_signs
    rows, answers = pack_planes(np.stack([signs != 0, signs > 0]))
    halves = cut_in_halves(table.packed, rows, answers, columns)
    jobs = spans(len(columns), len(columns) if table.device.is_gpu else _JOB_COLUMNS)
    by_job = table.threads.starmap(score_span, [(table.packed, halves, span) for span in jobs])
    chi_squares, partners = read_pairs(functools.reduce(np.maximum, map(to_host, by_job)))

    place = int(chi_squares.argmax())
    first, second = int(columns[place]), int(columns[partners[place]])
    cut = int(to_host(halves.starts)[place]) // table.packed.cuts.shape[2] % N_CUTS
    is_category = table.kinds[first] == UNORDERED
    above = [((cut + 1) & b).bit_count() % 2 if is_category else b > cut for b in range(N_BINS)]
    mask = sum(is_above << b for b, is_above in enumerate(above))
    return Pair(first, second, mask, float(chi_squares[place]), math.comb(len(columns), 2))


def _draw_signs(residuals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each residual's sign, or zero. Those of at least the typical large size are always kept."""
    sizes = np.abs(residuals)
    squares = sizes * sizes
    large = (squares * sizes).sum() / max(squares.sum(), 1)
    return np.sign(residuals) * (large * rng.random(len(sizes), np.float32) < sizes)
