"""Recognises a panel that nobody declared: several series side by side, listed by date or by subject.

Filtering it as one series would miss half of its dependence, which lies between rows that are a whole block apart.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuboruta.data.design.filters import Runs, is_constant_within, subtract_fit, subtract_means
from gpuboruta.data.design.flow import Flow, measure_flow
from gpuboruta.data.design.grids import SMALLEST, WINDOW, Grid, find_labelled_grid, find_periodic_grids, has_blocks
from gpuboruta.data.table import Table
from gpuboruta.data.taming import standardise

_FEWEST_ROWS, _PROBED_ROWS = 60, 1 << 12
_PROBED_CELLS, _FEWEST_PROBED = 40 << 12, 16
_PERIOD_COLUMNS, _MOST_OUTPUTS = 8, 4
_FLOW_COLUMNS = 20
_CLEAR = 4.0
"""A Z-score."""
_INFLATION = 1.15
_FEWEST_MISLEADING = 3
"""Fewer columns that follow the places are likelier to be the factors of an experiment than to be series."""
_SMOOTH, _JUMP, _PLAIN_JUMP = 1.08, 1.2, 1.8
"""Ratios of squared steps: two rows apart to one, and across a border to within a block."""
_CYCLES = (4, 5, 7, 12, 14, 21, 24, 28, 29, 30, 31, 48, 52, 53, 96, 144, 168, 288, 336, 365, 366, 672, 1008, 1440)
"""Blocks of these sizes may be the years, weeks or days of one series."""
_PLAIN_LEAD = 0.15
"""By this much a row must follow its own past more than its neighbour, to rule out a single series."""
_LEAN = 0.25
"""The weight of each hint in `_guess_by_subject`."""
_FEW_TIMES = 32
_STRETCHES = 4


class Panel(NamedTuple):
    groups: np.ndarray
    time: np.ndarray
    keys: tuple[int, ...]
    """The columns that label its series or its few times, if the target lastingly differs between those.

    Each label leaves one independent row, too few for any test, and a model would miss them. So they are kept.
    """
    has_inferred_groups: bool = True


def find_panel(table: Table, is_suspect: bool) -> Panel | None:
    """`is_suspect` says that some rows are already known to be alike, which justifies a closer look."""
    if table.n_rows < _FEWEST_ROWS:
        return None
    for grid in _list_grids(table, is_suspect):
        if (panel := _as_panel(table, grid)) is not None:
            return panel
    return None


def _read_target(table: Table, rows: np.ndarray, n_outputs: int = _MOST_OUTPUTS) -> np.ndarray:
    contrasts = itertools.islice(table.target.take(rows).contrasts(), n_outputs)
    return standardise(np.column_stack([contrast.values for contrast in contrasts]), ranks=False)


def _list_grids(table: Table, is_suspect: bool) -> Iterator[Grid]:
    rows = np.arange(min(table.n_rows, WINDOW))
    series = _read_target(table, rows, n_outputs=1)
    if is_suspect:
        series = np.c_[series, standardise(table.peek(rows, table.spread_columns(_PERIOD_COLUMNS))[0])]
    periodic = find_periodic_grids(series, table.n_rows)
    first = list(itertools.islice(periodic, 1))
    if (is_suspect or first or has_blocks(table)) and (labelled := find_labelled_grid(table)):
        yield labelled
    yield from itertools.chain(first, periodic)


def _as_panel(table: Table, grid: Grid) -> Panel | None:
    rows = np.arange(max(min(table.n_rows, _PROBED_ROWS), int(np.searchsorted(grid.blocks, SMALLEST + 1))))
    blocks, places = grid.blocks[rows], np.unique(grid.places[rows], return_inverse=True)[1]
    if any(_is_a_factor(table.target.values[rows], labels) for labels in (blocks, places)):
        return None
    probed = table.spread_columns(max(_PROBED_CELLS // max(len(rows), _PROBED_ROWS), _FEWEST_PROBED))
    is_key = np.isin(np.arange(table.n_columns)[probed], grid.block_keys + grid.place_keys)
    target, columns = _read_target(table, rows), standardise(table.peek(rows, probed)[0][:, ~is_key])
    by_places, by_blocks = _misleading(target, columns, places, blocks), _misleading(target, columns, blocks, places)
    misleading, fewest = np.flatnonzero(by_places | by_blocks), np.clip(columns.shape[1], 1, _FEWEST_MISLEADING)
    if len(misleading) < fewest:
        return None
    flow = measure_flow(np.c_[target, columns[:, misleading[:_FLOW_COLUMNS]]], blocks, places)
    if _is_one_series(grid, flow, follows_places=by_places.sum() >= fewest):
        return None
    return _orient(table, grid, flow)


def _is_one_series(grid: Grid, flow: Flow, follows_places: bool) -> bool:
    """Any period at all cuts a single series into blocks whose rows are alike, and so do its days or years."""
    is_smooth = flow.along_blocks > _SMOOTH and flow.own_lead > -_PLAIN_LEAD
    is_arbitrary = grid.is_faint or (is_smooth and not follows_places and not grid.place_keys)
    if is_arbitrary or (is_smooth and grid.places.max() + 1 in _CYCLES):
        return flow.jump < _PLAIN_JUMP
    return is_smooth and not follows_places and flow.jump < _JUMP


def _orient(table: Table, grid: Grid, flow: Flow) -> Panel:
    """Decide which of blocks and places are the series."""
    is_by_subject = flow.time_lead + _LEAN * _guess_by_subject(table, grid) > 0
    axes = [(grid.places, grid.place_keys), (grid.blocks, grid.block_keys)]
    (groups, group_keys), (time, time_keys) = axes[::-1] if is_by_subject else axes
    target = _read_target(table, np.arange(table.n_rows))
    keys = group_keys if group_keys and _differ_lastingly(target, groups, time) else ()
    if time_keys and time.max() < _FEW_TIMES and _differ_lastingly(target, time, groups):
        keys += time_keys
    return Panel(groups, time, keys)


def _guess_by_subject(table: Table, grid: Grid) -> int:
    """Positive if blocks seem to be the subjects: a category names subjects, and there are often more times."""
    both_keys = grid.block_keys, grid.place_keys
    named = [any(table.peek(np.arange(1), slice(j, j + 1))[1][0] for j in keys) for keys in both_keys]
    return 2 * (named[0] - named[1]) + int(np.sign(grid.places.max() - grid.blocks.max()))


def _is_a_factor(target: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a few labels are the target itself, as the doses of an experiment are. Subjects would share targets."""
    n_labels = labels.max() + 1
    return n_labels <= _FEW_TIMES and is_constant_within(target, labels) and len(np.unique(target)) > n_labels / 2


def _misleading(target: np.ndarray, columns: np.ndarray, labels: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The mask of the columns in which rows with one label are alike, as they are in the target.

    What the other axis or the target explains of a column does not count.
    """
    target, columns = subtract_means(target, across), subtract_means(columns, across)
    runs = Runs.by_label(np.arange(len(labels)), labels)
    unexplained = subtract_fit(columns, target)
    n_others = np.array([2.0, runs.sizes @ (runs.sizes - 1) / len(target)])[:, None]
    by_chance = np.sqrt(2 / (n_others * len(target)))
    of_target, of_columns = (_likeness(values, runs) for values in (target, unexplained))
    of_target = np.where(of_target > _CLEAR * by_chance, of_target, 0).max(axis=1, keepdims=True)
    inflation = 1 + (n_others * of_target * np.where(of_columns > _CLEAR * by_chance, of_columns, 0)).max(axis=0)
    return inflation > _INFLATION


def _likeness(values: np.ndarray, runs: Runs) -> np.ndarray:
    """Shape (2, k): the correlation of neighbours in a run, and of any two of its rows. The values must be centred."""
    listed, follows = values[runs.rows], np.flatnonzero(runs.places)
    squares = np.square(listed).sum(axis=0)
    neighbours = (listed[follows] * listed[follows - 1]).mean(axis=0)
    any_two = (np.square(np.add.reduceat(listed, runs.starts)).sum(axis=0) - squares) / (runs.sizes @ (runs.sizes - 1))
    return np.stack([neighbours, any_two]) / np.maximum(squares / len(listed), 1e-6)


def _differ_lastingly(target: np.ndarray, labels: np.ndarray, across: np.ndarray) -> bool:
    """An F-test of the labels on the means of a few long stretches of the other axis, which are nearly independent."""
    from scipy.special import fdtrc  # Slow to import, and most tables never come here.

    stretches = across * _STRETCHES // (across.max() + 1)
    cells = Runs.by_label(np.arange(len(labels)), labels * _STRETCHES + stretches)
    means = cells.means(subtract_means(target, across)[cells.rows])
    own = labels[cells.rows[cells.starts]]
    within, total = (np.square(subtract_means(means, strata)).sum(axis=0) for strata in (own, None))
    freedom = own.max(), max(len(own) - own.max() - 1, 1)
    ratios = (total - within) / freedom[0] / np.maximum(within / freedom[1], 1e-300)
    return bool(fdtrc(*freedom, ratios.max()) < 1e-3)
