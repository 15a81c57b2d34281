"""Altmann's nulls: p-values for each column against its own importances under shuffled targets."""

from __future__ import annotations

from typing import Protocol

import numpy as np

FAMILIES = ("normal", "lognormal", "gamma")
_MIN_POSITIVE = {"normal": 0, "lognormal": 10, "gamma": 11}


class _Distribution(Protocol):
    def sf(self, x: np.ndarray) -> np.ndarray: ...
    def cdf(self, x: np.ndarray) -> np.ndarray: ...


def counted(observed: np.ndarray, null: np.ndarray, exact: bool = True) -> np.ndarray:
    """The share of shuffles that did as well. `null` has shape (n_shuffles, n_columns).

    The published share can be zero, which would pass any correction on the word of a few shuffles. The
    `exact` one counts the real target as a shuffle too.
    """
    return ((null >= observed).sum(axis=0) + exact) / (len(null) + exact)


def fitted(observed: np.ndarray, null: np.ndarray, family: str) -> np.ndarray:
    """Upper tails of a distribution fitted to each column. Columns it cannot be fitted to are counted."""
    columns, _, distribution = _fit(null, family)
    p_values = counted(observed, null)
    p_values[columns] = distribution.sf(observed[columns])
    return p_values


def best_family(null: np.ndarray) -> str | None:
    """The family whose Kolmogorov-Smirnov p-values have the highest 5% quantile, or None if that is below 0.01."""
    fits = {}
    for family in FAMILIES:
        columns, values, distribution = _fit(null, family)
        if columns.any():
            fits[family] = float(np.quantile(_kolmogorov_smirnov(values, distribution), 0.05))
    best = max(fits, key=fits.__getitem__, default=None)
    return best if best and fits[best] >= 0.01 else None


def _kolmogorov_smirnov(values: np.ndarray, distribution: _Distribution) -> np.ndarray:
    """A p-value for the fit of each column of values. NaN is left out."""
    from scipy import stats

    expected = distribution.cdf(np.sort(values, axis=0))
    sizes = np.count_nonzero(~np.isnan(values), axis=0)
    ranks = np.arange(len(values))[:, None]
    gaps = np.maximum((ranks + 1) / sizes - expected, expected - ranks / sizes)
    # Stephens's correction brings the limiting distribution close to the exact one.
    scale = np.sqrt(sizes) + 0.12 + 0.11 / np.sqrt(sizes)
    return stats.kstwobign.sf(np.nanmax(gaps, axis=0) * scale)


def _fit(null: np.ndarray, family: str) -> tuple[np.ndarray, np.ndarray, _Distribution]:
    """The columns that can be fitted, the values used (NaN elsewhere), and a distribution for each."""
    from scipy import stats  # Slow to import, and the default test needs none of it.

    used = np.ones(null.shape, bool) if family == "normal" else null > 0
    varies = null.max(axis=0, where=used, initial=-np.inf) > null.min(axis=0, where=used, initial=np.inf)
    columns = varies & (used.sum(axis=0) >= _MIN_POSITIVE[family])
    values = np.where(used, null, np.nan)[:, columns].astype(np.float64)
    mean = np.nanmean(values, axis=0)
    if family == "normal":
        return columns, values, stats.norm(mean, values.std(axis=0, ddof=1) if columns.any() else mean)
    logs = np.log(values)
    mean_log = np.nanmean(logs, axis=0)
    if family == "lognormal":
        return columns, values, stats.lognorm(np.nanstd(logs, axis=0, ddof=1), scale=np.exp(mean_log))
    # The usual closed-form approximation to the most likely shape.
    gap = np.maximum(np.log(mean) - mean_log, 1e-12)
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    return columns, values, stats.gamma(shape, scale=mean / shape)
