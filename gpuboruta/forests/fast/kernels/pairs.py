"""The test of every pair of columns: does the target's rate differ between the halves of one column by more, or
less, in one half of the other?

Two columns cut the rows into four cells. The contrast is rate(11) - rate(10) - rate(01) + rate(00), which is zero
whenever either column is independent of the other and the target. Scores are float32, which is fast on every card.
"""

from __future__ import annotations

import numpy as np
from numba import float32, int32, uint64

from gpuboruta.forests.fast.kernels.words import popcount
from gpuboruta.forests.fast.layout import MIN_CELL, PAIR_UNIT, PARTNER_BITS, Halves
from gpuboruta.runtime.jit import inlined, kernel

_FIRSTS, _SECONDS, _WORDS = 64, 128, 32
"""A tile: this many columns against that many, on this many words at a time. It stays in cache."""


def score_pairs(halves: Halves, first: int, stop: int, floor: float, best: np.ndarray) -> None:
    """Pair the columns from `first` to `stop` with every later one, and raise `best[column]` for both.

    An entry of `best` is a chi-square in `PAIR_UNIT`, followed by `PARTNER_BITS` bits that hold the partner.
    Chi-squares up to `floor` are ignored.
    """
    tile, counts = np.empty((_WORDS, _SECONDS), np.uint64), np.empty((_FIRSTS, _SECONDS), np.int64)
    _score_tiles(halves, first, stop, np.float32(floor), tile, counts, np.empty(_SECONDS, np.float32), best)


@kernel
def _score_tiles(
    halves: Halves,
    first: int,
    stop: int,
    floor: float,
    tile: np.ndarray,
    counts: np.ndarray,
    scores: np.ndarray,
    best: np.ndarray,
) -> None:
    for top in range(first, stop, _FIRSTS):
        height = min(_FIRSTS, stop - top)
        for left in range(top, len(best), _SECONDS):
            width = min(_SECONDS, len(best) - left)
            _count_tile(halves, top, height, left, width, tile, counts)
            for a in range(top, top + height):
                n_high = _score_row(halves, a, left, counts[a - top, :width], floor, scores)
                for b in range(max(left, a + 1), left + width if n_high else 0):
                    if scores[b - left] > floor:
                        score = np.int64(scores[b - left] * float32(PAIR_UNIT)) << PARTNER_BITS
                        best[a], best[b] = max(best[a], score | b), max(best[b], score | a)


@inlined
def _count_tile(
    halves: Halves, top: int, height: int, left: int, width: int, tile: np.ndarray, counts: np.ndarray
) -> None:
    """Set `counts[i, j]` to the rows in both upper halves, plus 2**32 times the positive ones among them."""
    for i in range(height):
        for j in range(width):
            counts[i, j] = 0
    for first in range(0, len(halves.rows), _WORDS):
        length = min(_WORDS, len(halves.rows) - first)
        for j in range(width):
            for w in range(length):
                tile[w, j] = halves.words[uint64(halves.starts[left + j] + first + w)]
        for i in range(height):
            for w in range(length):
                upper = halves.words[halves.starts[top + i] + first + w] & halves.rows[first + w]
                positive = upper & halves.answers[first + w]
                for j in range(width):
                    counts[i, j] += popcount(tile[w, j] & upper) + (popcount(tile[w, j] & positive) << 32)


@inlined
def _score_row(halves: Halves, a: int, left: int, counts: np.ndarray, floor: float, scores: np.ndarray) -> int:
    """Score column `a` with the columns from `left` on, and count the scores above `floor`.

    A score is the contrast's square over its variance, damped as in `marginal.py` where one answer is rare.
    """
    one, size, positives = float32(1.0), halves.sizes[a], halves.positives[a]
    a0, a1 = halves.variances[0, a], halves.variances[1, a]
    n_high = int32(0)
    for j in range(len(counts)):
        b = uint64(left) + uint64(j)
        n11, y11 = int32(counts[j]), int32(counts[j] >> 32)
        n10, y10 = int32(size - n11), int32(positives - y11)
        n01, y01 = int32(halves.sizes[b] - n11), int32(halves.positives[b] - y11)
        n00, y00 = int32(halves.n_rows - size - n01), int32(halves.n_positive - positives - y01)
        w11, w10, w01, w00 = one / float32(n11), one / float32(n10), one / float32(n01), one / float32(n00)
        contrast = (float32(y11) * w11 + float32(y00) * w00) - (float32(y10) * w10 + float32(y01) * w01)
        # Either column may be the irrelevant one, so a cell takes the larger variance of the two halves it lies in.
        b0, b1 = halves.variances[0, b], halves.variances[1, b]
        variance = (max(a1, b1) * w11 + max(a0, b0) * w00) + (max(a1, b0) * w10 + max(a0, b1) * w01)
        heaviest = max(max(w11, w00), max(w10, w01))
        score = contrast * contrast / (variance + abs(contrast) * heaviest * halves.lean)
        scores[j] = score if heaviest <= float32(1 / MIN_CELL) else float32(0.0)
        n_high = int32(n_high + (scores[j] > floor))
    return int(n_high)
