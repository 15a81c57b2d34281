"""Arrays, frames and sparse matrices behind one interface. None is copied whole or modified."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from gpuboruta.data.columns import Codes, as_floats, encode, find_codes, read_text, to_arrow, without_int128
from gpuboruta.data.layout_checks import checked_shape, unique_names
from gpuboruta.data.per_row import RowIndex
from gpuboruta.errors import InputError
from gpuboruta.runtime.device import CPU, Array, device_of, is_on_gpu, open_card, to_host

if TYPE_CHECKING:
    import cudf
    from anndata import AnnData
    from scipy.sparse import csc_array

PandasT = TypeVar("PandasT", pd.DataFrame, pd.Series)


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


class _Dense(Container):
    def __init__(self, data: Array) -> None:
        super().__init__(data)
        self.device = device_of(data)

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        if self.data.dtype.kind in "OUST":
            return _stack(self._read_typed(column, None) for column in range(self.n_columns)[columns])
        with self.device.active():
            return _ordered(self.data[:, columns])

    @cached_property
    def typed_columns(self) -> list[int]:
        return list(range(self.n_columns)) if self.data.dtype.kind in "OUSTM" else []

    def peek(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        if self.data.dtype.kind in "OUST":
            return _stack(self._read_typed(column, rows) for column in range(self.n_columns)[columns])
        with self.device.active():
            return _ordered(to_host(self.data[:, columns][self.device.put(rows)]))


class _Sparse(Container):
    @cached_property
    def _by_column(self) -> csc_array:
        return self.data.tocsc()

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        return _ordered(self._by_column[:, columns].toarray(order="F"))

    def read_sparse(self, columns: slice) -> csc_array:
        return self._by_column[:, columns]

    def peek(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        return _ordered(self._by_column[:, columns][rows].toarray(order="F"))

    def select(self, positions: np.ndarray) -> object:
        sliceable = self.data if self.data.format in ("csr", "csc") else self.data.tocsr()
        return sliceable[:, positions].asformat(self.data.format)


class _Pandas(Container):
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
            return _ordered((column if rows is None else column.take(rows))[:, None])
        # Wide frames are fast only when the columns of one plain type move together.
        groups: dict[str, list[int]] = defaultdict(list)
        for j, dtype in enumerate(dtypes):
            groups[dtype.char if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else ""].append(j)
        others = groups.pop("", [])
        if len(groups) == 1 and not others:
            return _ordered(_rows_of(self.data.iloc[:, columns], rows).to_numpy())
        read = {j: self._read_other(positions[j], rows) for j in others}
        if not groups:
            return _stack(read.values())
        frame = self.data.iloc[:, columns]
        values, n_levels = (
            np.empty((len(dtypes), self.n_rows if rows is None else len(rows))),
            np.zeros(len(dtypes), int),
        )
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


class _Frame(Container):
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
        return _stack(read.get(column) or self._read_typed(column, rows) for column in positions)

    def select(self, positions: np.ndarray) -> object:
        return self.data[:, positions.tolist()].to_native()

    @cached_property
    def typed_columns(self) -> list[int]:
        return [j for j, kind in enumerate(self.data.schema.dtypes()) if not (kind.is_numeric() or kind == nw.Boolean)]

    def _cells(self, column: int) -> pa.ChunkedArray:
        return self.data[:, column : column + 1].to_arrow().column(0)


class _Cudf(Container):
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
        return _Pandas(_in_native_order(X))
    if hasattr(X, "__dask_graph__"):
        return Partitioned(checked_shape(X) if hasattr(X, "dtype") else X)
    if _is_instance(X, "cudf", "DataFrame"):
        return _Cudf(X)
    if _is_instance(X, "anndata", "AnnData"):
        return _Annotated(X)
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(X):
        return _Sparse(checked_shape(X))
    if is_on_gpu(X):
        return _Dense(checked_shape(X))
    if isinstance(X, np.ma.MaskedArray):
        return _Pandas(pd.DataFrame(checked_shape(X)))
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Column names must be unique. {error}") from error
    if isinstance(frame, nw.DataFrame):
        return _Frame(frame)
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


def _list_typed(frame: pd.DataFrame | cudf.DataFrame) -> list[int]:
    return [j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]


def _rows_of(data: PandasT, rows: np.ndarray | None) -> PandasT:
    return data if rows is None else data.take(rows)


def _stack(columns: Iterable[tuple[np.ndarray, int]]) -> tuple[np.ndarray, np.ndarray]:
    values, n_levels = zip(*columns, strict=True)
    return np.stack(values).T, np.array(n_levels)


def _ordered(block: Array) -> tuple[Array, np.ndarray]:
    return as_floats(block), np.zeros(block.shape[1], int)


def _in_native_order(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas cannot pick rows from big-endian columns, which FITS and some HDF5 files give."""
    dtypes = frame.dtypes.items()
    native = {name: each.newbyteorder("=") for name, each in dtypes if isinstance(each, np.dtype) and not each.isnative}
    return frame.astype(native) if native else frame
