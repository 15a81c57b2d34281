"""A table's columns as the float32 values that other libraries' trees take."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.table import Table
from gpuboruta.data.target import Target
from gpuboruta.runtime import sorting
from gpuboruta.runtime.device import Array, Device, device_of

_TREE_RESOLUTION = 1e-7
"""scikit-learn's trees take values this close to be equal."""


def read_dense(
    table: Table, order: np.ndarray, device: Device, max_levels: int, takes_missing: bool
) -> tuple[Array, np.ndarray]:
    """Read the whole table onto a device.

    Parameters
    ----------
    order : ndarray of shape (n_samples,)
        A random order of the rows, in which categories of more than `max_levels` are encoded by the target.
    takes_missing : bool
        Whether NaN may stay.

    Returns
    -------
    values : float32 array of shape (n_features, n_samples)
        In the table's own row order.
    n_levels : ndarray of shape (n_features,)
        0 for an ordered column.
    """
    shuffled = table.take(order)
    own_order = device.put(np.argsort(order))
    values = device.xp.empty((table.n_columns, table.n_rows), np.float32)
    n_levels = np.empty(table.n_columns, int)
    for columns in table.chunks(device):
        block, block_levels = shuffled.read(columns, device, max_levels)
        if not takes_missing and block_levels.any():
            block, block_levels = _add_missing_level(block, block_levels)
        values[columns] = _to_float32(block, takes_missing).take(own_order, axis=1)
        n_levels[columns] = block_levels
    return values, n_levels


def _add_missing_level(block: Array, n_levels: np.ndarray) -> tuple[Array, np.ndarray]:
    """Make "missing" the last level of each category."""
    xp = device_of(block).xp
    new_code = xp.asarray(n_levels)[:, None]
    filled = xp.where(xp.isnan(block) & (new_code > 0), new_code, block)
    return filled, n_levels + (n_levels > 0)


def _to_float32(block: Array, takes_missing: bool) -> Array:
    """Rank the columns that float32 trees would misread: infinite, too finely spaced, or with unwanted NaN.

    Missing values then rank above all others, where one split can set them apart.
    """
    xp, n_rows = device_of(block).xp, block.shape[1]
    ordered = sorting.sort(block)
    with np.errstate(over="ignore", invalid="ignore"):
        narrowed = ordered.astype(np.float32)
        n_steps = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)
        n_steps_kept = (narrowed[:, 1:] > narrowed[:, :-1] + np.float32(_TREE_RESOLUTION)).sum(axis=1)
    too_fine = n_steps_kept < 0.9 * n_steps
    infinite = xp.isinf(narrowed).any(axis=1)
    # scikit-learn 1.6 takes a column of one value and NaN to be constant.
    unwanted_nan = xp.isnan(ordered[:, -1]) & ((n_steps == 0) | (not takes_missing))
    for j in xp.flatnonzero(too_fine | infinite | unwanted_nan).tolist():
        missing = xp.isnan(block[j])
        n_present = n_rows - int(missing.sum())
        ranks = xp.searchsorted(ordered[j][:n_present], block[j])
        block[j] = xp.where(missing, n_rows if unwanted_nan[j] else np.nan, ranks)
    return block.astype(np.float32, copy=False)


def order_levels(X: Array, categories: np.ndarray, target: Target) -> None:
    """Renumber these columns' levels by their mean target, so that one threshold can split any set from the rest.

    This comes after the shuffle, so shadows gain as much from chance as their sources do.
    """
    if len(categories) == 0:
        return
    xp = device_of(X).xp
    y = xp.asarray(target.ordinal, dtype=np.float64)
    for j in categories.tolist():
        missing = xp.isnan(X[:, j])
        levels = xp.where(missing, 0, X[:, j] + 1).astype(np.int64)
        means = xp.bincount(levels, y) / xp.maximum(xp.bincount(levels), 1)
        ranks = sorting.argsort(sorting.argsort(means))
        X[:, j] = xp.where(missing, np.nan, ranks[levels])
