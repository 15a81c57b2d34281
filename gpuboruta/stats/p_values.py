"""P-values by counting, and their corrections for the number of columns."""

from __future__ import annotations

import functools
import itertools

import numpy as np

CORRECTIONS = ("fdr", "bonferroni", "none")


@functools.lru_cache(maxsize=1024)
def binomial_tails(n_tosses: int) -> np.ndarray:
    """`P(X >= h)` for h from 0 to n, with X the heads in n fair tosses. By symmetry, `P(X <= n - h)` too."""
    ways = [1]
    for heads in range(n_tosses):
        ways.append(ways[-1] * (n_tosses - heads) // (heads + 1))
    n_outcomes = 1 << n_tosses
    at_most = [count / n_outcomes for count in itertools.accumulate(ways)]
    return np.array(at_most[::-1])


def share_at_least(null: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The share of an ascending `null` that is at least each value."""
    return 1 - np.searchsorted(null, values) / len(null)


def any_of(p_values: np.ndarray, n_tries: float) -> np.ndarray:
    """The chance of so small a p-value in this many independent tries (Sidak)."""
    with np.errstate(divide="ignore"):
        return -np.expm1(n_tries * np.log1p(-p_values))


def benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    """The lowest false discovery rate at which each column would be selected."""
    largest_first = np.argsort(p_values)[::-1]
    share_selected = np.arange(len(p_values), 0, -1) / len(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[largest_first] = np.minimum.accumulate(p_values[largest_first] / share_selected)
    return adjusted


def holm(p_values: np.ndarray) -> np.ndarray:
    """Bonferroni's correction, in which columns that have passed no longer count. The error rate is the same."""
    smallest_first, adjusted = np.argsort(p_values), np.empty(len(p_values))
    n_left = np.arange(len(p_values), 0, -1)
    adjusted[smallest_first] = np.minimum(np.maximum.accumulate(p_values[smallest_first] * n_left), 1)
    return adjusted


def adjust_p_values(p_values: np.ndarray, correction: str) -> np.ndarray:
    """The q-values under one of `CORRECTIONS`."""
    if correction == "fdr":
        return benjamini_hochberg(p_values)
    if correction == "bonferroni":
        return np.minimum(p_values * len(p_values), 1)
    return p_values
