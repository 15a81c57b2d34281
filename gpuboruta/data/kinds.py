"""Sorts columns into kinds that a forest scores alike by chance.

A forest finds more to split on in a column with many values, and most of all in a category with many levels.
Such a column's shadows must not set the bar for a yes/no column.
"""

from __future__ import annotations

import numpy as np

from gpuboruta.data.containers import Partitioned
from gpuboruta.data.table import Table

_SAMPLED_ROWS = 2048
_VALUE_STEPS = (1.1, 2.5, 8, 40)
"""In the effective number of values: one over the chance that two rows agree."""
_LEVEL_STEPS = (6, 16, 40, 100, 256)


def column_kinds(table: Table) -> np.ndarray:
    """A number from 0 for each column. A Dask collection's columns are not read, and are all of one kind."""
    kinds = np.zeros(table.n_columns, int)
    if isinstance(table.container, Partitioned):
        return kinds
    rows = np.arange(0, table.n_rows, -(-table.n_rows // _SAMPLED_ROWS))
    for columns in table.chunks(table.container.device):
        block, n_levels = table.peek(rows, columns)
        n_values = _count_effective_values(block)
        by_levels = len(_VALUE_STEPS) + 1 + np.searchsorted(_LEVEL_STEPS, n_levels, side="right")
        kinds[columns] = np.where(n_levels > 2, by_levels, np.searchsorted(_VALUE_STEPS, n_values))
    return np.unique(kinds, return_inverse=True)[1]


def _count_effective_values(block: np.ndarray) -> np.ndarray:
    ordered = np.sort(np.where(np.isnan(block), np.inf, block), axis=0)
    places = np.arange(len(ordered))[:, None]
    is_new = np.ones(ordered.shape, bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    equal_before = places - np.maximum.accumulate(places * is_new, axis=0)
    return len(ordered) ** 2 / (len(ordered) + 2 * equal_before.sum(axis=0))
