"""What every container asks of a table before any cell is read."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from gpuboruta.errors import InputError


def checked_shape(X: Any) -> Any:
    if X.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but its shape is {X.shape}. "
            "Reshape your data, with X.reshape(-1, 1) if it is one column."
        )
    if X.dtype.kind in "cV":
        raise InputError(f"Complex data not supported: X has dtype {X.dtype}.")
    return X


def unique_names(names: Sequence[Hashable] | pd.Index) -> pd.Index:
    index = names.to_flat_index() if isinstance(names, pd.Index) else pd.Index(list(names))
    if len(index.array.unique()) < len(index):  # Far faster than `is_unique` for text.
        repeated = index[index.duplicated()].unique().tolist()
        raise InputError(f"Column names must be unique, but these repeat: {repeated[:10]}.")
    return index
