"""Tells whether a column relates to a series, or merely drifts as it does.

A held-out block of a slow series lies where its neighbours do, so any column that drifts can predict it by accident.
The changes within blocks owe nothing to that.
"""

from __future__ import annotations

import functools

import numpy as np

from gpuboruta.data.design.filters import Runs
from gpuboruta.data.design.rotations import read_as_numbers
from gpuboruta.data.table import Table

_SLOW = 0.3
"""The correlation of neighbouring blocks' means."""
_PIECES = (2, 4, 16, 64)


class DriftCheck:
    def __init__(self, source: Table, residuals: np.ndarray) -> None:
        """`source` must be a single series, and `residuals` has shape (n_rows, n_outputs)."""
        time, units = source.design.time, source.design.units
        assert time is not None
        assert units is not None
        self._source, self._rows = source, np.argsort(time)
        places, residuals = np.arange(len(time)), residuals[self._rows].astype(np.float64)
        blocks = Runs.by_label(places, units[self._rows])
        means = blocks.means(residuals) - residuals.mean(axis=0)
        self.is_slow = bool(np.sum(means[1:] * means[:-1]) > _SLOW * np.sum(means * means))
        """Whether blocks depend on each other."""
        self._scales = []
        for count in _PIECES:
            numbers = blocks.places * count // blocks.spread(blocks.sizes)
            pieces = Runs(places, np.flatnonzero(np.diff(numbers, prepend=-1) | (blocks.places == 0)))
            in_one_block = blocks.places[pieces.starts[1:]] > 0
            if in_one_block.any():
                self._scales.append((pieces, in_one_block, _changes(residuals, pieces, in_one_block)))
        self.chi_square = functools.cache(self._chi_square)

    def _chi_square(self, column: int) -> float:
        """Of the changes between pieces of a block, for the best reading, output and size of piece."""
        block, n_levels = self._source.peek(self._rows, slice(column, column + 1))
        readings, best = np.concatenate(read_as_numbers(block[:, 0], n_levels[0]), axis=1), 0.0
        for pieces, in_one_block, of_target in self._scales:
            own = _changes(readings, pieces, in_one_block)
            variances = np.square(own).T @ np.square(of_target)
            best = max(best, float(np.max(np.square(own.T @ of_target) / np.maximum(variances, 1e-300))))
        return best


def is_single_series(table: Table) -> bool:
    time = table.design.time
    return time is not None and table.design.groups is None and np.bincount(time).max() == 1


def _changes(values: np.ndarray, pieces: Runs, in_one_block: np.ndarray) -> np.ndarray:
    """Less their mean, since two trends are no relation."""
    changes = np.diff(pieces.means(values), axis=0)[in_one_block]
    return changes - changes.mean(axis=0)
