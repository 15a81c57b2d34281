"""Estimates what the series of a panel share at each moment, although each has a memory and gaps of its own."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.design.filters import Runs, subtract_means

_SWEEPS = 3
_RIDGE = 1e-3


def fit_moments(target: np.ndarray, groups: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Each row's shared effect, by least squares on what a series' previous row does not predict.

    Plain means would move whenever a series that lies far from the others is absent.
    """
    from scipy import sparse  # Slow to import, and most tables never come here.
    from scipy.sparse.linalg import cg

    series = Runs.by_label(np.argsort(time, kind="stable"), groups)
    later = np.flatnonzero(series.places)
    now, before = series.rows[later], series.rows[later - 1]
    own, values = target, target  # The second keeps the moments' effects.
    for _ in range(_SWEEPS):
        within = subtract_means(own, groups)
        own, values = subtract_means(within, time), values - (own - within)
    memory = np.sum(own[now] * own[before]) / max(np.sum(own[before] ** 2), 1e-300)

    moments = sparse.csr_array((np.ones(len(time)), (np.arange(len(time)), time)))
    steps = moments[now] - memory * moments[before]
    products = steps.T @ steps + _RIDGE * sparse.eye_array(moments.shape[1])
    sums = steps.T @ (values[now] - memory * values[before])
    return np.column_stack([cg(products, each, maxiter=1000)[0] for each in sums.T])[time]


def fit_loadings(target: np.ndarray, groups: np.ndarray, time: np.ndarray) -> np.ndarray:
    """How far each series follows its moments more or less than the others do, as large stores do the season.

    The slopes are shrunk by the share of their spread that chance explains, so they vanish if all follow alike.
    """
    own = subtract_means(target, time)
    fitted, shared = np.zeros_like(own), target - own
    for output, (values, moment) in enumerate(zip(own.T, shared.T, strict=True)):
        squares = np.bincount(groups, moment * moment) + 1e-12
        slopes = np.bincount(groups, moment * values) / squares
        fitted[:, output] = slopes[groups] * moment
        by_chance = np.bincount(groups, (moment * (values - fitted[:, output])) ** 2) / squares
        fitted[:, output] *= 1 - min(by_chance.sum() / max(float(slopes**2 @ squares), 1e-300), 1)
    return fitted
