"""Finds the ways in which rows may be laid out as a grid: block after block, each with the same places in it.

A panel is such a grid, date by date or subject by subject. Its blocks and places show in columns that label them, or
in a period with which the rows repeat each other. `panels.py` decides whether a grid is a panel.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.design.filters import quick_fft_size
from gpuboruta.data.table import Table
from gpuboruta.data.taming import standardise

SMALLEST = 3
"""The fewest blocks of a grid, and the fewest rows of its usual block."""
WINDOW = 1 << 15
_MOST_COLUMNS, _MOST_LABELS = 256, 24
_GLANCE = 48
_MOST_TRIED, _MOST_PAIRED, _MOST_PERIODS = 12, 6, 3
_SPARSEST = 3
"""Places for each row of a block. With more, a label could be unique within blocks by chance."""
_REPEATED = 0.01
_CLEAR_PEAK, _CLEAR_PEAK_IF_CUT = 6, 14
"""Z-scores. A period that does not divide the rows needs more."""
_MULTIPLES = 6
_FARTHEST = 3
"""In standard deviations. A few large steps would make a peak at every distance between them."""


class Grid(NamedTuple):
    blocks: np.ndarray
    places: np.ndarray
    """For each row, from 0. Blocks ascend."""
    block_keys: tuple[int, ...] = ()
    place_keys: tuple[int, ...] = ()
    """The columns that label them, if any do."""
    is_faint: bool = False
    """Whether the rows have a clearer period, of which this one may be an echo."""


def has_blocks(table: Table) -> bool:
    """Whether the table is sorted by a column whose values repeat. It takes a glance at a few rows."""
    block = _glance(table)
    rises, falls = block[1:] > block[:-1], block[1:] < block[:-1]
    is_sorted = (rises.any(axis=0) != falls.any(axis=0)) & ~np.isnan(block).any(axis=0)
    changes = (rises | falls)[:, is_sorted]
    return bool(((changes[:_GLANCE].mean(axis=0) < 0.5) & (changes.sum(axis=0) >= SMALLEST - 1)).any())


def find_labelled_grid(table: Table) -> Grid | None:
    """The grid with the largest blocks in which one or two columns never repeat within a block."""
    glance, rows = np.sort(_glance(table), axis=0), np.arange(min(table.n_rows, WINDOW))
    is_label = (np.floor(glance) == glance).all(axis=0) & ((glance[1:] > glance[:-1]).sum(axis=0) >= SMALLEST - 1)
    values = {j: table.peek(rows, slice(j, j + 1))[0][:, 0] for j in _at_the_ends(np.flatnonzero(is_label).tolist())}
    labels = {column: _number(each) for column, each in values.items()}
    for column, by_resets, blocks in _list_blocks(values):
        for keys in _list_place_keys(labels, blocks):
            grid = _read_grid(table, column, by_resets, keys)
            if _are_places(grid.places, grid.blocks):
                return grid
    return None


def find_periodic_grids(series: np.ndarray, n_rows: int) -> Iterator[Grid]:
    """Grids of equal blocks, clearest first. `series` has the first rows of the target, and perhaps of some columns."""
    steps = np.diff(series, axis=0)
    z_scores = _find_peaks(steps)
    if series.shape[1] > 1:  # Large steps in many columns show where one series ends and the next starts.
        z_scores = np.maximum(z_scores, _find_peaks(np.abs(steps).sum(axis=1, keepdims=True)))
    periods = np.arange(2, len(z_scores))
    multiples = periods[:, None] * np.arange(1, _MULTIPLES + 1)
    is_seen = multiples < len(z_scores)
    # A period returns at each of its multiples, which chance does not.
    scores = np.where(is_seen, z_scores.take(multiples, mode="clip"), 0).sum(axis=1) / np.sqrt(is_seen.sum(axis=1))
    least = np.where(n_rows % periods == 0, _CLEAR_PEAK, _CLEAR_PEAK_IF_CUT)
    is_open = (scores > least) & (z_scores[periods] > scores / 2 / np.sqrt(is_seen.sum(axis=1)))
    for number in range(_MOST_PERIODS):
        if is_open.any():
            best = np.argmax(scores * is_open)
            period = periods[np.argmax(is_open & (periods[best] % periods == 0) & (scores > 0.7 * scores[best]))]
            if period >= SMALLEST:  # Rows that merely alternate are a series to its filter.
                yield Grid(*np.divmod(np.arange(n_rows), period))._replace(is_faint=number > 0)
            is_open &= periods % period > 0


def _find_peaks(steps: np.ndarray) -> np.ndarray:
    """For each lag, a Z-score for steps being more alike at that lag than at the two beside it.

    All lags of a slow series correlate, and those near a smooth cycle do; only a grid gives a sharp peak.
    """
    steps = standardise(standardise(steps, ranks=False).clip(-_FARTHEST, _FARTHEST), ranks=False)
    n_lags = len(steps) // SMALLEST + 2
    size = quick_fft_size(len(steps) + n_lags)
    sums = np.fft.irfft(np.square(np.abs(np.fft.rfft(steps, size, axis=0))).sum(axis=1), size)[:n_lags]
    by_chance = np.linalg.norm(steps.T @ steps) / len(steps) * np.sqrt(len(steps) - np.arange(n_lags))
    z_scores = sums / np.maximum(by_chance, 1e-300)
    return np.r_[0, z_scores[1:-1] - np.maximum(np.maximum(z_scores[:-2], z_scores[2:]), 0)]


def _glance(table: Table) -> np.ndarray:
    """The first few rows, then a few from all over the table."""
    rows = np.r_[:_GLANCE, np.linspace(_GLANCE, table.n_rows - 1, _GLANCE).astype(int)]
    return table.peek(rows, slice(0, _MOST_COLUMNS))[0]


def _at_the_ends(columns: list[int]) -> list[int]:
    """Of many, the first and the last, which is where tables have their keys."""
    return columns if len(columns) <= _MOST_LABELS else columns[: _MOST_LABELS - 6] + columns[-6:]


def _number(values: np.ndarray) -> np.ndarray:
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def _cut(values: np.ndarray, by_resets: bool) -> np.ndarray:
    """Each row's block. One ends where the value changes, or else where it turns back to count anew."""
    rises, falls = values[1:] > values[:-1], values[1:] < values[:-1]
    ends = min(rises, falls, key=np.count_nonzero) if by_resets else rises | falls
    return np.r_[0, np.cumsum(ends)]


def _list_blocks(columns: dict[int, np.ndarray]) -> list[tuple[int, bool, np.ndarray]]:
    """The distinct ways to cut the rows into blocks. Much larger blocks come first, and otherwise more even ones."""
    found: dict[bytes, tuple[float, int, bool, np.ndarray]] = {}
    for by_resets, column in itertools.product((False, True), columns):
        blocks = _cut(columns[column], by_resets)
        sizes = np.bincount(blocks)
        if SMALLEST <= len(sizes) <= len(blocks) // SMALLEST:
            found.setdefault(sizes.tobytes(), (sizes.std() / sizes.mean(), column, by_resets, blocks))
    evenest = sorted(found.values(), key=lambda way: way[0])[:_MOST_TRIED]
    return sorted((way[1:] for way in evenest), key=lambda way: round(np.log2(way[2][-1] / evenest[0][3][-1])))


def _list_place_keys(labels: dict[int, np.ndarray], blocks: np.ndarray) -> Iterator[tuple[int, ...]]:
    most = _SPARSEST * len(blocks) / (blocks[-1] + 1)
    few = [column for column, codes in labels.items() if 0 < codes.max() < most]
    for keys in itertools.chain(zip(few), itertools.combinations(few[:_MOST_PAIRED], 2)):
        if _are_places(_combine([labels[column] for column in keys]), blocks):
            yield keys


def _combine(codes: list[np.ndarray]) -> np.ndarray:
    return codes[0] if len(codes) == 1 else _number(codes[0] * (codes[1].max() + 1) + codes[1])


def _are_places(places: np.ndarray, blocks: np.ndarray) -> bool:
    n_places, n_blocks = places.max() + 1, blocks[-1] + 1
    if n_places * n_blocks > _SPARSEST * len(places) or n_places * n_blocks < (1 - _REPEATED) * len(places):
        return False
    return bool(np.count_nonzero(np.bincount(blocks * n_places + places)) >= (1 - _REPEATED) * len(places))


def _read_grid(table: Table, column: int, by_resets: bool, keys: tuple[int, ...]) -> Grid:
    rows = np.arange(table.n_rows)
    values = {j: table.peek(rows, slice(j, j + 1))[0][:, 0] for j in {column, *keys}}
    places = _combine([_number(values[j]) for j in keys])
    return Grid(_cut(values[column], by_resets), places, () if by_resets else (column,), keys)
