"""A user's `y` and weights, checked and read as one of the kinds of target."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.data.columns import EXACT_INTEGERS, encode, read_text, to_arrow
from gpuboruta.data.per_row import RowIndex
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.target import ClassTarget, NumberTarget, Target
from gpuboruta.data.weights import ClassWeight, check_spread, read_sample_weights, weigh_classes
from gpuboruta.errors import InputError

FEW_CLASSES = 10
MANY_CLASSES = 150
_GLANCE_ROWS = 4096
"""Enough rows to tell that most amounts are not classes, and to meet most classes."""
_SMALL_RANGE = 1 << 16
_MOST_LONE_CLASSES = 500


class _Distinct(NamedTuple):
    """A column's distinct values, in ascending order."""

    values: np.ndarray
    counts: np.ndarray
    codes: np.ndarray
    """int32: which of them each row has."""


def read_target(
    y: object, index: RowIndex | int, task: str = "auto", sample_weight: object = None, class_weight: ClassWeight = None
) -> tuple[Target, np.ndarray | None]:
    """Check the target and the weights. `index` describes the rows of `X`, or just counts them.

    Returns
    -------
    target : Target
        Without the rows of zero weight.
    rows : ndarray or None
        The numbers of the rows that remain, or None for all.
    """
    if y is None:
        raise InputError("Feature selection requires y to be passed, but the target y is None.")
    index = index if isinstance(index, RowIndex) else RowIndex(index)
    if index.labels is None and isinstance(y, pd.Series | pd.DataFrame) and len(y) == index.n_rows:
        index = RowIndex(index.n_rows, y.index)  # The weights must then agree with y.
    column = index.read_column(y, "y")
    values, is_category = _read_values(column, task)
    distinct = None
    if task == "auto":
        distinct = _find_distinct(values) if is_category else _find_classes(values)
        task = "regression" if distinct is None else "classification"

    weights = None
    if sample_weight is not None:
        weights = read_sample_weights(index.read_column(sample_weight, "sample_weight"))
    if class_weight is not None:
        if task == "regression":
            raise InputError("class_weight needs classes, but the task is regression. Set task= if it is not.")
        weights = weigh_classes(column, class_weight, weights)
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
    target = _make_target(column, values, weights, task, distinct)
    if weights is not None:
        check_spread(weights, target.strata)
    return target, rows


def _make_target(
    column: pd.Series, values: np.ndarray, weights: np.ndarray | None, task: str, distinct: _Distinct | None
) -> Target:
    design = RowDesign(len(values))
    if task == "regression":
        return NumberTarget(values.astype(np.float64, copy=False), design, weights)
    distinct = distinct or _find_distinct(values)
    _refuse_free_text(distinct.counts)
    return ClassTarget(distinct.codes, design, weights, labels=_labels(column, distinct), sizes=distinct.counts)


def _refuse_free_text(class_sizes: np.ndarray) -> None:
    """Classes of one row cost time and tell nothing."""
    n_classes, n_rows = len(class_sizes), int(class_sizes.sum())
    n_lone = np.count_nonzero(class_sizes == 1)
    if n_classes > max(2 * FEW_CLASSES, n_rows // 2) or n_lone > max(_MOST_LONE_CLASSES, n_classes // 2):
        raise InputError(
            f"Classification needs classes that repeat, but the target has {n_classes:,} distinct values in "
            f"{n_rows:,} rows, like free text or an identifier. Choose another target or merge its rare values; "
            "if it holds amounts, set task='regression'."
        )


def _read_values(column: pd.Series, task: str) -> tuple[np.ndarray, bool]:
    """Finite numbers that keep the column's order and ties, and whether they stand for categories."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu":
        values = column.to_numpy()
        if max(int(values.max()), -int(values.min())) < EXACT_INTEGERS:
            return values, False
    stored = to_arrow(column)
    try:
        cells = read_text(stored, "y")
    except InputError:
        if task != "classification":
            raise
        cells = stored.dictionary_encode()
    values, n_levels = encode(cells, "y")
    if n_missing := np.count_nonzero(np.isnan(values)):
        raise InputError(f"The target is missing (NaN) in {n_missing} of {len(column)} rows. Leave those rows out.")
    if task == "regression" and n_levels:
        values = _labels_as_numbers(column)
    if not np.isfinite(values).all():
        raise InputError("The target holds infinity. Leave those rows out.")
    if pa.types.is_dictionary(cells.type):
        return values, True
    # Text such as "1.1", "1.2" and "2.1" spells numbers, but so few of them are still labels.
    was_text = cells.type != stored.type
    return values, n_levels > 0 or (was_text and pc.count_distinct(cells).as_py() <= FEW_CLASSES)


def _labels_as_numbers(column: pd.Series) -> np.ndarray:
    try:
        return column.astype(np.float64).to_numpy()
    except (TypeError, ValueError) as error:
        raise InputError(f"The target of task='regression' must hold numbers: {error}.") from error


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
