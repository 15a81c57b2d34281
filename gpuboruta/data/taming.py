"""Columns of numbers in a form whose means and differences can be trusted."""

from __future__ import annotations

import numpy as np
import pandas as pd

_HEAVY_TAILS = 7
"""The kurtosis from which a few rows would rule every mean and difference."""


def tame(block: np.ndarray, ranks: bool = True) -> np.ndarray:
    """A centred float64 copy, column-major, with zero for missing values. With `ranks`, long tails are ranked."""
    values = np.array(block, np.float64, order="F")
    low, high = values.min(axis=0), values.max(axis=0)
    is_wild, counts = np.zeros(len(low), bool), np.full(len(low), len(values))
    gaps = {j: ~np.isfinite(values[:, j]) for j in np.flatnonzero(~(np.isfinite(low) & np.isfinite(high))).tolist()}
    for j, gap in gaps.items():
        column = values[:, j]
        is_wild[j], counts[j] = np.isinf(column).any(), max(len(gap) - np.count_nonzero(gap), 1)
        column[gap] = 0 if gap.all() else column[gap.argmin()]
        low[j], high[j] = column.min(), column.max()
    exponents = np.frexp(np.maximum(high, -low))[1]
    values *= np.ldexp(1.0, -np.maximum(exponents, -1000))  # Exact, and keeps fourth powers in range.
    values -= values[:1].copy()  # A constant, and so far a missing value, becomes exactly zero.
    values -= values.sum(axis=0) / counts
    for j, gap in gaps.items():
        values[gap, j] = 0
    if ranks:
        squares = np.square(values)
        is_wild |= np.einsum("ij,ij->j", squares, squares) * counts > _HEAVY_TAILS * squares.sum(axis=0) ** 2
        for j in np.flatnonzero(is_wild).tolist():
            values[:, j] = _normal_scores(block[:, j])
    return values


def _normal_scores(column: np.ndarray) -> np.ndarray:
    """Centred, with equal values sharing their middle rank, and zero for missing ones."""
    from scipy.special import ndtri  # Slow to import, and most tables never come here.

    codes, distinct = pd.factorize(column, sort=True)
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    scores = ndtri((np.cumsum(counts) - (counts - 1) / 2) / (counts.sum() + 1))
    return np.append(scores - scores @ counts / counts.sum(), 0)[codes]


def standardise(block: np.ndarray, ranks: bool = True) -> np.ndarray:
    """Tamed, and with a variance of one unless it is constant."""
    values = tame(block, ranks)
    return values / np.maximum(values.std(axis=0), 1e-300)
