"""Finds two columns that tell nothing alone, by trying every pair against a model's residuals.

Each column is cut in the middle, and a pair is the exclusive or of its two bitsets. Each residual becomes its
sign, and a row takes part with a chance in proportion to its residual's size, so that the signs balance wherever
the model is right. A pair then costs two popcounts for 64 rows.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gpuboruta.data.outputs import count_ones, pack_planes
from gpuboruta.forests.booster.boosting import Booster, Model
from gpuboruta.forests.booster.constants import PARTNER_BITS
from gpuboruta.forests.booster.kernels import launch
from gpuboruta.runtime.device import to_host
from gpuboruta.runtime.pool import spans

MAX_WORDS = 1 << 31
"""The budget of a search. A pair costs its words of rows, and about 16 more."""
_JOB_WORDS = 1 << 26


class Pair(NamedTuple):
    first: int
    second: int
    chi_square: float
    n_tried: int


def find_best_pair(booster: Booster, model: Model, ranking: np.ndarray, rng: np.random.Generator) -> Pair:
    """The pair that best explains some output's residuals, among as many of these columns as the budget allows."""
    table, device = booster.table, booster.table.device
    launch.find_gradients(model.scores, booster.tables, slice(0, table.n_train), booster.gradients)
    residuals = to_host(booster.gradients)[:, : table.n_train] >> 32
    words_each = table.n_rows // 64 + 16
    columns = ranking[: max(2, math.isqrt(2 * MAX_WORDS // (words_each * len(residuals))))]
    halves = device.put(np.column_stack([columns, table.middle_cuts()[columns]]).astype(np.int32))
    jobs = spans(len(columns), len(columns) if device.is_gpu else _JOB_WORDS // (words_each * len(columns)))

    bids = device.xp.zeros(len(columns), np.int64)
    for residual in residuals:
        signs = np.zeros(table.n_rows, np.int8)
        signs[table.rows[: table.n_train]] = _draw_signs(residual.astype(np.float32), rng)
        planes = pack_planes(np.stack([signs > 0, signs < 0]))
        shared = table.packed.cuts, halves, device.put(planes), tuple(count_ones(planes).tolist())
        table.threads.starmap(launch.bid_for_partners, [(*shared, span.start, bids[span]) for span in jobs])

    bids = to_host(bids)
    first = int(bids.argmax())
    sixteenths, second = divmod(int(bids[first]), 1 << PARTNER_BITS)
    return Pair(int(columns[first]), int(columns[second]), sixteenths / 16, len(residuals) * math.comb(len(columns), 2))


def _draw_signs(residuals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each residual's sign, or zero. Those of at least the typical large size are always kept."""
    sizes = np.abs(residuals)
    squares = sizes * sizes
    large = (squares * sizes).sum() / max(squares.sum(), 1)
    return np.sign(residuals) * (large * rng.random(len(sizes), np.float32) < sizes)
