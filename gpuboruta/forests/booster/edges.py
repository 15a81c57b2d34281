"""Where the minimal subset cuts numbers into 16 bins: for trees, which want every bin used.

Normal scores suit a test of trend. But they spend most edges of a column that is 90% zeros on the zero, and trees
then cannot tell its amounts apart. Here a common value gets one bin, and the other values share the rest.
"""

from __future__ import annotations

import functools

import numpy as np

from gpuboruta.data.edges import NORMAL, EdgeRule, move_inward, quantile_shares
from gpuboruta.forests.booster.constants import N_BINS

_N_QUANTILES = 16 * N_BINS + 1
_EVEN = 0.8
"""How far the bins lean from equal steps of the normal score, which resolve tails, to equal numbers of rows."""


@functools.lru_cache(maxsize=8)
def _fine_shares(n_rows: int) -> np.ndarray:
    reach, steps = -NORMAL.inv_cdf(quantile_shares(n_rows)[1]), np.linspace(0, 1, _N_QUANTILES - 2)
    shares = np.array([NORMAL.cdf(reach * (2 * step - 1)) for step in steps])
    blend = _EVEN * (shares - shares[0]) / (shares[-1] - shares[0]) + (1 - _EVEN) * steps
    return np.r_[0, np.interp(steps, blend, shares), 1]


def _place_evenly(quantiles: np.ndarray) -> np.ndarray:
    edges = quantiles[:, N_BINS:-1:N_BINS].copy()
    has_ties = (quantiles[:, 1:] == quantiles[:, :-1]).any(axis=1)
    if has_ties.any():
        edges[has_ties] = _place_among_ties(quantiles[has_ties])
    return move_inward(edges, quantiles)


@np.errstate(over="ignore")
def _place_among_ties(quantiles: np.ndarray) -> np.ndarray:
    # Each distinct value weighs as many quantiles as it has, noted at its first.
    n_columns, is_first = len(quantiles), np.ones(quantiles.shape, bool)
    is_first[:, 1:] = quantiles[:, 1:] > quantiles[:, :-1]
    column, place = np.nonzero(is_first)
    values, counts = quantiles[is_first], np.diff(column * _N_QUANTILES + place, append=quantiles.size)

    # No value may weigh more than a bin. Sixteen values or fewer all weigh the same, and so have a bin each.
    most = np.where(np.bincount(column) > N_BINS, _N_QUANTILES, 1.0)
    for _ in range(8):
        weights = np.minimum(counts, most[column])
        most = np.maximum(np.bincount(column, weights) / N_BINS, 1)
    is_common = (weights < counts) | (most[column] == 1)
    weights *= N_BINS / np.bincount(column, weights)[column]
    # In bins, counted through all the columns. Rounded, so that a column's edges owe nothing to those before it.
    starts, middles, ends = (np.round(np.cumsum(weights) - share * weights, 6) for share in (1, 0.5, 0))

    # An edge is the last value whose middle lies before it. A common value then takes the two edges nearest its ends.
    slots = np.arange(n_columns * N_BINS + 1)
    lowest = np.searchsorted(column, slots // N_BINS)
    edges = values.take(np.maximum(np.searchsorted(middles, slots) - 1, lowest), mode="clip")
    common = values[is_common]
    edges[np.floor(starts[is_common] + 0.5).astype(int)] = np.nextafter(common, values.dtype.type(-np.inf))
    edges[np.floor(ends[is_common] + 0.5).astype(int)] = common
    return edges[:-1].reshape(n_columns, N_BINS)[:, 1:]


EVEN_BINS = EdgeRule(_fine_shares, _place_evenly)
