"""Last steps on a filtered target. It is uncorrelated by now, but its rows may still differ too much in size."""

from __future__ import annotations

import functools

import numpy as np

from gpuboruta.data.base_container import Container
from gpuboruta.data.design.filters import Innovations, Runs, subtract_means
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.taming import tame
from gpuboruta.runtime.pool import Threads, spans

_PRIOR_ROWS = 3
_HARMLESS = 1.2
"""A ratio of variances that is left alone, since evening it out would only cost power."""
_PROBED_COLUMNS = 24
_CELLS_AT_ONCE = 1 << 20
_LOUD_SHARES = np.array([0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.005, 0.001])
_MOST_STRETCHES, _SHORTEST_STRETCH = 128, 200
_SPIKY = 15
"""Kurtosis, beyond what skew explains. The tests allow for one long tail, but not for two."""
_QUIET = 0.3


def even_out(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give every label about the same variance, or a column that is loud where the target is would pass too often."""
    sizes, squares = np.bincount(labels), np.square(values).mean(axis=1)
    if sizes.max() == 1:
        return values
    variances = (np.bincount(labels, squares) / squares.mean() + _PRIOR_ROWS) / (sizes + _PRIOR_ROWS)
    excess = variances / variances.clip(1 / _HARMLESS, _HARMLESS)
    return values / np.sqrt(np.maximum(excess, 0.3))[labels, None]


def settle_series(values: np.ndarray, container: Container, design: RowDesign, threads: Threads) -> np.ndarray:
    """Even out the target of a series. `design` is that of its first rows, which are the ones along time."""
    assert design.time is not None
    bins = _loudness_bins(container, threads)
    values = subtract_means(even_out(values, bins), bins)
    along_time = values[: design.n_rows]
    runs = Runs.by_label(np.argsort(design.time, kind="stable"), design.groups)
    # Damping the jumps lays bare whatever memory the quiet rows between them still have.
    for output in np.split(along_time, values.shape[1], axis=1):
        if step := Innovations.fit(runs, output):
            step.apply(output)
    # The slowest drift is what an autoregression knows least of, and what trends and random walks consist of.
    stretches = np.arange(design.n_rows) * min(design.n_rows // _SHORTEST_STRETCH, _MOST_STRETCHES) // design.n_rows
    along_time[runs.rows] = subtract_means(along_time[runs.rows], stretches)
    return values


def telling_rows(values: np.ndarray) -> np.ndarray:
    """All rows; or, if the target is little but rare jumps up and down, as a lasting state is, those of the jumps."""
    standard = values / np.maximum(values.std(axis=0), 1e-300)
    is_spiky = ((standard**4).mean(axis=0) - (standard**3).mean(axis=0) ** 2).max() > _SPIKY
    return np.flatnonzero(np.abs(standard).max(axis=1) >= _QUIET * is_spiky)


def _loudness_bins(container: Container, threads: Threads) -> np.ndarray:
    """Sorts the rows by how much most columns move in them. Where they all jump, as in a crisis or between two
    series that were stacked, the target does too, and such rows would outweigh all others in every test."""

    def read_sizes(columns: slice) -> np.ndarray:
        values, n_levels = container.read(columns)
        sizes = np.abs(tame(values[:, n_levels == 0], ranks=False))
        return np.sqrt(sizes / np.maximum(sizes.mean(axis=0), 1e-300)).T

    width = max(container.fewest_read, _CELLS_AT_ONCE // container.n_rows)
    blocks = threads.starmap(read_sizes, [(span,) for span in spans(min(container.n_columns, _PROBED_COLUMNS), width)])
    sizes = [column for block in blocks for column in block]
    if len(sizes) < 4:
        return np.zeros(container.n_rows, int)
    loudness = functools.reduce(np.add, sizes) / len(sizes)
    shares = _LOUD_SHARES[container.n_rows * _LOUD_SHARES >= 10]
    return np.searchsorted(np.quantile(loudness, 1 - shares), loudness)
