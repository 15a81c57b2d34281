"""A user's `y` and weights, checked and read as one of the kinds of target."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.data.columns import EXACT_INTEGERS, encode, read_text, to_arrow
from gpuboruta.data.per_row import RowIndex
from gpuboruta.data.read_survival import is_survival_array, read_survival, refuse_unstated_survival
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.several import MOST_PARTS, combine_targets
from gpuboruta.data.target import ClassTarget, NumberTarget, Target
from gpuboruta.data.weights import ClassWeight, check_spread, read_sample_weights, weigh_classes
from gpuboruta.data.whole_numbers import LIKELY, CodeTarget, OrderedClassTarget, lie_like_amounts, share_as_amounts
from gpuboruta.errors import InputError

FEW_CLASSES = 10
MANY_CLASSES = 150
_GLANCE_ROWS = 4096
"""Enough rows to tell that most amounts are not classes, and to meet most classes."""
_SMALL_RANGE = 1 << 16
_MOST_LONE_CLASSES = 500


class _Cells(NamedTuple):
    """One column of `y`."""

    column: pd.Series
    values: np.ndarray
    """Finite numbers that keep its order and ties."""
    is_category: bool
    has_order: bool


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
    columns = index.read_columns(y, "y")
    task = "survival" if is_survival_array(y) else task
    weights = None
    if sample_weight is not None:
        weights = read_sample_weights(index.read_column(sample_weight, "sample_weight"))
    if len(columns) == 1 and task != "survival":
        target, rows = _read_single(columns[0], task, weights, class_weight)
    elif class_weight is not None:
        raise InputError("class_weight needs a single target of classes. Use sample_weight for this one.")
    else:
        weights, rows = _without_zeros(weights)
        columns = columns if rows is None else [column.iloc[rows] for column in columns]
        target = read_survival(columns, weights) if task == "survival" else _read_several(columns, task, weights)
    if target.weights is not None:
        check_spread(target.weights, target.strata)
    return target, rows


def _read_single(
    column: pd.Series, task: str, weights: np.ndarray | None, class_weight: ClassWeight
) -> tuple[Target, np.ndarray | None]:
    cells = _read_cells(column, task)
    classes = _choose_classes(cells, task)
    if class_weight is not None:
        if classes is None:
            raise InputError("class_weight needs classes, but the task is regression. Set task= if it is not.")
        weights = weigh_classes(column, class_weight, weights)
    weights, rows = _without_zeros(weights)
    if rows is not None:
        cells = cells._replace(column=column.iloc[rows], values=cells.values[rows])
        classes = None if classes is None else _find_distinct(cells.values)
    if _is_constant(cells.values):
        raise InputError(
            f"The target is constant: one class or value, {cells.column.iloc[:1].tolist()[0]!r}, in "
            f"{len(cells.values)} sample(s){'' if rows is None else ' of non-zero weight'}. No column can relate to it."
        )
    return _make_target(cells, classes, weights, both_ways=task == "auto"), rows


def _read_several(columns: list[pd.Series], task: str, weights: np.ndarray | None) -> Target:
    """A constant part is passed over: a rare label may well be absent from a fold."""
    if not 0 < len(columns) <= MOST_PARTS:
        raise InputError(f"y has {len(columns):,} columns, and a target can have from 1 to {MOST_PARTS:,}.")
    if task == "auto":
        refuse_unstated_survival(columns)
    parts, names = [], []
    for column in columns:
        try:
            cells = _read_cells(column, task)
            if not _is_constant(cells.values):
                parts.append(_make_target(cells, _choose_classes(cells, task), weights, both_ways=task == "auto"))
                names.append(str(column.name))
        except InputError as error:
            raise InputError(f"Column {column.name!r} of y: {error}") from error
    if not parts:
        raise InputError(f"The target is constant in all its {len(columns)} columns. No column can relate to it.")
    return parts[0] if len(parts) == 1 else combine_targets(parts, names)


def _without_zeros(weights: np.ndarray | None) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The weights that are not zero, or None if they are all alike; and their rows, or None for all."""
    if weights is None:
        return None, None
    if not weights.any():
        raise InputError("All sample weights are zero: at least one weight must be non-zero.")
    rows = None if weights.all() else np.flatnonzero(weights)
    weights = weights if rows is None else weights[rows]
    return None if _is_constant(weights) else weights, rows


def _choose_classes(cells: _Cells, task: str) -> _Distinct | None:
    """The classes, or None for regression."""
    if task == "regression":
        return None
    return (
        _find_distinct(cells.values) if task == "classification" or cells.is_category else _find_classes(cells.values)
    )


def _make_target(cells: _Cells, classes: _Distinct | None, weights: np.ndarray | None, both_ways: bool) -> Target:
    design = RowDesign(len(cells.values))
    if classes is None:
        amounts = cells.values.astype(np.float64, copy=False)
        if both_ways and (codes := _find_codes(amounts)):
            return CodeTarget(amounts, design, weights, labels=codes.values, sizes=codes.counts)
        return NumberTarget(amounts, design, weights)
    _refuse_free_text(classes.counts)
    labels, sizes = _labels(cells.column, classes), classes.counts
    if both_ways and cells.has_order and len(labels) > 2:
        declared = isinstance(cells.column.dtype, pd.CategoricalDtype)
        share = LIKELY if declared else share_as_amounts(classes.values, sizes)
        return OrderedClassTarget(classes.codes, design, weights, labels=labels, sizes=sizes, amount_share=share)
    return ClassTarget(classes.codes, design, weights, labels=labels, sizes=sizes)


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


def _read_cells(column: pd.Series, task: str) -> _Cells:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu":
        values = column.to_numpy()
        if max(int(values.max()), -int(values.min())) < EXACT_INTEGERS:
            return _Cells(column, values, is_category=False, has_order=True)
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
        return _Cells(column, values, is_category=True, has_order=n_levels == 0)
    # Text such as "1.1", "1.2" and "2.1" spells numbers, but so few of them are still labels.
    was_text = cells.type != stored.type
    is_category = n_levels > 0 or (was_text and pc.count_distinct(cells).as_py() <= FEW_CLASSES)
    return _Cells(column, values, is_category, has_order=n_levels == 0)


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
    distinct = _find_few(values)
    if distinct is None:
        return None
    first, last, count = distinct.values[0], distinct.values[-1], len(distinct.values)
    numbered = first in (0, 1) and last - first == count - 1
    return distinct if count <= FEW_CLASSES or (numbered and distinct.counts.min() >= 3) else None


def _find_codes(amounts: np.ndarray) -> _Distinct | None:
    """The distinct values of a target for regression, if they could still be labels."""
    distinct = _find_few(amounts)
    if distinct is None or len(distinct.values) <= 2 or np.median(distinct.counts) < 3:
        return None
    return None if lie_like_amounts(distinct.values, distinct.counts) else distinct


def _find_few(values: np.ndarray) -> _Distinct | None:
    if not _could_be_labels(np.unique(values[:_GLANCE_ROWS]), len(values)):
        return None
    distinct = _find_distinct(values)
    return distinct if _could_be_labels(distinct.values, len(values)) else None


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
