"""The target: its task, its classes or values, and the weight of each row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from gpuboruta.data.columns import encode, to_arrow
from gpuboruta.errors import InputError
from gpuboruta.runtime.device import to_host

FEW_CLASSES = 10
MANY_CLASSES = 150


@dataclass(frozen=True, eq=False)
class Target:
    """Host arrays with an entry per row."""

    values: np.ndarray
    """Class numbers from 0, as int32, or float64 values."""
    n_classes: int
    """Zero for regression."""
    weights: np.ndarray | None = None
    labels: np.ndarray | None = None
    """The label of each class."""

    @property
    def task(self) -> str:
        return "classification" if self.n_classes else "regression"

    @cached_property
    def ranks(self) -> np.ndarray:
        """Twice each value's mid-rank, which is a whole number."""
        _, inverse, counts = np.unique(self.values, return_inverse=True, return_counts=True)
        return (2 * np.cumsum(counts) - counts)[inverse]

    def take(self, rows: np.ndarray) -> Target:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], weights=weights)

    def shuffled(self, seed: int | None) -> Target:
        """The target in a random order, or itself for None. Weights travel with their values."""
        return self if seed is None else self.take(np.random.default_rng(seed).permutation(len(self.values)))


def read_target(
    y: Any, n_rows: int, task: str = "auto", sample_weight: Any = None, class_weight: Any = None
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
    if n_missing := int(column.isna().sum()):
        raise InputError(f"The target is missing (NaN) in {n_missing} of {n_rows} rows. Leave those rows out.")
    values, n_levels = encode(to_arrow(column), "y")
    values = values.astype(np.float64)
    if not np.isfinite(values).all():
        raise InputError("The target holds infinity. Leave those rows out.")
    if task == "regression" and n_levels:
        values = _as_numbers(column, "The target of task='regression'")
    elif task == "auto":
        is_category = n_levels or isinstance(column.dtype, pd.CategoricalDtype)
        task = "classification" if is_category or _looks_like_classes(values) else "regression"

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
        values, weights, column = values[rows], weights[rows], column.iloc[rows]
    if values.min() == values.max():
        raise InputError(
            f"The target is constant: one class or value, {column.iloc[:1].tolist()[0]!r}, in "
            f"{len(values)} sample(s){'' if rows is None else ' of non-zero weight'}. No column can relate to it."
        )
    if weights is not None and weights.min() == weights.max():
        weights = None
    if task == "regression":
        return Target(values, 0, weights), rows
    codes, distinct = pd.factorize(values, sort=True)
    example = np.empty(len(distinct), int)
    example[codes] = np.arange(len(codes))
    return Target(codes.astype(np.int32), len(distinct), weights, column.iloc[example].to_numpy()), rows


def _looks_like_classes(values: np.ndarray) -> bool:
    """Two values, a few whole numbers, or more that are numbered like labels.

    Counts and prices thin out towards their ends or leave gaps; labels run 0, 1, 2... with rows for each.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= 2:
        return True
    if len(distinct) > min(MANY_CLASSES, len(values) // 2) or np.any(distinct % 1):
        return False
    numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1
    return len(distinct) <= FEW_CLASSES or bool(numbered and counts.min() >= 3)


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
    return pd.Series(values, name=name)


def _is_flat_list(values: Any) -> bool:
    """NumPy would turn a list of words and NaN into words alone."""
    return isinstance(values, list | tuple) and len(values) > 0 and np.ndim(values[0]) == 0


def _as_numbers(column: pd.Series, what: str) -> np.ndarray:
    try:
        return column.astype(np.float64).to_numpy()
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers: {error}.") from error


def _read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = _as_numbers(_as_series(sample_weight, "sample_weight", n_rows), "sample_weight")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise InputError("sample_weight must be finite, not missing and not negative.")
    return weights


def _class_weights(column: pd.Series, class_weight: Any, weights: np.ndarray | None) -> np.ndarray:
    codes, labels = pd.factorize(column)
    if class_weight == "balanced":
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
