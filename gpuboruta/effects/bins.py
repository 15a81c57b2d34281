"""The sample's columns as bin numbers, and sums by bin."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from gpuboruta.data.categories import MAX_PLAIN_LEVELS, as_slots
from gpuboruta.data.edges import N_EDGES, place_edges, quantile_shares, sample_quantiles

MISSING = 0
"""The bin of missing values. The others follow it, in the order of the values."""
MOST_LEVELS = 1024
_ROWS_FOR_EDGES = 4096
_FEW_VALUES = 8


class Bins:
    """Numbers are cut as the fast forest cuts them, and a category has a bin per level."""

    def __init__(self, values: np.ndarray, n_levels: np.ndarray) -> None:
        """`values` has shape (n_columns, n_rows)."""
        self.values = values
        self.n_columns, self.n_rows = values.shape
        self.is_category = n_levels > 2
        self.numbers = _bin_numbers(values)
        self.rest = max(N_EDGES + 1, min(int(n_levels.max()) + 1, MOST_LEVELS))
        """The last bin. In a category of many levels, the rarest share it, and so do all that have a single row."""
        for column in np.flatnonzero(self.is_category):
            self.numbers[column] = _bin_levels(values[column], n_levels[column], self.rest)
        self.width = self.rest + 1
        self._keys = self.numbers + self.width * np.arange(self.n_columns)[:, None]
        self.counts = self.sum(None)

    def sum(self, per_row: np.ndarray | None) -> np.ndarray:
        """Shape (n_columns, width): the total of a number a row in each bin, or for None the number of rows."""
        if per_row is not None:
            usual = per_row.min()
            rows = np.flatnonzero(per_row > usual)
            if len(rows) <= self.n_rows // 4:  # One class of many: only its own rows need be read.
                return usual * self.counts + self._sum_rows(self._keys[:, rows], per_row[rows] - usual)
        return self._sum_rows(self._keys, per_row)

    def _sum_rows(self, keys: np.ndarray, per_row: np.ndarray | None) -> np.ndarray:
        repeated = None if per_row is None else np.tile(per_row, self.n_columns)
        totals = np.bincount(keys.ravel(), repeated, self.n_columns * self.width)
        return totals.reshape(self.n_columns, self.width)

    def look_up(self, by_bin: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
        """From a number for each bin, (n_columns, width), to these columns' numbers for each row, as float32."""
        return by_bin.astype(np.float32).ravel().take(self._keys[columns])

    @cached_property
    def places(self) -> np.ndarray:
        """Shape (n_columns, width): the bin numbers less their mean. Zero for missing values and for categories."""
        steps, present = np.arange(self.width), self.counts[:, 1:]
        places = steps - (present @ steps[1:] / np.maximum(present.sum(axis=1), 1))[:, None]
        places[:, MISSING] = places[self.is_category] = 0
        return places

    def merge(self, column: int, n_groups: int) -> np.ndarray:
        """For each bin of an ordered column, its group among about `n_groups` of like size. Missing stays apart."""
        if self._n_filled[column] <= min(n_groups, _FEW_VALUES):
            return np.arange(self.width)
        groups = 1 + (self._middles[column] * n_groups).astype(int)
        groups[MISSING] = MISSING
        return groups

    @cached_property
    def _n_filled(self) -> list[int]:
        return np.count_nonzero(self.counts[:, 1:], axis=1).tolist()

    @cached_property
    def _middles(self) -> np.ndarray:
        """For each bin, the share of the column's values that lie below its middle."""
        up_to = np.cumsum(self.counts, axis=1) - self.counts[:, :1]
        return np.minimum((up_to - self.counts / 2) / np.maximum(up_to[:, -1:], 1), 1 - 1e-9)


def _bin_numbers(values: np.ndarray) -> np.ndarray:
    n_rows = values.shape[1]
    rows = np.linspace(0, n_rows - 1, min(n_rows, _ROWS_FOR_EDGES)).astype(int)
    quantiles, _ = sample_quantiles(values.T, rows, quantile_shares(n_rows))
    numbers = np.equal(values, values).view(np.uint8)
    for edges in place_edges(quantiles).T:
        numbers += (values > edges[:, None]).view(np.uint8)
    return numbers.astype(np.int16)


def _bin_levels(codes: np.ndarray, n_levels: int, rest: int) -> np.ndarray:
    numbers = as_slots(codes)
    if n_levels <= MAX_PLAIN_LEVELS:
        return numbers
    sizes = np.bincount(numbers, minlength=n_levels + 1)[1:]
    commonest = np.argsort(-sizes, kind="stable")[: MOST_LEVELS - 1]
    kept = 1 + np.sort(commonest[sizes[commonest] > 1])
    renumbered = np.full(n_levels + 1, rest)
    renumbered[MISSING], renumbered[kept] = MISSING, np.arange(1, len(kept) + 1)
    return renumbered[numbers]
