"""A user's `y` and weights, checked and read as one of the kinds of target."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from gpuboruta.data.columns import EXACT_INTEGERS, encode, to_arrow
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.target import ClassTarget, NumberTarget, Target
from gpuboruta.errors import InputError
from gpuboruta.runtime.device import to_host

ClassWeight = dict[Hashable, float] | str | None
"""A weight by label, or "balanced"."""

FEW_CLASSES = 10
MANY_CLASSES = 150
_GLANCE_ROWS = 4096
"""Enough rows to tell that most amounts are not classes, and to meet most classes."""
_SMALL_RANGE = 1 << 16


class _Distinct(NamedTuple):
    """A column's distinct values, in ascending order."""

    values: np.ndarray
    counts: np.ndarray
    codes: np.ndarray
    """int32: which of them each row has."""


def read_target(
    y: object, n_rows: int, task: str = "auto", sample_weight: object = None, class_weight: ClassWeight = None
) -> tuple[Target, np.ndarray | None]:
    """Check the target and the weights.

    Returns
    -------
    target : Target
        Without the rows of zero weight.
    rows : ndarray or None
        The numbers of the rows that remain, or None for all.
    """
    if y is None:
        raise InputError("Feature selection requires y to be passed, but the target y is None.")
    column = _as_series(y, "y", n_rows)
    values, is_category = _read_values(column, task)
    distinct = None
    if task == "auto":
        distinct = _find_distinct(values) if is_category else _find_classes(values)
        task = "regression" if distinct is None else "classification"

    weights = None if sample_weight is None else _read_weights(sample_weight, n_rows)
    if class_weight is not None:
        if task == "regression":
            raise InputError("class_weight needs classes, but the task is regression. Set task= if it is not.")
        weights = _class_weights(column, class_weight, weights) * (1 if weights is None else weights)
    rows = None
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        if len(rows) == 0:
            raise InputError("All sample weights are zero: at least one weight must be non-zero.")
        values, weights, column, distinct = values[rows], weights[rows], column.iloc[rows], None
    if _is_constant(values):
        raise InputError(
            f"The target is constant: one class or value, {column.iloc[:1].tolist()[0]!r}, in "
            f"{len(values)} sample(s){'' if rows is None else ' of non-zero weight'}. No column can relate to it."
        )
    if weights is not None and _is_constant(weights):
        weights = None
    design = RowDesign(len(values))
    if task == "regression":
        return NumberTarget(values.astype(np.float64, copy=False), design, weights), rows
    distinct = distinct or _find_distinct(values)
    return ClassTarget(distinct.codes, design, weights, labels=_labels(column, distinct)), rows


def _read_values(column: pd.Series, task: str) -> tuple[np.ndarray, bool]:
    """Finite numbers that keep the column's order and ties, and whether they stand for categories."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu":
        values = column.to_numpy()
        if max(int(values.max()), -int(values.min())) < EXACT_INTEGERS:
            return values, False
    if n_missing := np.count_nonzero(column.isna()):
        raise InputError(f"The target is missing (NaN) in {n_missing} of {len(column)} rows. Leave those rows out.")
    values, n_levels = encode(to_arrow(column), "y")
    if task == "regression" and n_levels:
        values = _as_numbers(column, "The target of task='regression'")
    if not np.isfinite(values).all():
        raise InputError("The target holds infinity. Leave those rows out.")
    return values, n_levels > 0 or isinstance(column.dtype, pd.CategoricalDtype)


def _is_constant(values: np.ndarray) -> bool:
    return bool((values[:_GLANCE_ROWS] == values[0]).all() and (values == values[0]).all())


def _find_distinct(values: np.ndarray) -> _Distinct:
    """Small whole numbers, which nearly all classes are, need neither sorting nor hashing."""
    low, high = float(values.min()), float(values.max())
    if max(high, -low) < _SMALL_RANGE:
        codes = values.astype(np.int32)
        if values.dtype.kind != "f" or np.array_equal(codes, values):
            codes -= int(low)
            if high - low == 1:
                n_ones = np.count_nonzero(codes)
                counts = np.array([len(codes) - n_ones, n_ones])
            else:
                counts = np.bincount(codes)
            present = counts > 0
            if not present.all():
                codes = (np.cumsum(present, dtype=np.int32) - 1).take(codes)
            return _Distinct(np.flatnonzero(present) + low, counts[present], codes)
    numbers, distinct = pd.factorize(values, sort=True)
    return _Distinct(distinct.astype(np.float64), np.bincount(numbers), numbers.astype(np.int32))


def _find_classes(values: np.ndarray) -> _Distinct | None:
    """The classes, if there are two values, a few whole numbers, or more that are numbered like labels.

    Counts and prices thin out towards their ends or leave gaps; labels run 0, 1, 2... with rows for each.
    """
    if not _could_be_labels(np.unique(values[:_GLANCE_ROWS]), len(values)):
        return None
    distinct = _find_distinct(values)
    if not _could_be_labels(distinct.values, len(values)):
        return None
    first, last, count = distinct.values[0], distinct.values[-1], len(distinct.values)
    numbered = first in (0, 1) and last - first == count - 1
    return distinct if count <= FEW_CLASSES or (numbered and distinct.counts.min() >= 3) else None


def _could_be_labels(distinct: np.ndarray, n_rows: int) -> bool:
    return len(distinct) <= 2 or (len(distinct) <= min(MANY_CLASSES, n_rows // 2) and not np.any(distinct % 1))


def _labels(column: pd.Series, distinct: _Distinct) -> np.ndarray:
    """The user's own value for each class, from any row that has it."""
    example = np.full(len(distinct.values), -1)
    for codes in (distinct.codes[:_GLANCE_ROWS], distinct.codes):
        example[codes] = np.arange(len(codes))
        if example.min() >= 0:
            break
    return column.iloc[example].to_numpy()


def _as_series(values: Any, name: str, n_rows: int) -> pd.Series:
    values = values.compute() if hasattr(values, "__dask_graph__") else values
    other = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(other, nw.Series | nw.DataFrame):
        values = other.to_pandas()
    elif not isinstance(values, pd.api.extensions.ExtensionArray | pd.Index):
        values = pd.Series(values) if _is_flat_list(values) else to_host(values)
    if values.ndim == 2 and values.shape[1] == 1:
        values = pd.DataFrame(values).iloc[:, 0]
    if values.ndim != 1:
        raise InputError(f"{name} should be a 1d array, with one value a row, but its shape is {values.shape}.")
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows but {name} has {len(values)}: inconsistent numbers of samples.")
    return pd.Series(values, name=name, copy=False)


def _is_flat_list(values: object) -> bool:
    """NumPy would turn a list of words and NaN into words alone."""
    return isinstance(values, list | tuple) and len(values) > 0 and np.ndim(values[0]) == 0


def _as_numbers(column: pd.Series, what: str) -> np.ndarray:
    try:
        return column.astype(np.float64).to_numpy()
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers: {error}.") from error


def _read_weights(sample_weight: object, n_rows: int) -> np.ndarray:
    weights = _as_numbers(_as_series(sample_weight, "sample_weight", n_rows), "sample_weight")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise InputError("sample_weight must be finite, not missing and not negative.")
    return weights


def _class_weights(
    column: pd.Series, class_weight: dict[Hashable, float] | str, weights: np.ndarray | None
) -> np.ndarray:
    codes, labels = pd.factorize(column)
    if isinstance(class_weight, str):
        totals = np.bincount(codes, weights)
        return (totals.sum() / len(totals) / np.where(totals > 0, totals, np.inf))[codes]
    known = labels.tolist()
    unknown = [label for label in class_weight if label not in known]
    if unknown and any(label not in class_weight for label in known):  # A fold may lack a listed class.
        raise InputError(f"class_weight names {unknown}, which are not among the classes {known[:20]}.")
    by_class = np.array([class_weight.get(label, 1.0) for label in known], dtype=float)
    if not np.isfinite(by_class).all() or by_class.min() < 0:
        raise InputError("class_weight must be finite and not negative.")
    return by_class[codes]
