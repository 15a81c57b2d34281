"""What every kind of table offers: a few columns at a time as floats. `containers.py` picks the kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpuboruta.data.columns import Codes, as_floats, encode, find_codes, read_text, to_arrow
from gpuboruta.data.layout_checks import unique_names
from gpuboruta.data.per_row import RowIndex
from gpuboruta.runtime.device import CPU, Array, to_host
from gpuboruta.runtime.pool import Threads

if TYPE_CHECKING:
    from scipy.sparse import csc_array


class Container(ABC):
    """A user's table."""

    def __init__(self, data: Any, names: Sequence[Hashable] | pd.Index | None = None) -> None:
        self.data = data
        self.n_rows, self.n_columns = data.shape
        self.names = None if names is None else unique_names(names)
        self.device = CPU
        self._decoded: dict[int, pa.ChunkedArray] = {}
        self._category_codes: dict[int, Codes] = {}

    @property
    def row_index(self) -> RowIndex:
        """For reading the target and whatever else has an entry a row."""
        return RowIndex(self.n_rows)

    @property
    def fewest_read(self) -> int:
        """Reading fewer columns at once than this costs nearly as much."""
        return 1

    @property
    def is_read_in_place(self) -> bool:
        """Whether `read` costs nothing, since it gives a view of the user's array."""
        return False

    def readers(self, n_threads: int) -> closing[Threads]:
        """Threads that may read it at once. Only the calling thread talks to a card."""
        return closing(Threads(1 if self.device.is_gpu else n_threads))

    @abstractmethod
    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        """Floats of shape (n_rows, k) in either layout, and each column's number of levels (0 if ordered)."""

    def peek(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        """Like `read`, for some rows and on the host."""
        block, n_levels = self.read(columns)
        with self.device.active():
            return to_host(block[self.device.put(rows)]), n_levels

    @property
    def is_sparse(self) -> bool:
        return self.read_sparse(slice(0, 1)) is not None

    def read_sparse(self, columns: slice) -> csc_array | None:
        """These columns as they are stored, if that is as a sparse matrix."""
        return None

    def select(self, positions: np.ndarray) -> object:
        """These columns, in the container they came in."""
        with self.device.active():
            return self.data[:, self.device.put(positions)]

    @cached_property
    def typed_columns(self) -> list[int]:
        """The columns that are not stored as numbers: text, categories and times."""
        return []

    def decode(self, column: int) -> pa.ChunkedArray:
        """A typed column with its text interpreted. It is kept, so that `read` need not do that again."""
        if column not in self._decoded:
            self._decoded[column] = read_text(self._cells(column), column if self.names is None else self.names[column])
        return self._decoded[column]

    def _read_typed(self, column: int, rows: np.ndarray | None) -> tuple[np.ndarray, int]:
        """A few rows mean what they do in the whole column, so that is decoded and kept for them."""
        name = column if self.names is None else self.names[column]
        if rows is None and column not in self._decoded:
            return encode(self._cells(column), name)
        cells = self.decode(column)
        if not pa.types.is_dictionary(cells.type):
            return encode(cells if rows is None else cells.take(rows), name)
        if column not in self._category_codes:
            self._category_codes[column] = find_codes(cells)
        return self._category_codes[column].read(rows)

    def reuse_decoded(self, whole: Container, rows: np.ndarray | None, positions: np.ndarray) -> None:
        """This container holds these rows and columns of `whole`, whose text need not be interpreted again."""
        for column, position in enumerate(positions.tolist()):
            if (cells := whole._decoded.get(position)) is not None:
                self._decoded[column] = cells if rows is None else cells.take(rows)

    def _cells(self, column: int) -> pa.ChunkedArray:
        return to_arrow(pd.Series(self.data[:, column], dtype=None if self.data.dtype.kind == "M" else object))


def stack_columns(columns: Iterable[tuple[np.ndarray, int]]) -> tuple[np.ndarray, np.ndarray]:
    values, n_levels = zip(*columns, strict=True)
    return np.stack(values).T, np.array(n_levels)


def as_ordered(block: Array) -> tuple[Array, np.ndarray]:
    return as_floats(block), np.zeros(block.shape[1], int)
