"""Linear filters along the rows. Each rewrites some rows of a float64 block of shape (n_rows, k) in place.
They work a column at a time, so the block should be column-major.

A row keeps its place, and mostly its own value: it only loses what earlier rows predict of it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from gpuboruta.data.design import kernels

_MOST_SINGLE_LAGS = 25
_WINDOWS = (4, 8, 16, 64, 256, 1024, 4096)
_FITTED_ROWS = 1 << 15
_WORTH_FILTERING = 0.7
"""A column is filtered along time only if that leaves less than this share of its variance."""
_ENTRY_CHI_SQUARE = 7


class Filter(Protocol):
    def apply(self, values: np.ndarray) -> None:
        """Filter the target, or the covariates."""

    def apply_to_columns(self, values: np.ndarray) -> None:
        """Filter columns. Any way of doing that keeps the error rate, so this one may be chosen for power."""


def take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]`, column-major."""
    return np.asfortranarray(values).T.take(rows, axis=1).T


def is_constant_within(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether all rows with one label have one value. Labels count from 0."""
    by_label = np.empty(labels.max() + 1, values.dtype)
    by_label[labels] = values
    return np.array_equal(by_label[labels], values)


def subtract_means(values: np.ndarray, strata: np.ndarray | None) -> np.ndarray:
    """Less the mean of each row's stratum, or of all rows."""
    if strata is None:
        return values - values.mean(axis=0)
    sizes = np.maximum(np.bincount(strata), 1)
    centred = np.array(values, np.float64, order="F")
    for column in centred.T:
        column -= (np.bincount(strata, column) / sizes)[strata]
    return centred


def subtract_fit(values: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Less their least-squares fit to a few centred terms."""
    slopes = np.linalg.lstsq(terms.T @ terms, terms.T @ values, rcond=1e-12)[0]
    return values - (slopes.T @ terms.T).T


def quick_fft_size(least: int) -> int:
    """A power of two times a small number."""
    unit = 1 << max(least.bit_length() - 3, 0)
    return next(unit * factor for factor in (4, 5, 6, 8) if unit * factor >= least)


@dataclass(frozen=True)
class Runs:
    """Rows that are listed run by run: the members of each group, or the moments of each series."""

    rows: np.ndarray
    starts: np.ndarray
    """Where each run starts in `rows`."""

    @classmethod
    def by_label(cls, rows: np.ndarray, labels: np.ndarray | None) -> Runs:
        """Within a run the rows keep their order. `labels` has an entry for every row of the table."""
        if labels is None:
            return cls(rows, np.zeros(1, int))
        rows = rows[np.argsort(labels[rows], kind="stable")]
        return cls(rows, np.flatnonzero(np.diff(labels[rows], prepend=-1)))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.rows))

    @cached_property
    def places(self) -> np.ndarray:
        """How many rows of its run precede each row."""
        return np.arange(len(self.rows)) - self.spread(self.starts)

    def spread(self, by_run: np.ndarray) -> np.ndarray:
        return np.repeat(by_run, self.sizes, axis=0)

    def means(self, listed: np.ndarray) -> np.ndarray:
        return np.add.reduceat(listed, self.starts, axis=0) / self.sizes[:, None]


@dataclass(frozen=True)
class GroupContrasts:
    """Helmert's contrasts. A group's first row becomes the group's mean, and each other row its difference from
    the mean of those before it. If a group's rows are interchangeable, these are all uncorrelated."""

    runs: Runs
    weights: np.ndarray
    """For each group, what gives its mean the variance of a contrast."""
    n_averaged: int | None = None
    """If set, a column's mean is of so many rows only, so that its noise does not betray the size of the group."""

    def apply(self, values: np.ndarray) -> None:
        self._filter(values, self.runs.sizes)

    def apply_to_columns(self, values: np.ndarray) -> None:
        if self.n_averaged is None:
            return self.apply(values)
        unweighted = replace(self, weights=np.full(len(self.weights), self.weights.mean()))
        return unweighted._filter(values, np.minimum(self.runs.sizes, self.n_averaged))

    def _filter(self, values: np.ndarray, n_averaged: np.ndarray) -> None:
        runs, means = self.runs, np.empty(len(self.weights))
        for column in values.T:
            kernels.contrast(column, runs.rows, runs.starts, runs.sizes, n_averaged, means)
            centre = self.weights**2 @ means / np.square(self.weights).sum()
            column[runs.rows[runs.starts]] = (means - centre) * self.weights


@dataclass(frozen=True)
class Innovations:
    """What the past of a series does not predict of each row. A series' first row has no past, and is left out."""

    runs: Runs
    spans: tuple[tuple[int, int], ...]
    """Each predictor is the mean of the rows from so many to so many back."""
    slopes: np.ndarray

    @classmethod
    def fit(cls, runs: Runs, target: np.ndarray) -> Innovations | None:
        """The target's own autoregression, with the predictors that it clearly needs. None if it needs none."""
        length = int(np.median(runs.spread(runs.sizes)))
        n_lags = min(_MOST_SINGLE_LAGS, len(runs.rows) // 12, max(length // 3, length > 1))
        spans = [(lag, lag) for lag in range(1, n_lags + 1)] + [(1, size) for size in _WINDOWS if size <= length // 4]
        if n_lags == 0:
            return None
        listed, fitted = subtract_means(target[runs.rows, :8], None), np.flatnonzero(runs.places)
        fitted = fitted[:: -(-len(fitted) // _FITTED_ROWS)]
        data = np.empty((len(spans) + 1, listed.shape[1], len(fitted)))
        for output, column in enumerate(np.ascontiguousarray(listed.T)):
            kernels.read_past(column, fitted, runs.places[fitted], np.array(spans), data[:-1, output])
            data[-1, output] = column[fitted]
        chosen, slopes = _stepwise(subtract_means(data.reshape(len(data), -1).T, None))
        return cls(runs, tuple(spans[number] for number in chosen), slopes) if chosen else None

    def apply(self, values: np.ndarray) -> None:
        for column in values.T:
            column[self.runs.rows] = _less_past(self.runs, column.take(self.runs.rows), self.spans, self.slopes)

    def apply_to_columns(self, values: np.ndarray) -> None:
        """A column without such a memory stays as it is, and keeps its curves and thresholds."""
        for column in values.T:
            listed = column.take(self.runs.rows)
            filtered = _less_past(self.runs, listed, self.spans, self.slopes)
            if filtered.var() < _WORTH_FILTERING * listed.var():
                column[self.runs.rows] = filtered


def _less_past(runs: Runs, listed: np.ndarray, spans: Sequence[tuple[int, int]], slopes: np.ndarray) -> np.ndarray:
    """One column, listed run by run, less its slopes times its predictors."""
    left = listed.copy()
    kernels.subtract_past(listed, runs.starts, runs.sizes, np.array(spans), slopes, left)
    return left


def _stepwise(data: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Regress the last of some centred columns on those of the others that clearly help, best first."""
    products = data.T @ data
    left = products.copy()
    chosen: list[int] = []
    while left[-1, -1] > 1e-12 * products[-1, -1]:
        gains = left[:-1, -1] ** 2 / np.maximum(np.diag(left)[:-1], 1e-9 * products[-1, -1])
        best = int(gains.argmax())
        if gains[best] * len(data) <= (_ENTRY_CHI_SQUARE if chosen or best else 3) * left[-1, -1]:
            break
        chosen.append(best)
        left -= np.outer(left[best], left[best]) / left[best, best]
    return chosen, np.linalg.solve(products[np.ix_(chosen, chosen)], products[chosen, -1])
