"""Where numbers are cut into 16 bins, for columns and for a numeric target alike.

The 15 edges lie at equal steps of the normal score. Tails are therefore resolved, and a value's bin number is close
to its normal score. A column with few values repeats its edges.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

NORMAL = NormalDist()
N_EDGES = 15
ROWS_NEAR_EDGES = (1, 1, 2, 3, 5, 7, 8, 10, 8, 7, 5, 3, 2, 1, 1)
"""About how many of 64 rows lie near each edge."""
SAMPLED_ROWS = 1 << 13
"""The edges come from this many rows, the first of a random order."""


@functools.lru_cache(maxsize=8)
def quantile_shares(n_rows: int) -> np.ndarray:
    """The shares at which to take quantiles: 0, one for each edge, and 1."""
    tail = min(0.1, max(0.002, 4 / n_rows))
    reach = -NORMAL.inv_cdf(tail)
    return np.array([0.0, *(NORMAL.cdf(z) for z in np.linspace(-reach, reach, N_EDGES)), 1.0])


def sample_quantiles(block: np.ndarray, rows: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's quantiles in these rows, of shape (k, n_shares), and whether it has a NaN there."""
    sample = np.ascontiguousarray(block[rows].T)
    sample.sort(axis=1)
    missing = np.isnan(sample[:, -1])
    last = np.full(len(sample), len(rows) - 1)
    last[missing] = np.maximum(len(rows) - 1 - np.isnan(sample[missing]).sum(axis=1), 0)
    ranks = (last[:, None] * shares + 0.5).astype(np.int64)
    return np.take_along_axis(sample, ranks, axis=1), missing


@np.errstate(over="ignore")  # Just below the lowest float lies minus infinity.
def place_edges(quantiles: np.ndarray) -> np.ndarray:
    """Ascending edges of shape (k, N_EDGES). A value lies above an edge if it is greater."""
    down = quantiles.dtype.type(-np.inf)
    edges = quantiles[:, 1:-1].copy()
    # Upper edges fall just below their value and lower edges just above, so both sides of a common value get one.
    upper = edges[:, N_EDGES // 2 + 1 :]
    np.nextafter(upper, down, out=upper)
    return move_inward(edges, quantiles)


@np.errstate(over="ignore")
def move_inward(edges: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Sort the edges, and move those that would leave a side empty, unless the sample holds a single value."""
    lowest, highest = quantiles[:, :1], quantiles[:, -1:]
    inward = np.minimum(np.maximum(edges, lowest), np.nextafter(highest, quantiles.dtype.type(-np.inf)))
    edges = np.sort(np.where(lowest < highest, inward, edges), axis=1)
    edges[np.isnan(edges)] = np.inf
    return edges


class EdgeRule(NamedTuple):
    """How columns are cut."""

    shares: Callable[[int], np.ndarray]
    """From the number of rows to the shares at which quantiles are taken."""
    place: Callable[[np.ndarray], np.ndarray]
    """From those quantiles to the edges."""


NORMAL_SCORES = EdgeRule(quantile_shares, place_edges)


def normal_score_edges(values: np.ndarray) -> np.ndarray:
    """The edges of one vector, whose values stand in random order."""
    rows = np.arange(min(len(values), SAMPLED_ROWS))
    quantiles, _ = sample_quantiles(values[:, None], rows, quantile_shares(len(values)))
    return place_edges(quantiles)[0]
