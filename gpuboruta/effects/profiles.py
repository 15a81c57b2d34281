"""The few numbers that an effect's plot needs, so that a result can be drawn without its table."""

from __future__ import annotations

import datetime
import math
from collections.abc import Hashable
from functools import cache
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.derived.groupings import level_labels
from gpuboruta.data.excerpts import read_cells
from gpuboruta.effects.batch import Batch
from gpuboruta.effects.bins import MISSING, MOST_LEVELS
from gpuboruta.effects.responses import Response
from gpuboruta.result import Profile, Scale

_ROWS_PER_POINT, _MOST_POINTS, _MOST_LEVELS_SHOWN = 15, 40, 12
_GRID_GROUPS, _GRID_LEVELS = 5, 8
_PICKS = (np.arange(15) + 0.5) / 15
"""Where rows are picked from a group, to find a typical value."""


class _Grouped(NamedTuple):
    scale: Scale
    groups: np.ndarray
    """Each row's place on the scale."""


class Profiler:
    """Averages a response over the groups of one column, or of two crossed."""

    def __init__(self, batch: Batch) -> None:
        self._excerpt = batch.excerpt
        self._groupings = batch.groupings
        self._is_filtered = batch.sample.is_filtered
        self._bins = batch.bins
        self._grouped = cache(self._group)
        self._weights = batch.sample.weights

    def profile(self, columns: list[int], names: list[Hashable], response: Response) -> Profile:
        if len(columns) == 1:
            n_points = min(max(self._bins.n_rows // _ROWS_PER_POINT, _GRID_GROUPS), _MOST_POINTS)
            grouped = [self._grouped(columns[0], n_points, _MOST_LEVELS_SHOWN)]
        else:
            n_groups = min(max(int((self._bins.n_rows / _ROWS_PER_POINT) ** 0.5), 2), _GRID_GROUPS)
            grouped = [self._grouped(column, n_groups, _GRID_LEVELS) for column in columns]
        shape = tuple(len(each.scale.labels) for each in grouped)
        cells, n_cells = grouped[0].groups.astype(np.intp), math.prod(shape)
        if len(grouped) > 1:
            cells = cells * shape[1] + grouped[1].groups
        weights = self._weights
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            sizes, sums = np.bincount(cells, weights, n_cells), np.bincount(cells, weights * response.values, n_cells)
            means = sums / sizes
            deviations = weights * (response.values - means.take(cells))
            squares = np.bincount(cells, deviations * deviations, n_cells)
            # A group of one row, or of rows that all agree, is given some of the others' variance.
            errors = np.sqrt(squares + squares.sum() / len(weights)) / sizes
            scales, overall = tuple(each.scale for each in grouped), float(sums.sum() / sizes.sum())
        means, errors = means.reshape(shape), errors.reshape(shape)
        bounds = float(response.values.min()), float(response.values.max())
        return Profile(tuple(names), response.measure, scales, means, errors, overall, bounds)

    def _group(self, column: int, n_groups: int, most_levels: int) -> _Grouped:
        """The groups of values come first, then any rare levels together, then the missing values."""
        bins, counts = self._bins, self._bins.counts[column]
        rare, missing = MOST_LEVELS + 1, MOST_LEVELS + 2
        cycle = level_labels(self._groupings.get(column, ""))
        if bins.is_category[column]:
            by_bin = np.arange(bins.width)
            by_bin[1 + np.argsort(-counts[1 : bins.rest], kind="stable")[len(cycle or ()) or most_levels :]] = rare
            by_bin[bins.rest] = rare
        else:
            by_bin = bins.merge(column, n_groups)
        by_bin[MISSING] = missing
        filled = np.array(sorted(set(by_bin[counts > 0].tolist())))
        groups = np.searchsorted(filled, by_bin).astype(np.uint8).take(bins.numbers[column])
        rows = _typical_rows(bins.values[column], groups)[filled < rare]
        if cycle:
            labels = [cycle[int(code)] for code in bins.values[column, rows]]
        elif self._is_filtered and not bins.is_category[column]:
            labels = _spell(bins.values[column, rows].tolist())
        else:
            labels = _spell(read_cells(self._excerpt, rows, column))
        n_ordered = len(labels) if cycle or not bins.is_category[column] else 0
        labels += ["(other)"] * (rare in filled[-2:].tolist()) + ["NaN"] * int(filled[-1] == missing)
        return _Grouped(Scale(tuple(labels), n_ordered), groups)


def _typical_rows(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group, a row whose value is near its median."""
    sizes = np.bincount(groups)
    places = (np.cumsum(sizes) - sizes)[:, None] + (sizes[:, None] * _PICKS).astype(int)
    rows = np.argsort(groups, kind="stable")[places]
    return rows[np.arange(len(rows)), np.argsort(values[rows], kind="stable")[:, len(_PICKS) // 2]]


def _spell(cells: list[object]) -> list[str]:
    """Short labels, with as many digits as it takes to tell them apart."""
    for digits in (3, 5, 8, 17):
        labels = [_spell_cell(cell, digits) for cell in cells]
        if len(set(labels)) == len(labels):
            break
    return labels


def _spell_cell(cell: object, digits: int) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if 10**digits <= abs(cell) < 1e10 else f"{cell:.{digits}g}"
    if isinstance(cell, datetime.datetime | np.datetime64):
        return str(pd.Timestamp(cell))[: 10 if digits == 3 else 19]
    return _spell_cell(float(cell), digits) if isinstance(cell, Real) and not isinstance(cell, bool) else str(cell)
