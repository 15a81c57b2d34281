"""Tests all pairs of columns on all rows, for effects that neither column shows alone.

Each column is cut into two halves, and the target into a yes/no question. `kernels/pairs.py` has the statistic.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from gpuboruta.data.outputs import count_ones
from gpuboruta.forests.base import PairEvidence
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.evidence import rounded
from gpuboruta.forests.fast.job_sizes import job_words
from gpuboruta.forests.fast.layout import N_CUTS, PAIR_UNIT, PARTNER_BITS, Halves
from gpuboruta.forests.fast.packed import PackedTable
from gpuboruta.runtime.device import Array, to_host
from gpuboruta.runtime.pool import Pool, spans
from gpuboruta.stats.tails import chi2_neg_log_sf

_SCORING_WORDS = 8
"""Scoring a pair costs about as much as counting this many words."""
_BUDGET = 48
"""Words for each of `bits.count_cells`. Within it, all pairs take about as long as the rest of a run."""
_MOST_QUESTIONS = 4
_MOST_OVERLAP = 0.3
"""The squared correlation up to which two questions count as different. Three equal classes have 0.25."""
_COMPARED_WORDS = 256
_FEWEST_COLUMNS = 64
"""Of a job. With fewer, a tile of the kernels would be partly empty."""


def count_affordable_questions(n_rows: int, n_columns: int) -> int:
    """For how many questions all pairs fit the budget. More than one must fit a quarter of it."""
    work = math.comb(n_columns, 2) * (bits.count_words(n_rows) + _SCORING_WORDS)
    times = _BUDGET * bits.count_cells(n_rows, n_columns) // max(work, 1)
    return min(_MOST_QUESTIONS, max(times // 4, 1)) if times else 0


def search_all_pairs(pool: Pool, n_rows: int, n_columns: int, most_questions: int) -> PairEvidence:
    """Each column's best pair. The pool must hold the whole table, and its device must be current."""
    (questions,) = pool.map(_choose_questions, [(most_questions,)])
    column_words = n_columns * (bits.count_words(n_rows) + _SCORING_WORDS)
    size = min(job_words(pool) // column_words, -(-n_columns // (4 * pool.n_workers - 3)))
    jobs = [(question, span) for question in questions for span in spans(n_columns, max(size, _FEWEST_COLUMNS))]
    best = np.zeros(n_columns, np.int64)
    for wave in spans(len(jobs), 8 * pool.n_workers):  # Each result is as long as the table is wide.
        best = functools.reduce(np.maximum, map(to_host, pool.map(_score_question, jobs[wave])), best)

    chi_square, partners = read_pairs(best)
    neg_log_p = chi2_neg_log_sf(chi_square, 1)
    n_tries = max(n_columns - 1, 1) * len(questions)
    return PairEvidence(rounded(neg_log_p - math.log(n_tries)), partners)


def _choose_questions(packed: PackedTable, most: int) -> list[int]:
    """The most even question about the target, then in turn the most even of those that ask something new."""
    questions = packed.encoded(None).questions[:, :_COMPARED_WORDS]
    n_rows = count_ones(to_host(packed.rows(None))[:_COMPARED_WORDS])
    shares = count_ones(questions) / n_rows
    variances = shares * (1 - shares)
    chosen, is_new = [int(variances.argmax())], variances > 0
    while len(chosen) < most:
        last = chosen[-1]
        covariances = count_ones(questions & questions[last]) / n_rows - shares * shares[last]
        is_new &= covariances**2 < _MOST_OVERLAP * variances * variances[last]
        if not is_new.any():
            break
        chosen.append(int((variances * is_new).argmax()))
    return chosen


def _score_question(packed: PackedTable, question: int, span: slice) -> Array:
    def cut() -> Halves:
        return cut_in_halves(packed, to_host(packed.rows(None)), packed.encoded(None).questions[question])

    return score_span(packed, packed.memo.get("halves", question, cut), span)


def cut_in_halves(
    packed: PackedTable, rows: np.ndarray, answers: np.ndarray, columns: np.ndarray | None = None
) -> Halves:
    """Take the most even cut of these columns, or of all. `rows` and `answers` are bit planes on the host."""
    put, xp = packed.device.put, packed.device.xp
    columns = np.arange(len(packed.cuts)) if columns is None else columns
    on_host = np.stack([rows, rows & answers])
    n_rows, n_positive = count_ones(on_host).tolist()
    planes, places = put(on_host), put(np.array([[0, 0], [1, 0]], np.int32))
    sums, shifts = xp.zeros((2, N_CUTS, len(columns)), np.int64), xp.zeros(len(columns), np.int32)
    packed.kernels.sum_above(packed.cuts, put(columns.astype(np.int32)), shifts, planes, places, sums)
    above = to_host(sums)
    cuts = np.abs(2 * above[0] - n_rows).argmin(axis=0)
    sizes, positives = above[:, cuts, np.arange(len(columns))]
    rates = np.stack([n_positive - positives, positives]) / np.maximum(np.stack([n_rows - sizes, sizes]), 1)
    return Halves(
        words=packed.cuts.reshape(-1),
        starts=put((columns.astype(np.int64) * N_CUTS + cuts) * packed.cuts.shape[2]),
        rows=planes[0],
        answers=planes[1],
        sizes=put(sizes.astype(np.int32)),
        positives=put(positives.astype(np.int32)),
        variances=put((rates * (1 - rates)).astype(np.float32)),
        n_rows=n_rows,
        n_positive=n_positive,
        lean=np.float32(abs(1 - 2 * n_positive / max(n_rows, 1)) / 3),
    )


def score_span(packed: PackedTable, halves: Halves, span: slice) -> Array:
    """Pair these of the halves with every later one. The largest of all spans' results is what `read_pairs` takes."""
    n_columns = len(halves.starts)
    floor = 2 * math.log(n_columns)  # About what the best of so many partners scores by chance.
    best = packed.device.xp.zeros(n_columns, np.int64)
    packed.kernels.score_pairs(halves, span.start, span.stop, floor, best)
    return best


def read_pairs(best: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's highest chi-square and its partner there, or 0 and -1 if no pair stood out."""
    partners = np.where(best > 0, best & ((1 << PARTNER_BITS) - 1), -1)
    return (best >> PARTNER_BITS) / PAIR_UNIT, partners
