"""Tells whether neighbouring rows depend on each other, as in a time series that nobody declared.

Only a column and a target that *both* follow the order of the rows can mislead. So the target is screened first,
which is all that a shuffled table costs. A table that is merely sorted, by its target or by a column, is left alone.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from gpuboruta.data.containers import Partitioned
from gpuboruta.data.design.covariates import build_basis, fit_linear
from gpuboruta.data.design.filters import quick_fft_size, subtract_fit, subtract_means
from gpuboruta.data.design.stated import Covariate
from gpuboruta.data.table import Table
from gpuboruta.data.taming import standardise, tame
from gpuboruta.data.target import ClassTarget

_FEWEST_ROWS = 40
SHORTEST_SERIES = 8
_WINDOW = 1 << 14
_MOST_LAGS = 256
_PROBED_COLUMNS = (24, 128)
_FEW_RUNS = 32
_INFLATION, _INFLATION_WITH_FEW_RUNS = 1.25, 8
"""By how much the order must inflate the variance of some column's test. Filtering classes that come in a few
runs leaves little but the rows where they change, so that takes more."""
_SMOOTH = 0.3
"""The variance of a column's steps over its own, at an autocorrelation of 0.85."""
_WANDERING = 1.5
"""The variance of two steps over that of one: 1 for scatter, and 2 for a random walk."""
_CLEAR = 4.2
_FEWEST_SUBJECTS = 8
_JUMP = 1.1
_KEY_BINS = 32


class Order(Enum):
    MEANINGLESS = auto()
    SORTED_BY_TARGET = auto()
    """Yet columns follow the order too, so it could as well be a series with one or two changes."""
    SERIES = auto()
    SUBJECTS = auto()
    """Each run of rows with one target belongs to a subject, or to a few."""


def classify_order(table: Table, covariates: list[Covariate]) -> Order:
    """If the design has groups, only neighbours within a group count, beyond what it and the covariates explain."""
    groups, n_rows = table.design.groups, table.n_rows
    if n_rows < _FEWEST_ROWS or (groups is not None and n_rows < SHORTEST_SERIES * (groups.max() + 1)):
        return Order.MEANINGLESS
    order = None if groups is None else np.argsort(groups, kind="stable")
    n_runs, is_sorted = _count_runs(table, order)
    step = max(1, min(n_rows // n_runs // 16, n_rows // _WINDOW))  # A window must hold many runs.
    start = max(0, (n_rows - step * _WINDOW) // 2)
    rows = np.arange(start, min(n_rows, start + step * _WINDOW), step)
    rows = rows if order is None else order[rows]
    strata = None if groups is None else groups[rows]
    target = subtract_means(table.target.take(rows).amounts(), strata)
    if covariates:
        in_window = [each._replace(values=each.values[table.container_rows()[rows]]) for each in covariates]
        target -= fit_linear(subtract_means(build_basis(in_window, target, len(rows)), strata), target)
    # A number may also come in calm and wild spells. Those of survival are only longer and shorter follow-up.
    views = [_as_it_is] if table.target.n_classes or table.target.layout.is_censored else [_as_it_is, _sizes]
    views = [view for view in views if _follows_order(view(target))]
    if not views or _is_a_pattern(table.target.values[rows], target):
        return Order.MEANINGLESS

    window = _Window(rows, strata, target, views, n_runs, is_sorted, is_unbroken=step == 1)
    for n_probed in _PROBED_COLUMNS:  # A few columns are enough to show most series.
        order_kind = _classify_by_columns(table, window, n_probed)
        if order_kind is Order.SERIES or n_probed >= table.n_columns:
            break
    return order_kind


class _Window(NamedTuple):
    """The rows that are looked at, and what their target has shown."""

    rows: np.ndarray
    strata: np.ndarray | None
    target: np.ndarray
    views: Sequence[Callable[[np.ndarray], np.ndarray]]
    """Those in which the target follows the order."""
    n_runs: int
    is_sorted: bool
    is_unbroken: bool
    """Whether no rows are skipped."""


def _classify_by_columns(table: Table, window: _Window, n_probed: int) -> Order:
    rows, strata, target, views, n_runs, is_sorted, is_unbroken = window
    columns = subtract_means(standardise(table.peek(rows, table.spread_columns(n_probed))[0]), strata)
    if keys := [key[rows] for key in table.target.sort_keys()]:  # Columns follow whatever the rows are sorted by.
        basis = subtract_means(tame(np.column_stack(keys).astype(np.float64)), strata)
        columns = subtract_fit(columns, basis)
    is_smooth = isinstance(table.target, ClassTarget) and _most_are_smooth(target, columns)
    few_runs = isinstance(table.target, ClassTarget) and n_runs < _FEW_RUNS and not is_smooth
    factor = _INFLATION_WITH_FEW_RUNS if few_runs else _INFLATION
    views = [view for view in views if _inflates(view(target), view(columns), factor)]
    if not views:
        return Order.MEANINGLESS
    if is_sorted and not is_smooth:
        return Order.SORTED_BY_TARGET
    if strata is None and is_unbroken and _change_together(table.target.values[rows], columns):
        return Order.SUBJECTS
    key = _bins_of_sort_key(table, rows) if strata is None and not _many_wander(columns) else None
    if key is None:
        return Order.SERIES
    beyond_key = ((subtract_means(view(target), key), subtract_means(view(columns), key)) for view in views)
    return Order.SERIES if any(_inflates(*pair, _INFLATION) for pair in beyond_key) else Order.MEANINGLESS


def _as_it_is(values: np.ndarray) -> np.ndarray:
    return values


def _sizes(values: np.ndarray) -> np.ndarray:
    return subtract_means(np.abs(values), None)


def column_follows_order(table: Table, column: int) -> bool:
    """Whether neighbouring rows are alike in this column. A Dask collection is not checked."""
    if isinstance(table.container, Partitioned):
        return False
    start = max(0, (table.n_rows - _WINDOW) // 2)
    block, _ = table.peek(np.arange(start, min(table.n_rows, start + _WINDOW)), slice(column, column + 1))
    values = tame(block)
    return not values.any() or _follows_order(values)


def _count_runs(table: Table, order: np.ndarray | None) -> tuple[int, bool]:
    """The runs of equal targets, and whether the rows are sorted by the target, in at most two lots a group."""
    values = table.target.values if order is None else table.target.values[order]
    n_lots = 2 if table.design.groups is None else 2 * (int(table.design.groups.max()) + 1)
    n_rises, n_falls = np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])
    n_runs = int(n_rises + n_falls + 1)
    if isinstance(table.target, ClassTarget):
        return n_runs, n_runs <= n_lots * table.target.n_classes
    keys = (key if order is None else key[order] for key in table.target.sort_keys())
    n_turns = [min(np.count_nonzero(key[1:] > key[:-1]), np.count_nonzero(key[1:] < key[:-1])) for key in keys]
    return n_runs, bool(min(n_rises, n_falls, *n_turns) < n_lots)


def _autocovariances(values: np.ndarray) -> np.ndarray:
    """Shape (n_lags + 1, k), from lag 0, for centred columns."""
    n_lags = min(len(values) // 8, _MOST_LAGS)
    size = quick_fft_size(len(values) + n_lags)
    spectrum = np.fft.rfft(values, size, axis=0)
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size, axis=0)[: n_lags + 1]


def _target_autocorrelations(target: np.ndarray) -> np.ndarray:
    pooled = _autocovariances(target[:, :8]).sum(axis=1)
    return pooled[1:] / max(pooled[0], 1e-300)


def _follows_order(target: np.ndarray) -> bool:
    """Whether one autocorrelation, or the sum of the first so many, lies beyond chance."""
    z_scores = _target_autocorrelations(target) * len(target) ** 0.5
    summed = np.cumsum(z_scores) / np.sqrt(np.arange(1, len(z_scores) + 1))
    return bool(z_scores.max() > 4.5 or summed.max() > 3.8)


def _is_a_pattern(values: np.ndarray, target: np.ndarray) -> bool:
    """Whether the target repeats exactly, as the arms of an experiment often do. No series is so regular."""
    likeliest = np.argsort(-_target_autocorrelations(target), kind="stable")[:4] + 1
    return any(np.array_equal(values[lag:], values[:-lag]) for lag in likeliest)


def _inflates(target: np.ndarray, columns: np.ndarray, factor: float) -> bool:
    """Whether some column's correlation with the target varies `factor` times as much as with independent rows.

    What the target explains of a column is left out: a relevant column follows the order for that reason alone.
    """
    if not _follows_order(target):
        return False
    covariances, of_target = _autocovariances(subtract_fit(columns, target)), _target_autocorrelations(target)
    of_target = of_target * np.linspace(1, 0, len(of_target), endpoint=False)
    excess = 2 * of_target @ covariances[1:] / np.maximum(covariances[0], 1e-6 * len(columns))
    # By chance the inflation is a chi-square over its degrees of freedom, whose cube root is about normal.
    spread = 2 * np.sqrt(np.square(of_target).sum() / len(columns)) / 3
    return bool(1 + excess.max() > max(factor, (1 - spread**2 + _CLEAR * spread) ** 3))


def _most_are_smooth(target: np.ndarray, columns: np.ndarray) -> bool:
    """Whether most columns hardly move from row to row, beyond the target. Neither sorting nor batches do that."""
    unexplained = subtract_fit(columns, target)
    variances = unexplained.var(axis=0)
    is_smooth = np.diff(unexplained, axis=0).var(axis=0) < _SMOOTH * variances
    return len(variances) >= 4 and bool(is_smooth.mean() > 0.6)


def _many_wander(columns: np.ndarray) -> bool:
    """Whether many columns go up and down in steps that add up. Around a sort key, columns only scatter."""
    steps = np.diff(columns, axis=0)
    goes_both_ways = np.minimum((steps > 0).mean(axis=0), (steps < 0).mean(axis=0)) > 0.1
    adds_up = (steps[1:] + steps[:-1]).var(axis=0) > _WANDERING * steps.var(axis=0)
    return bool(np.count_nonzero(goes_both_ways & adds_up) >= max(2, columns.shape[1] / 4))


def _change_together(values: np.ndarray, columns: np.ndarray) -> bool:
    """Whether most columns jump where the target does, and the target otherwise repeats."""
    changes, steps = values[1:] != values[:-1], np.square(np.diff(columns, axis=0))
    n_changes = np.count_nonzero(changes)
    if not _FEWEST_SUBJECTS <= n_changes <= 0.6 * len(changes) or columns.shape[1] < 4:
        return False
    ratios = steps[changes].mean(axis=0) / np.maximum(steps[~changes].mean(axis=0), 1e-300)
    return bool(np.quantile(ratios, 0.35) > _JUMP)


def _bins_of_sort_key(table: Table, rows: np.ndarray) -> np.ndarray | None:
    """For these rows, the bins of a column that the table is sorted by. A counter or a clock is no such column."""
    few = rows[:: max(1, len(rows) // 256)]
    for columns in table.chunks(table.container.device):
        block, n_levels = table.peek(few, columns)
        with np.errstate(invalid="ignore"):
            steps = np.diff(block, axis=0)
        n_changes = np.count_nonzero(steps, axis=0)
        is_monotone = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
        is_in_runs = (n_changes < n_levels) & (n_levels < len(few) // 4)
        for j in np.flatnonzero((is_monotone | is_in_runs) & (n_changes > 0)).tolist():
            if n_changes[j] < _KEY_BINS or np.abs(steps[:, j]).max() > 2 * np.abs(steps[:, j]).mean():
                key = table.peek(rows, slice(columns.start + j, columns.start + j + 1))[0][:, 0]
                starts = np.maximum.accumulate(np.arange(len(key)) * np.r_[True, key[1:] != key[:-1]])
                return starts * _KEY_BINS // len(key) if n_changes[j] >= _KEY_BINS else starts
    return None
