"""Columns of numbers in a form whose means and differences can be trusted."""

from __future__ import annotations

import numpy as np
import pandas as pd

_HEAVY_TAILS = 7
"""The kurtosis from which a few rows would rule every mean and difference."""


def tame(block: np.ndarray, ranks: bool = True) -> np.ndarray:
    """A centred float64 copy with zero for missing values. With `ranks`, heavy tails get normal scores."""
    present, finite = ~np.isnan(block), np.isfinite(block)
    values = np.where(finite, block, 0).astype(np.float64)
    values = np.ldexp(values, -np.frexp(np.abs(values).max(axis=0))[1])  # Exact, and keeps fourth powers in range.
    counts = np.maximum(finite.sum(axis=0), 1)
    values -= values[finite.argmax(axis=0), np.arange(values.shape[1])]  # A constant becomes exactly zero.
    values *= finite
    values -= values.sum(axis=0) / counts
    values *= finite
    squares = np.square(values)
    is_wild = np.einsum("ij,ij->j", squares, squares) * counts > _HEAVY_TAILS * squares.sum(axis=0) ** 2
    if ranks and len(wild := np.flatnonzero(is_wild | (present != finite).any(axis=0))):
        from scipy.special import ndtri  # Slow to import, and most tables never come here.

        scores = ndtri(pd.DataFrame(block[:, wild]).rank().to_numpy() / (present[:, wild].sum(axis=0) + 1))
        values[:, wild] = np.nan_to_num(scores - np.nanmean(scores, axis=0))
    return values


def standardise(block: np.ndarray, ranks: bool = True) -> np.ndarray:
    """Tamed, and with a variance of one unless it is constant."""
    values = tame(block, ranks)
    return values / np.maximum(values.std(axis=0), 1e-300)
