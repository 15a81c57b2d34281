"""Shadows: shuffled copies of columns, which show what chance alone can score.

The rows are put in a random order once. Rotating a column within that order is then a shuffle, so a shadow
is just two integers, its source column and its shift. The fast forest reads shadows in place; for the other
forests `build_matrix` writes them out.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.runtime.device import Array, device_of
from gpuboruta.runtime.pool import spans

MIN_SHADOWS = 5


class Columns(NamedTuple):
    """Columns of the table, each real (shift 0) or a shadow. Both arrays are int32."""

    sources: Array
    shifts: Array

    @classmethod
    def real(cls, sources: np.ndarray) -> Columns:
        return cls(sources.astype(np.int32), np.zeros(len(sources), np.int32))

    def take(self, index: Array) -> Columns:
        return Columns(self.sources[index], self.shifts[index])

    def join(self, other: Columns) -> Columns:
        return Columns(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


class ClassicShadows:
    """The published scheme: a fresh shadow for each column still in play, doubled until there are five."""

    def __init__(self, max_shift: int, rng: np.random.Generator) -> None:
        self._max_shift = max_shift
        self._rng = rng

    def draw(self, in_play: np.ndarray) -> Columns:
        sources = in_play.astype(np.int32)
        while len(sources) < MIN_SHADOWS:
            sources = np.tile(sources, 2)
        return Columns(sources, self._rng.integers(1, self._max_shift + 1, len(sources), dtype=np.int32))


def draw_shadows(n_columns: int, count: int, max_shift: int, rng: np.random.Generator) -> Columns:
    """Shadows of columns spread evenly over the table, from a random start."""
    steps = np.arange(count) * n_columns // count if count < n_columns else np.arange(count)
    sources = (steps + rng.integers(n_columns)) % n_columns
    return Columns(sources.astype(np.int32), rng.integers(1, max_shift + 1, count, dtype=np.int32))


def build_matrix(values: Array, columns: Columns, shuffled_rows: Array) -> Array:
    """Write out real columns and shadows, on the device that holds `values`.

    Parameters
    ----------
    values : array of shape (n_features, n_samples)
    columns : Columns, on the host
    shuffled_rows : array of shape (n_samples,)
        The random row order that shadows rotate.

    Returns
    -------
    array of shape (n_samples, n_columns), in Fortran order
    """
    device = device_of(values)
    xp = device.xp
    n_samples = values.shape[1]
    matrix = values[xp.asarray(columns.sources)]
    twice = xp.concatenate([shuffled_rows, shuffled_rows])  # A rotation is a stretch of this.
    steps = xp.arange(n_samples)
    where = np.flatnonzero(columns.shifts)
    for span in spans(len(where), device.tile // n_samples):
        sources, shifts = (xp.asarray(part, dtype=np.int64)[:, None] for part in columns.take(where[span]))
        rows = twice.take(shifts + steps)
        matrix[xp.asarray(where[span])] = values.take(sources * n_samples + rows)
    return matrix.T
