"""Data frames as containers: those of pandas, of cuDF, and whatever narwhals reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from gpuboruta.data.base_container import Container, as_ordered, stack_columns
from gpuboruta.data.columns import as_floats, encode, to_arrow, without_int128
from gpuboruta.data.per_row import RowIndex
from gpuboruta.runtime.device import Array, open_card

if TYPE_CHECKING:
    import cudf

PandasT = TypeVar("PandasT", pd.DataFrame, pd.Series)


class PandasFrame(Container):
    def __init__(self, data: pd.DataFrame) -> None:
        super().__init__(data, data.columns)

    @property
    def row_index(self) -> RowIndex:
        return RowIndex(self.n_rows, self.data.index)

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        return self._read(columns, None)

    def peek(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        return self._read(columns, rows)

    def _read(self, columns: slice, rows: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        positions, dtypes = range(self.n_columns)[columns], self._dtypes[columns]
        if len(positions) == 1 and isinstance(dtypes[0], np.dtype) and dtypes[0].kind in "biuf":
            column = self.data.iloc[:, positions[0]].to_numpy()
            return as_ordered((column if rows is None else column.take(rows))[:, None])
        # Wide frames are fast only when the columns of one plain type move together.
        groups: dict[str, list[int]] = defaultdict(list)
        for j, dtype in enumerate(dtypes):
            groups[dtype.char if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else ""].append(j)
        others = groups.pop("", [])
        if len(groups) == 1 and not others:
            return as_ordered(_rows_of(self.data.iloc[:, columns], rows).to_numpy())
        read = {j: self._read_other(positions[j], rows) for j in others}
        if not groups:
            return stack_columns(read.values())
        frame = self.data.iloc[:, columns]
        values = np.empty((len(dtypes), self.n_rows if rows is None else len(rows)))
        n_levels = np.zeros(len(dtypes), int)
        for alike in groups.values():
            values[alike] = as_floats(_rows_of(frame.iloc[:, alike], rows).to_numpy()).T
        for j, column in read.items():
            values[j], n_levels[j] = column
        return values.T, n_levels

    def _read_other(self, column: int, rows: np.ndarray | None) -> tuple[np.ndarray, int]:
        """A typed column, or numbers that may have a mask of missing ones."""
        if self._dtypes[column].kind not in "biuf":
            return self._read_typed(column, rows)
        return encode(to_arrow(_rows_of(self.data.iloc[:, column], rows)), self.data.columns[column])

    @cached_property
    def _dtypes(self) -> np.ndarray:
        return self.data.dtypes.to_numpy()

    def select(self, positions: np.ndarray) -> object:
        return self.data.iloc[:, positions]

    @cached_property
    def typed_columns(self) -> list[int]:
        return _list_typed(self.data)

    def _cells(self, column: int) -> pa.ChunkedArray:
        return to_arrow(self.data.iloc[:, column])


class NarwhalsFrame(Container):
    """polars, pyarrow and whatever else narwhals reads."""

    names: pd.Index

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        super().__init__(frame, frame.columns)

    @property
    def row_index(self) -> RowIndex:
        return RowIndex(self.n_rows, nw.maybe_get_index(self.data))

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        return self._read(columns, None)

    def peek(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        return self._read(columns, rows)

    def _read(self, columns: slice, rows: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        positions, typed = range(self.n_columns)[columns], set(self.typed_columns)
        numbers = [column for column in positions if column not in typed]
        frame = self.data[:, numbers if typed else columns]
        # Only the leading columns are data: a frame may append its index.
        cells = without_int128(frame if rows is None else frame[rows, :]).to_arrow().columns if numbers else []
        read = {column: encode(each, self.names[column]) for column, each in zip(numbers, cells, strict=False)}
        return stack_columns(read.get(column) or self._read_typed(column, rows) for column in positions)

    def select(self, positions: np.ndarray) -> object:
        return self.data[:, positions.tolist()].to_native()

    @cached_property
    def typed_columns(self) -> list[int]:
        return [j for j, kind in enumerate(self.data.schema.dtypes()) if not (kind.is_numeric() or kind == nw.Boolean)]

    def _cells(self, column: int) -> pa.ChunkedArray:
        return self.data[:, column : column + 1].to_arrow().column(0)


class CudfFrame(Container):
    """A cuDF frame. Its numeric columns never leave the card; the others are decoded on the host."""

    def __init__(self, data: cudf.DataFrame) -> None:
        super().__init__(data, data.columns)
        self.device = open_card(None)

    @property
    def row_index(self) -> RowIndex:
        return RowIndex(self.n_rows, self.data.index.to_pandas())

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        with self.device.active():
            values, n_levels = zip(*map(self._read_column, self.data.columns[columns]), strict=True)
            return self.device.xp.stack(values).T, np.array(n_levels)

    def _read_column(self, name: Hashable) -> tuple[Array, int]:
        column = self.data[name]
        if column.dtype.kind not in "biuf":
            values, n_levels = self._read_typed(self.data.columns.get_loc(name), None)
            return self.device.put(values), n_levels
        filled = column.fillna(column.dtype.type(0)) if column.null_count else column
        values = as_floats(filled.to_cupy()[:, None])[:, 0]
        return self.device.xp.where(column.isna().to_cupy(), np.nan, values) if column.null_count else values, 0

    def select(self, positions: np.ndarray) -> object:
        return self.data.iloc[:, positions.tolist()]

    @cached_property
    def typed_columns(self) -> list[int]:
        return _list_typed(self.data)

    def _cells(self, column: int) -> pa.ChunkedArray:
        return pa.chunked_array([self.data[self.data.columns[column]].to_arrow()])


def _list_typed(frame: pd.DataFrame | cudf.DataFrame) -> list[int]:
    return [j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]


def _rows_of(data: PandasT, rows: np.ndarray | None) -> PandasT:
    return data if rows is None else data.take(rows)


def in_native_order(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas cannot pick rows from big-endian columns, which FITS and some HDF5 files give."""
    dtypes = frame.dtypes.items()
    native = {name: each.newbyteorder("=") for name, each in dtypes if isinstance(each, np.dtype) and not each.isnative}
    return frame.astype(native) if native else frame
