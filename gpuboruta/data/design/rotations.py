"""A second test for a series: each column against the target rotated in time.

Filters leave a relation between slow movements little to show. Rotating the target keeps how both drift and breaks
only their timing, so the rotations are a fair null for such a relation. A trend or a random walk has too few
independent rotations ever to stand out among them.
"""

from __future__ import annotations

import numpy as np

from gpuboruta.data.table import Table
from gpuboruta.data.taming import tame

_MOST_BLOCKS = 4096
_MOST_LEVELS = 15
_MOST_OUTPUTS = 4
_SHARES = (0.75, 0.25)
"""Of the level, for a trend in a number and for a bend, as of demand with temperature."""
_NEAR = 0.02
"""Rotations by less than this share of the series still hold part of a real relation, and are left out."""
_CAUTION = 1.25
"""The statistic is divided by this, since its null is fitted to rotations that are far from independent."""


def rotation_p_values(series: Table, wanted: np.ndarray, n_threads: int = 1) -> np.ndarray:
    """A p-value for each column in the mask, and 1 for the others. The table's design must have a time."""
    assert series.design.time is not None
    rows = np.argsort(series.design.time, kind="stable")
    starts = np.arange(0, len(rows), -(-len(rows) // _MOST_BLOCKS))
    target = _spectra(series.target.amounts()[rows, :_MOST_OUTPUTS], starts).conj()
    p_values = np.ones(len(wanted))

    def test_columns(columns: slice) -> None:
        block, n_levels = series.peek(rows, columns)
        for j in np.flatnonzero(wanted[columns]).tolist():
            readings = read_as_numbers(block[:, j], n_levels[j])
            tested = [_test(_spectra(each, starts), target, len(starts)) for each in readings]
            p_values[columns.start + j] = min(1, *np.divide(tested, _SHARES if len(tested) > 1 else 1))

    chunks = series.chunks(series.container.device)
    with series.container.readers(n_threads) as threads:
        threads.starmap(test_columns, [(columns,) for columns in chunks if wanted[columns].any()])
    return p_values


def _test(column: np.ndarray, target: np.ndarray, length: int) -> float:
    """From the spectra of a column and, conjugated, of the target."""
    from scipy.special import gammaincc  # Slow to import, and most tables never come here.

    sums = np.fft.irfft(column[:, :, None] * target[:, None, :], length, axis=0)
    squares, near = np.square(sums).sum(axis=(1, 2)), 1 + int(_NEAR * length)
    observed, rotated = squares[0], squares[near : length - near + 1]
    if (mean := rotated.mean()) <= 1e-9:
        return 1.0
    # A gamma distribution with the rotations' mean, and a tail no lighter than a chi-square's.
    shape = min(mean**2 / max(rotated.var(), 1e-300), sums[0].size / 2)
    return gammaincc(shape, shape * observed / (mean * _CAUTION))


def read_as_numbers(column: np.ndarray, n_levels: int) -> list[np.ndarray]:
    """The column and its distance from the middle, or an indicator for each of a category's commonest levels."""
    if n_levels <= 2:
        values = tame(column[:, None])
        return [values, np.abs(values)]
    codes = np.nan_to_num(column, nan=n_levels).astype(int)
    return [1.0 * (codes[:, None] == np.argsort(-np.bincount(codes), kind="stable")[:_MOST_LEVELS])]


def _spectra(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of standardised columns, summed over blocks of rows."""
    standard = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-300)
    return np.fft.rfft(np.add.reduceat(standard, starts, axis=0), axis=0)
