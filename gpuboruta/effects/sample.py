"""The rows on which columns are described: all of a small table's, and a random part of a large one's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gpuboruta.data.base_container import Container
from gpuboruta.data.derived.groupings import regroup
from gpuboruta.data.design.filtered import FilteredColumns
from gpuboruta.data.excerpts import excerpt
from gpuboruta.data.table import Table
from gpuboruta.data.target import ClassTarget, Target
from gpuboruta.effects.responses import Subject
from gpuboruta.errors import InputError
from gpuboruta.runtime.pool import spans

Read = tuple[Container, np.ndarray, np.ndarray]
_FILTERED_CELLS = 1 << 22
_DRAWS = 1 << 16
_RARE_SHARE = 0.25
"""The part of the sample that is shared equally among the classes, so that a rare class keeps its rows."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows of a table, in the table's order."""

    table: Table
    subject: Subject
    weights: np.ndarray
    """The user's weights, times the number of rows that each stands for. Their mean is 1."""

    @property
    def target(self) -> Target:
        return self.table.target

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @property
    def is_filtered(self) -> bool:
        return isinstance(self.table.container, FilteredColumns)

    def read(self, positions: np.ndarray, groupings: Mapping[int, str]) -> Read:
        """These columns as the user has them, as floats of shape (k, n_rows), and their numbers of levels.

        The columns in `groupings`, which are numbered from 0, give the levels of that grouping instead.
        """
        own, seen = self.subject.container, self.table.container
        if isinstance(seen, FilteredColumns):
            part, values, n_levels = _read_filtered(own, seen, self.table.container_rows(), positions)
        else:
            part, values, n_levels = _read_plain(own, self.table.rows, positions)
        for column, grouping in groupings.items():
            values[column], n_levels[column] = regroup(part, column, grouping)
        return part, values, n_levels

    def standardise(self, scores: np.ndarray) -> np.ndarray:
        """Weighted deviations from the mean, scaled to a mean square of 1. All zero for a constant."""
        deviations = (scores - scores @ self.weights / self.n_rows) * self.weights
        size = np.sqrt(deviations @ deviations / self.n_rows)
        return deviations / size if size > 1e-9 else np.zeros(self.n_rows)


def _read_plain(container: Container, rows: np.ndarray | None, positions: np.ndarray) -> Read:
    part = excerpt(container, rows, positions)
    try:
        values, n_levels = part.read(slice(None))
    except InputError:  # Text that is plain in the whole column, such as dates, can be ambiguous in a part.
        values, n_levels = excerpt(container, None, positions).read(slice(None))
        values = values[rows]
    return part, np.array(values.T, order="C"), n_levels


def _read_filtered(own: Container, filtered: FilteredColumns, rows: np.ndarray, positions: np.ndarray) -> Read:
    """A filter needs all the rows, so a few columns are read at a time."""
    blocks, n_levels = [], []
    for span in spans(len(positions), _FILTERED_CELLS // own.n_rows):
        block, levels = filtered.read_from(excerpt(own, None, positions[span]), slice(None))
        blocks.append(block[rows].T)
        n_levels.append(levels)
    part = excerpt(own, filtered.source.container_rows()[filtered.kept[rows]], positions)
    return part, np.ascontiguousarray(np.concatenate(blocks)), np.concatenate(n_levels)


def draw_sample(table: Table, subject: Subject, size: int, rng: np.random.Generator) -> Sample:
    """About `size` rows, or all if there are not many more."""
    target = table.target
    if table.n_rows <= 2 * size:
        return _weighted(table, subject, np.ones(table.n_rows))
    chances = np.array([size / table.n_rows])
    if isinstance(target, ClassTarget):
        chances = np.clip(_RARE_SHARE * size / target.n_classes / np.maximum(target.sizes, 1), chances, 1)
    limits = np.ceil(chances * _DRAWS).astype(np.int32)
    limit_by_row = limits.take(target.values) if np.ptp(limits) else limits[:1]
    rows = np.flatnonzero(rng.integers(_DRAWS, size=table.n_rows, dtype=np.uint16) < limit_by_row)
    stands_for = _DRAWS / limit_by_row[rows] if np.ptp(limits) else np.ones(len(rows))
    return _weighted(table.take(rows), subject, stands_for)


def _weighted(table: Table, subject: Subject, stands_for: np.ndarray) -> Sample:
    given = table.target.weights
    weights = stands_for if given is None else stands_for * (given / given.max())
    return Sample(table, subject, weights / weights.mean())
