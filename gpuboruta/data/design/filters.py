"""Linear filters along the rows. Each rewrites some rows of a float64 block of shape (n_rows, k) in place.

A row keeps its place, and mostly its own value: it only loses what earlier rows predict of it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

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


def subtract_means(values: np.ndarray, strata: np.ndarray | None) -> np.ndarray:
    """Less the mean of each row's stratum, or of all rows."""
    if strata is None:
        return values - values.mean(axis=0)
    sizes = np.maximum(np.bincount(strata), 1)
    centred = values.astype(np.float64)
    for column in centred.T:
        column -= (np.bincount(strata, column) / sizes)[strata]
    return centred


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

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.rows))

    @property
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
        runs, places = self.runs, self.runs.places[:, None]
        listed = values[runs.rows]
        firsts = listed[runs.starts]
        listed -= runs.spread(firsts)  # What is constant in a group stays exactly zero.
        sums = np.cumsum(listed, axis=0)
        sums -= runs.spread(sums[runs.starts])
        means = firsts + sums[runs.starts + n_averaged - 1] / n_averaged[:, None]
        listed -= (sums - listed) / np.maximum(places, 1)
        listed *= np.sqrt(places / (places + 1))
        centre = self.weights**2 @ means / np.square(self.weights).sum()
        listed[runs.starts] = (means - centre) * self.weights[:, None]
        values[runs.rows] = listed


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
        lagged = [past[fitted].ravel() for past in _pasts(runs, listed, spans)]
        chosen, slopes = _stepwise(subtract_means(np.stack([*lagged, listed[fitted].ravel()], axis=1), None))
        return cls(runs, tuple(spans[number] for number in chosen), slopes) if chosen else None

    def apply(self, values: np.ndarray) -> None:
        values[self.runs.rows] = self._filtered(values[self.runs.rows])

    def apply_to_columns(self, values: np.ndarray) -> None:
        """A column without such a memory stays as it is, and keeps its curves and thresholds."""
        listed = values[self.runs.rows]
        filtered = self._filtered(listed)
        values[self.runs.rows] = np.where(
            filtered.var(axis=0) < _WORTH_FILTERING * listed.var(axis=0), filtered, listed
        )

    def _filtered(self, listed: np.ndarray) -> np.ndarray:
        filtered = listed.copy()
        for slope, past in zip(self.slopes, _pasts(self.runs, listed, self.spans), strict=True):
            filtered -= slope * past
        return filtered


def _pasts(runs: Runs, listed: np.ndarray, spans: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
    """Each predictor in turn. Where a series is too young, it reaches back only to the start."""
    here, places = np.arange(len(listed)), runs.places
    sums = None
    for nearest, farthest in spans:
        reach = np.minimum(farthest, places)
        if nearest == farthest:
            yield listed.take(here - reach, axis=0)
        else:
            sums = np.cumsum(listed, axis=0) - listed if sums is None else sums
            yield (sums - sums.take(here - reach, axis=0)) / np.maximum(reach, 1)[:, None]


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
