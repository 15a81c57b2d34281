"""What users pass beside `X` with an entry a row, such as the target and weights, in the order of `X`'s rows.

Entries pair with rows by position, unless both carry the same pandas labels in different orders.
"""

from __future__ import annotations

from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from gpuboruta.data.columns import without_int128
from gpuboruta.errors import InputError
from gpuboruta.runtime.device import to_host


class RowIndex(NamedTuple):
    """The rows of `X`: how many, and their labels if the container has any."""

    n_rows: int
    labels: pd.Index | None = None

    def read_column(self, values: object, name: str) -> pd.Series:
        """One value a row, of any type and from any container. Masked values become missing."""
        column = self._read(values, name)
        if isinstance(column, pd.DataFrame):
            if column.shape[1] != 1:
                raise InputError(f"{name} should be a 1d array, with one value a row, but its shape is {column.shape}.")
            column = column.iloc[:, 0]
        return pd.Series(column, name=name, copy=False)

    def read_columns(self, values: object, name: str) -> list[pd.Series]:
        """Like `read_column`, for any number of columns. Those of a table keep their own names."""
        data = self._read(values, name)
        if isinstance(data, pd.DataFrame):
            return [column for _, column in data.items()]
        return [pd.Series(data, name=name, copy=False)]

    def read_frame(self, values: object, name: str) -> pd.DataFrame:
        """Like `read_column`, for one column or several."""
        return pd.DataFrame(self._read(values, name))

    def _read(self, values: object, name: str) -> pd.Series | pd.DataFrame:
        data, is_labelled = _to_pandas(values, name)
        if len(data) != self.n_rows:
            raise InputError(f"X has {self.n_rows} rows but {name} has {len(data)}: inconsistent numbers of samples.")
        if is_labelled and self.labels is not None and not self.labels.equals(data.index):
            order = _match_labels(self.labels, data.index, name)
            data = data if order is None else data.iloc[order]
        return data


def _to_pandas(values: object, name: str) -> tuple[pd.Series | pd.DataFrame, bool]:
    """The values in pandas, and whether their index is the user's own."""
    if hasattr(values, "__dask_graph__") and hasattr(values, "compute"):
        values = values.compute()
    if isinstance(values, pd.Series | pd.DataFrame):
        return _in_native_types(values), True
    if isinstance(values, pd.MultiIndex):
        return values.to_frame(index=False), False
    if isinstance(values, pd.api.extensions.ExtensionArray | pd.Index) or _is_flat_list(values):
        return _in_native_types(pd.Series(values)), False
    if hasattr(values, "toarray"):  # A sparse matrix of labels.
        values = values.toarray()
    if not isinstance(values, np.ndarray):
        other = nw.from_native(values, pass_through=True, allow_series=True)
        other = other.alias(name).to_frame() if isinstance(other, nw.Series) else other
        if isinstance(other, nw.DataFrame):
            return without_int128(other).to_pandas(), other.implementation.is_pandas_like()
    try:
        array = values if isinstance(values, np.ma.MaskedArray) else to_host(values)
    except ValueError as error:
        raise InputError(f"{name} should have as many values in every row: {error}") from error
    if array.ndim not in (1, 2):
        raise InputError(f"{name} should be a 1d array, with one value a row, but its shape is {array.shape}.")
    if array.dtype.names:
        return _in_native_types(pd.DataFrame(array)), False
    array = array.astype(_native_type(array.dtype), copy=False)
    return (pd.Series(array, copy=False) if array.ndim == 1 else pd.DataFrame(array)), False


def _is_flat_list(values: object) -> bool:
    """NumPy would turn a list of words and NaN into words alone."""
    return isinstance(values, list | tuple) and len(values) > 0 and np.ndim(values[0]) == 0


def _native_type(dtype: np.dtype) -> np.dtype:
    """pandas and Arrow compute with neither big-endian numbers nor long doubles."""
    if dtype.char == "g":
        return np.dtype(np.float64)
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def _in_native_types(data: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data.apply(_in_native_types)
    if isinstance(data.dtype, np.dtype) and (wanted := _native_type(data.dtype)) != data.dtype:
        return pd.Series(data.to_numpy().astype(wanted), data.index, name=data.name)
    return data


def _match_labels(wanted: pd.Index, given: pd.Index, name: str) -> np.ndarray | None:
    """Where each wanted label is among those given, or None if they are not the same labels."""
    if wanted.dtype.kind == given.dtype.kind == "i" and wanted.to_numpy().sum() != given.to_numpy().sum():
        return None  # The usual case, told without hashing.
    both = np.concatenate([np.asarray(wanted, object), np.asarray(given, object)])
    codes, distinct = pd.factorize(both, use_na_sentinel=False)
    wanted_codes, given_codes = np.split(codes, 2)
    if np.array_equal(wanted_codes, given_codes) or not np.array_equal(np.sort(wanted_codes), np.sort(given_codes)):
        return None
    problem = f"{name} has the same index labels as X in another order"
    by_position = f"{name}.to_numpy() to pair them by position"
    if len(distinct) < len(wanted):
        raise InputError(f"{problem}, and some labels repeat. Sort both alike, or pass {by_position}.")
    # 0, 1, 2... may be labels, or just what pandas gave to values that were already in the right order.
    default = pd.RangeIndex(len(wanted))
    if default.equals(wanted) or default.equals(given):
        raise InputError(
            f"{problem}, and one of the two is merely numbered from 0, so it is unclear which rows belong "
            f"together. Pass {name}.loc[X.index] to pair them by label, or {by_position}."
        )
    return np.argsort(given_codes)[wanted_codes]
