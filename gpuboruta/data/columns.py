"""One column of any type as floats that keep its order, or as category codes. Missing is NaN."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable
from fractions import Fraction
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from narwhals.stable.v2.typing import IntoDataFrameT

from gpuboruta.data.cells import read_stored_text
from gpuboruta.errors import InputError
from gpuboruta.runtime.device import Array, device_of

EXACT_INTEGERS = 2**53
_SORTED_LEVELS = 1000


def as_floats(block: Array) -> Array:
    """A 2-D block of plain numbers or times as floats, without merging distinct values."""
    if block.dtype in (np.float32, np.float64):
        return block
    if block.dtype.itemsize <= 2:
        return block.astype(np.float32)
    if block.dtype.kind in "mM":
        return np.where(np.isnat(block), np.nan, as_floats(block.astype(np.int64)))
    floats = block.astype(np.float64)
    if block.dtype.kind in "iu" and block.dtype.itemsize == 8 and block.size:
        xp = device_of(block).xp
        if max(float(floats.max()), -float(floats.min())) >= EXACT_INTEGERS:
            for j in xp.flatnonzero(xp.abs(floats).max(axis=0) >= EXACT_INTEGERS).tolist():
                floats[:, j] = xp.unique(block[:, j], return_inverse=True)[1]
    return floats


def to_arrow(column: pd.Series) -> pa.ChunkedArray:
    """A pandas column in Arrow. One that mixes types, such as numbers and a "?", becomes text for `encode`."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column.array), name=column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, categories = column.array.codes, column.dtype.categories
        is_plain = isinstance(categories.dtype, np.dtype) and categories.dtype.kind in "iuf"
        labels = pa.array(categories.to_numpy()) if is_plain else to_arrow(categories.to_series()).combine_chunks()
        if not pa.types.is_primitive(labels.type):  # Intervals, say. Only their order is used.
            labels = labels if _is_text(labels.type) else pa.array(np.arange(len(labels)))
        indices = pa.array(codes, mask=codes < 0 if codes.min(initial=0) < 0 else None)
        array = pa.DictionaryArray.from_arrays(indices, labels, ordered=column.dtype.ordered, safe=False)
    else:
        try:
            array = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            if column.dtype.kind == "c":
                raise InputError(f"Complex data not supported: column {column.name!r}.") from None
            array = pa.array(column.map(_spell, na_action="ignore"), from_pandas=True)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _spell(value: object) -> str:
    return str(float(value) if isinstance(value, Fraction) else value)


def without_int128(frame: nw.DataFrame[IntoDataFrameT]) -> nw.DataFrame[IntoDataFrameT]:
    """Arrow has no 128-bit integers, so polars' go through text, which loses no digit."""
    if not frame.implementation.is_polars():
        return frame
    wide = [name for name, dtype in frame.schema.items() if dtype in (nw.Int128, nw.UInt128)]
    return frame.with_columns(*(frame[name].cast(nw.String) for name in wide)) if wide else frame


def read_text(column: pa.ChunkedArray, name: Hashable) -> pa.ChunkedArray:
    """Plain text as the numbers or dates that it spells, if it does, else as a category. Other types stay."""
    if not _is_text(column.type):
        return column
    with contextlib.suppress(pa.ArrowInvalid):  # Bytes need not be text.
        column = column.cast(pa.large_string())
    labels = column.dictionary_encode()
    return read_stored_text(labels, name) if column.type == pa.large_string() else labels


def encode(column: pa.ChunkedArray, name: Hashable) -> tuple[np.ndarray, int]:
    """The column's values as floats, and its number of levels: 0 if it is ordered, else the codes' range."""
    column = read_text(column, name)
    kind = column.type
    if pa.types.is_floating(kind):
        return as_floats(column.to_numpy()[:, None])[:, 0], 0
    if isinstance(kind, pa.BaseExtensionType):
        return encode(pa.chunked_array([column.combine_chunks().storage]), name)
    if pa.types.is_dictionary(kind):
        return find_codes(column).read()
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        column = column.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
    elif pa.types.is_decimal(kind):
        return _decimals_as_floats(column), 0
    elif pa.types.is_boolean(kind) or pa.types.is_null(kind):
        column = column.cast(pa.float64())
    elif not pa.types.is_integer(kind):
        raise InputError(f"Column {name!r} holds {kind}, which is neither a number, a time nor a category.")
    if column.null_count == 0 or pa.types.is_floating(column.type):
        return as_floats(column.to_numpy()[:, None])[:, 0], 0
    values = as_floats(column.fill_null(0).to_numpy()[:, None])[:, 0]
    values[column.is_null().to_numpy()] = np.nan
    return values, 0


def _decimals_as_floats(column: pa.ChunkedArray) -> np.ndarray:
    """The values, or their ranks if floats would merge over a tenth of them."""
    floats = column.cast(pa.float64())
    if pc.count_distinct(floats).as_py() >= 0.9 * pc.count_distinct(column).as_py():
        return floats.to_numpy()
    ranks = pc.rank(column.combine_chunks(), tiebreaker="dense").to_numpy()
    return np.where(column.is_null().to_numpy(), np.nan, ranks)


def _is_text(kind: pa.DataType) -> bool:
    return str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary")


class Codes(NamedTuple):
    """A category's codes, in a form from which any rows are quick to read."""

    indices: np.ndarray
    by_index: np.ndarray
    """The code of each label that occurs, as a float. The last entry is NaN, for missing cells."""
    n_levels: int

    def read(self, rows: np.ndarray | None = None) -> tuple[np.ndarray, int]:
        return self.by_index.take(self.indices if rows is None else self.indices.take(rows)), self.n_levels


def find_codes(column: pa.ChunkedArray) -> Codes:
    """Levels are numbered in label order, so that their codes depend on neither rows nor container."""
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    labels, indices = array.dictionary, array.indices
    indices = (indices.cast(pa.int32()).fill_null(len(labels)) if indices.null_count else indices).to_numpy()
    indices = indices.astype(np.int64) if indices.dtype == np.uint64 else indices
    levels = np.flatnonzero(np.bincount(indices, minlength=len(labels) + 1)[:-1])
    if not array.type.ordered and 1 < len(levels) <= _SORTED_LEVELS:  # More are never read as an order.
        labels = labels.cast(pa.large_binary()) if _is_text(labels.type) else labels
        levels = levels[pc.sort_indices(labels.take(levels)).to_numpy()]
    codes = np.full(len(labels) + 1, np.nan, np.float32 if len(levels) < 2**24 else np.float64)
    codes[levels] = np.arange(len(levels))
    return Codes(indices, codes, 0 if array.type.ordered else len(levels))
