"""One column of any type as floats that keep its order, or as category codes. Missing is NaN."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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
        return np.where(np.isnat(block), np.nan, as_floats(block.view(np.int64)))
    floats = block.astype(np.float64)
    if block.dtype.kind in "iu" and block.dtype.itemsize == 8 and block.size:
        xp = device_of(block).xp
        if max(float(floats.max()), -float(floats.min())) >= EXACT_INTEGERS:
            for j in xp.flatnonzero(xp.abs(floats).max(axis=0) >= EXACT_INTEGERS).tolist():
                floats[:, j] = xp.unique(block[:, j], return_inverse=True)[1]
    return floats


def to_arrow(column: pd.Series) -> pa.ChunkedArray:
    """A pandas column in Arrow. One that mixes types, such as numbers and words, becomes text."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.astype(column.dtype.subtype)
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        labels = to_arrow(column.cat.categories.to_series()).combine_chunks()
        if not pa.types.is_primitive(labels.type):  # Intervals, say. Only their order is used.
            labels = labels if _is_text(labels.type) else pa.array(np.arange(len(labels)))
        array = pa.DictionaryArray.from_arrays(codes, labels, mask=codes < 0, ordered=column.cat.ordered)
    else:
        try:
            array = pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            if column.dtype.kind == "c":
                raise InputError(f"Complex data not supported: column {column.name!r}.") from None
            array = pa.array(column.map(str, na_action="ignore"), from_pandas=True)
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def encode(column: pa.ChunkedArray, name: Hashable) -> tuple[np.ndarray, int]:
    """The column's values as floats, and its number of levels: 0 if it is ordered, else the codes' range."""
    kind = column.type
    if pa.types.is_floating(kind):
        return as_floats(column.to_numpy()[:, None])[:, 0], 0
    if isinstance(kind, pa.BaseExtensionType):
        return encode(pa.chunked_array([column.combine_chunks().storage]), name)
    if pa.types.is_dictionary(kind) or _is_text(kind):
        return _category_codes(column)
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        column = column.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
    elif pa.types.is_decimal(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        column = column.cast(pa.float64())
    elif not pa.types.is_integer(kind):
        raise InputError(f"Column {name!r} holds {kind}, which is neither a number, a time nor a category.")
    if column.null_count == 0 or pa.types.is_floating(column.type):
        return as_floats(column.to_numpy()[:, None])[:, 0], 0
    values = as_floats(column.fill_null(0).to_numpy()[:, None])[:, 0]
    values[column.is_null().to_numpy()] = np.nan
    return values, 0


def _is_text(kind: pa.DataType) -> bool:
    return str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary")


def _category_codes(column: pa.ChunkedArray) -> tuple[np.ndarray, int]:
    """Codes of the levels that occur, in label order so that they depend on neither rows nor container."""
    array = column.dictionary_encode().combine_chunks()
    labels = array.dictionary
    indices = array.indices.cast(pa.int32()).fill_null(len(labels)).to_numpy()
    levels = np.flatnonzero(np.bincount(indices, minlength=len(labels) + 1)[:-1])
    if not array.type.ordered and 1 < len(levels) <= _SORTED_LEVELS:  # More are never read as an order.
        labels = labels.cast(pa.large_binary()) if _is_text(labels.type) else labels
        levels = levels[pc.sort_indices(labels.take(levels)).to_numpy()]
    codes = np.full(len(labels) + 1, np.nan, np.float32 if len(levels) < 2**24 else np.float64)
    codes[levels] = np.arange(len(levels))
    return codes.take(indices), 0 if array.type.ordered else len(levels)
