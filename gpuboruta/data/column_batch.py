"""A stretch of a table's columns as a table of its own, for one that is too large to prepare at once."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gpuboruta.data.base_container import Container
from gpuboruta.data.table import Table
from gpuboruta.runtime.device import Array

if TYPE_CHECKING:
    from scipy.sparse import csc_array


def take_columns(table: Table, span: slice) -> Table:
    return Table(_Stretch(table.container, span), table.target, table.rows)


class _Stretch(Container):
    def __init__(self, whole: Container, span: slice) -> None:
        self._whole, self._numbers = whole, range(whole.n_columns)[span]
        super().__init__(np.broadcast_to(0, (whole.n_rows, len(self._numbers))))
        self.device = whole.device

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        return self._whole.read(self._in_whole(columns))

    def peek(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        return self._whole.peek(rows, self._in_whole(columns))

    def read_sparse(self, columns: slice) -> csc_array | None:
        return self._whole.read_sparse(self._in_whole(columns))

    def _in_whole(self, columns: slice) -> slice:
        numbers = self._numbers[columns]
        return slice(numbers.start, numbers.stop, numbers.step)
