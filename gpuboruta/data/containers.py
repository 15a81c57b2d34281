"""Arrays, frames and sparse matrices behind one interface. None is copied whole or modified."""

from __future__ import annotations

import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from gpuboruta.data.base_container import Container, as_ordered, stack_columns
from gpuboruta.data.frames import CudfFrame, NarwhalsFrame, PandasFrame, in_native_order
from gpuboruta.data.layout_checks import checked_shape
from gpuboruta.data.per_row import RowIndex
from gpuboruta.errors import InputError
from gpuboruta.runtime.device import Array, device_of, is_on_gpu, to_host

if TYPE_CHECKING:
    from anndata import AnnData
    from scipy.sparse import csc_array


class _Dense(Container):
    def __init__(self, data: Array) -> None:
        super().__init__(data)
        self.device = device_of(data)

    @property
    def is_read_in_place(self) -> bool:
        return self.data.dtype in (np.float32, np.float64)

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        if self.data.dtype.kind in "OUST":
            return stack_columns(self._read_typed(column, None) for column in range(self.n_columns)[columns])
        with self.device.active():
            return as_ordered(self.data[:, columns])

    @cached_property
    def typed_columns(self) -> list[int]:
        return list(range(self.n_columns)) if self.data.dtype.kind in "OUSTM" else []

    def peek(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        if self.data.dtype.kind in "OUST":
            return stack_columns(self._read_typed(column, rows) for column in range(self.n_columns)[columns])
        with self.device.active():
            return as_ordered(to_host(self.data[:, columns][self.device.put(rows)]))


class _Sparse(Container):
    @cached_property
    def _by_column(self) -> csc_array:
        return self.data.tocsc()

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        return as_ordered(self._by_column[:, columns].toarray(order="F"))

    def read_sparse(self, columns: slice) -> csc_array:
        return self._by_column[:, columns]

    def peek(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        return as_ordered(self._by_column[:, columns][rows].toarray(order="F"))

    def select(self, positions: np.ndarray) -> object:
        sliceable = self.data if self.data.format in ("csr", "csc") else self.data.tocsr()
        return sliceable[:, positions].asformat(self.data.format)


class _Annotated(Container):
    """An AnnData: its matrix `X`, with the names of its variables and the labels of its observations."""

    def __init__(self, data: AnnData) -> None:
        super().__init__(data, data.var_names)

    @cached_property
    def _matrix(self) -> Container:
        matrix = (self.data.to_memory() if self.data.isbacked else self.data).X
        if matrix is None:
            raise InputError("The AnnData has no matrix X. Set X to the layer that should be used.")
        return wrap(matrix)

    @property
    def row_index(self) -> RowIndex:
        return RowIndex(self.n_rows, self.data.obs_names)

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        return self._matrix.read(columns)

    def peek(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        return self._matrix.peek(rows, columns)

    def read_sparse(self, columns: slice) -> csc_array | None:
        return self._matrix.read_sparse(columns)

    def select(self, positions: np.ndarray) -> object:
        view = self.data[:, positions]
        return view.to_memory() if view.isbacked else view.copy()


class Partitioned(Container):
    """A Dask DataFrame or array. Its partitions are read by `gpuboruta.cluster`, where they are."""

    def __init__(self, data: Any) -> None:
        super().__init__(data, getattr(data, "columns", None))

    def count_rows(self) -> None:
        """This may take a pass over the data, which `select` has no need of."""
        if self.names is None and np.isnan(self.n_rows):
            self.data = self.data.copy().compute_chunk_sizes()
        self.n_rows = len(self.data)

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        raise InputError("A Dask collection cannot be read in one process. Compute it first.")

    def select(self, positions: np.ndarray) -> object:
        return self.data[:, positions] if self.names is None else self.data.iloc[:, positions.tolist()]


def wrap(X: Any) -> Container:
    """The container for any supported table. Anything else must convert to a 2-D NumPy array."""
    if isinstance(X, pd.DataFrame):
        return PandasFrame(in_native_order(X))
    if hasattr(X, "__dask_graph__"):
        return Partitioned(checked_shape(X) if hasattr(X, "dtype") else X)
    if _is_instance(X, "cudf", "DataFrame"):
        return CudfFrame(X)
    if _is_instance(X, "anndata", "AnnData"):
        return _Annotated(X)
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(X):
        return _Sparse(checked_shape(X))
    if is_on_gpu(X):
        return _Dense(checked_shape(X))
    if isinstance(X, np.ma.MaskedArray):
        return PandasFrame(pd.DataFrame(checked_shape(X)))
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Column names must be unique. {error}") from error
    if isinstance(frame, nw.DataFrame):
        return NarwhalsFrame(frame)
    if isinstance(frame, nw.LazyFrame):
        raise InputError(f"X is a lazy {type(X).__name__}. Collect it first.")
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise InputError(f"X should have as many values in every row: {error}") from error
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):  # Rows that mix numbers and words.
        array = np.asarray(X, dtype=object)
    return _Dense(checked_shape(array))


def _is_instance(X: object, module: str, name: str) -> bool:
    """Never imports the module: if nothing else has, `X` cannot be of its type."""
    return isinstance(X, getattr(sys.modules.get(module), name, ()))
