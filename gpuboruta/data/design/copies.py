"""Finds rows that are copies of each other, as oversampling and careless joins leave them.

Rows that agree on some columns by chance go on to differ in the others. Copies agree in nearly all of those too,
and in the target. A few columns may still tell copies apart, such as a row number.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from gpuboruta.data.table import Table

_PROBE_WIDTHS = (24, 768)
"""The second is for tables whose columns are nearly constant, such as counts of words."""
_BAND = 4
_GLANCE = 15
_FEWEST_PAIRS = 3
_N_TRIALS = 6
_SEVERAL = 4
_STRAY = 0.1
"""A column is shared by copies if they differ in it less than this share of what chance would give."""


def find_copies(table: Table) -> np.ndarray | None:
    """For each row, the number of its set of copies, in order of first appearance. None if there are no copies."""
    rng, n_rows = np.random.default_rng(0), table.n_rows  # The finding must not depend on the run's seed.
    n_sampled = max(4096, int(12 * n_rows**0.5))
    rows = np.arange(n_rows) if n_rows <= n_sampled else np.unique(rng.integers(n_rows, size=n_sampled))
    fewest = max(_FEWEST_PAIRS, 0.005 * len(rows) ** 2 / n_rows)
    for width in _PROBE_WIDTHS:
        columns = table.spread_columns(width)
        words = _as_words(table.peek(rows, columns)[0])
        n_bands = 6 if words.shape[1] >= 6 * _BAND else words.shape[1]
        if not any(_has_close_pairs(words, slice(start, None, n_bands), fewest) for start in range(n_bands)):
            return None
        surprise = np.stack([_surprise(column) for column in words.T], axis=1)
        if np.median(surprise.sum(axis=1)) > 2 * np.log(len(rows)) or width >= table.n_columns:
            break
    outcome = _hash(_as_words(table.target.values[rows, None]))
    # A trial that matches on a column which tells copies apart finds few of them, so the fullest one counts.
    trials = (_shared_columns(words, surprise, outcome, fewest, rng) for _ in range(_N_TRIALS))
    n_pairs, shared = max(trials, key=lambda trial: trial[0])
    return _number_sets(table, np.arange(table.n_columns)[columns][shared]) if n_pairs else None


def _has_close_pairs(words: np.ndarray, band: slice, fewest: float) -> bool:
    """Whether enough rows that agree in a band of columns agree in half of all. On most tables the search ends here."""
    keys = _hash(words[:, band])
    if np.count_nonzero(np.diff(np.sort(keys)) == 0) < fewest:
        return False
    glance, is_wide, pairs = words[:_GLANCE], words.shape[1] > _PROBE_WIDTHS[0], np.array(_pair_up(keys))
    usual, n_compared = np.sort(glance, axis=0)[len(glance) // 2], words.shape[1]
    first, second = words[pairs[:, keys[pairs[0]] != _hash(usual[None, band])] if is_wide else pairs]
    # Any two rows agree where both have the usual value. If most have nothing else here, a wider probe must tell.
    if is_wide or np.median(np.count_nonzero(glance != usual, axis=1)) >= _BAND:
        n_compared = np.count_nonzero((first != usual) | (second != usual), axis=1)
    return bool(np.count_nonzero(2 * np.count_nonzero(first != second, axis=1) <= n_compared) >= fewest)


def _pair_up(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row that has a later row with its key, and the next such row."""
    by_key = np.argsort(keys, kind="stable")
    is_pair = np.diff(keys[by_key]) == 0
    return by_key[:-1][is_pair], by_key[1:][is_pair]


def _shared_columns(
    words: np.ndarray, surprise: np.ndarray, outcome: np.ndarray, fewest: float, rng: np.random.Generator
) -> tuple[int, np.ndarray]:
    """Pair up rows that agree on a random few columns. Count the pairs if they are copies, and mask what they share."""
    n_rows = len(words)
    information = surprise.mean(axis=0)
    order = rng.permutation(np.flatnonzero(information < np.log(n_rows) - fewest / n_rows))  # Columns that repeat.
    enough = min(2 * np.log(n_rows), 0.7 * information[order].sum())
    matched = order[: np.searchsorted(np.cumsum(information[order]), enough) + 1][: max(len(order) - 1, 2)]
    unlikely = np.flatnonzero(surprise[:, matched].sum(axis=1) > np.log(n_rows) + 1)
    first, second = (unlikely[rows] for rows in _pair_up(_hash(words[np.ix_(unlikely, matched)])))
    if len(first) < fewest:
        return 0, matched

    strangers = rng.permutation(n_rows)[: len(first)]
    outcome_by_chance = np.mean(outcome[first] != outcome[strangers])
    if np.mean(outcome[first] != outcome[second]) > _STRAY * outcome_by_chance:
        return 0, matched
    by_chance = (words[first] != words[strangers]).mean(axis=0)
    shared = (words[first] != words[second]).mean(axis=0) <= _STRAY * by_chance
    by_chance[matched] = 0
    agreement = by_chance[shared].sum()
    return len(first) * int(agreement >= 0.6 * by_chance.sum() and agreement + outcome_by_chance >= 0.9), shared


def _number_sets(table: Table, columns: np.ndarray) -> np.ndarray | None:
    """Where several rows agree in these columns but not in the target, the pattern is common, and all stay apart."""
    rows, keys = np.arange(table.n_rows), np.zeros(table.n_rows, np.uint64)
    for column in columns.tolist():
        keys = _hash(np.c_[keys, _as_words(table.peek(rows, slice(column, column + 1))[0])])
    patterns = pd.factorize(keys)[0]
    sets = pd.factorize(_hash(np.c_[keys, _as_words(table.target.values[:, None])]))[0]
    largest = np.zeros(patterns.max() + 1, int)
    np.maximum.at(largest, patterns, np.bincount(sets)[sets])
    is_common = np.bincount(patterns) - largest >= _SEVERAL
    sets, distinct = pd.factorize(np.where(is_common[patterns], -1 - rows, sets))
    return sets if len(distinct) < table.n_rows else None


def _surprise(column: np.ndarray) -> np.ndarray:
    """Minus the log of the share of rows that have each row's value."""
    codes = pd.factorize(column)[0]
    return -np.log(np.bincount(codes) / len(codes))[codes]


def _as_words(values: np.ndarray) -> np.ndarray:
    """Floats as integers that are equal where the floats are, and for any two missing values."""
    floats = np.add(values, 0.0, dtype=np.float64, order="C")
    floats[np.isnan(floats)] = np.nan
    return floats.view(np.uint64)


def _hash(words: np.ndarray) -> np.ndarray:
    """One word for each row."""
    multipliers = np.arange(1, 2 * words.shape[1], 2, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    columns = np.ascontiguousarray(words.T)  # NumPy is slow along short rows.
    mixed = (columns ^ (columns >> np.uint64(32))) * multipliers[:, None]
    return (mixed ^ (mixed >> np.uint64(29))).sum(axis=0, dtype=np.uint64)
