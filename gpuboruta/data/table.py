"""A checked table with its target, read a few columns at a time."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.data.base_container import Container
from gpuboruta.data.categories import MAX_PLAIN_LEVELS, encode_by_target, stride_for
from gpuboruta.data.containers import Partitioned, wrap
from gpuboruta.data.derived.extended import Derived
from gpuboruta.data.read_target import read_target
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.target import Target
from gpuboruta.data.weights import ClassWeight
from gpuboruta.errors import InputError
from gpuboruta.runtime.device import Array, Device, device_of, to_host
from gpuboruta.runtime.pool import spans

MAX_ROWS = 2**31 - 1
MAX_COLUMNS = 2**23


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of non-zero weight of a user's table."""

    container: Container
    target: Target
    rows: np.ndarray | None = None
    """The container's rows that take part, in the order they are read, or None for all as they stand."""
    derived: Derived | None = None
    """Set if some columns have further readings. Those that were made are the container's last columns."""
    n_given: int = 0
    """How many of the last columns are not to be judged, but to be in a model from the start."""
    series: Table | None = None
    """If these rows were filtered out of one series in time, that series."""

    @property
    def n_rows(self) -> int:
        return self.target.n_rows

    @property
    def design(self) -> RowDesign:
        return self.target.design

    @property
    def n_columns(self) -> int:
        return self.container.n_columns

    @property
    def names(self) -> pd.Index:
        """The user's names, or x0, x1..."""
        if self.container.names is not None:
            return self.container.names
        numbers = pa.array(np.arange(self.n_columns)).cast(pa.string())
        return pd.Index(pc.binary_join_element_wise("x", numbers, "").to_pandas())

    def take(self, rows: np.ndarray) -> Table:
        """A view of these rows, in this order."""
        return replace(self, target=self.target.take(rows), rows=rows if self.rows is None else self.rows[rows])

    def with_design(self, groups: np.ndarray | None, time: np.ndarray | None) -> Table:
        return replace(self, target=replace(self.target, design=RowDesign(self.n_rows, groups, time)))

    def spread_columns(self, most: int) -> slice:
        """At most so many columns, from all over the table."""
        step = max(1, self.n_columns // most)
        return slice(0, min(step * most, self.n_columns), step)

    def peek(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        """Some of this view's rows on the host, as `Container.peek` gives them."""
        return self.container.peek(rows if self.rows is None else self.rows[rows], columns)

    def sample(self, rng: np.random.Generator) -> Table:
        """A view in random order, in which weights have become each row's chance of taking part."""
        return self.take(self.target.sample_rows(rng))

    def container_rows(self) -> np.ndarray:
        """For each row of this view, its number in the container."""
        return np.arange(self.n_rows) if self.rows is None else self.rows

    def chunks(self, device: Device) -> list[slice]:
        """Groups of columns to read at once: a small part of the table, and whole cache lines if possible."""
        n_rows = self.container.n_rows
        few = min(16, max(self.container.fewest_read, self.n_columns // 16, (1 << 20) // n_rows))
        return spans(self.n_columns, max(few, 2 * device.tile // n_rows))

    def read_block(self, columns: slice, max_levels: int = MAX_PLAIN_LEVELS) -> tuple[Array, np.ndarray]:
        """Columns where the container has them, with all its rows, and each one's number of levels.

        The floats have shape (n_container_rows, k) and any layout, and may be the user's own memory. Categories of
        more than `max_levels` are encoded by the target, for which this view's rows must be in random order.
        """
        block, n_levels = self.container.read(columns)
        home = device_of(block)
        for j in np.flatnonzero(n_levels > max_levels).tolist():
            with home.active():
                column, rows = to_host(block[:, j]), self.container_rows()
                column[rows], n_levels[j] = self.encode_levels(column[rows], range(self.n_columns)[columns][j])
                block[:, j] = home.put(column)
        return block, n_levels

    def encode_levels(self, codes: np.ndarray, column: int) -> tuple[np.ndarray, int]:
        """A category of many levels as `encode_by_target` gives it. `codes` are in this view's order."""
        return encode_by_target(codes, self.target, stride_for(column, self.n_rows))

    def read(self, columns: slice, device: Device, max_levels: int = MAX_ROWS) -> tuple[Array, np.ndarray]:
        """Like `read_block`, but a new array of shape (k, n_rows) on the device, in this view's order."""
        block, n_levels = self.read_block(columns, max_levels)
        block = device.put(block)
        values = block.T
        if block.strides[0] > block.strides[1]:  # Row-major: turn it a tile at a time, so the work stays in cache.
            values = device.xp.empty(values.shape, block.dtype)
            for span in spans(len(block), max(64, device.tile // 8 // block.shape[1])):
                values[:, span] = block[span].T
        return values.take(device.put(self.container_rows()), axis=1), n_levels


def read_table(
    X: object,
    y: object,
    task: str = "auto",
    sample_weight: object = None,
    class_weight: ClassWeight = None,
    partitioned: bool = False,
) -> Table:
    """Check a user's table, target and weights. No column is read yet.

    A Dask collection is accepted only if the caller can deal with a `partitioned` table.
    """
    container = X if isinstance(X, Container) else wrap(X)
    if isinstance(container, Partitioned):
        if not partitioned:
            raise InputError(
                "X is a Dask collection. Pass client= to work on it in place, or compute it first. "
                "MinimalSubset takes no client, and needs it computed."
            )
        container.count_rows()
    shape = (container.n_rows, container.n_columns)
    for size, most, what in zip(shape, (MAX_ROWS, MAX_COLUMNS), ("sample", "feature"), strict=True):
        if size == 0:
            empty = "rows" if what == "sample" else "columns"
            raise InputError(f"The table has no {empty}: 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")
        if size > most:
            raise InputError(f"The table has {size:,} {what}s; the most supported is {most:,}.")
    target, rows = read_target(y, container.row_index, task, sample_weight, class_weight)
    return Table(container, target, rows)
