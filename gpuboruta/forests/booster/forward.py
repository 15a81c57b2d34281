"""Forward selection: admits columns to a booster one at a time, each for what it adds to those already in."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuboruta.data.table import Table
from gpuboruta.forests.booster.candidates import GainScanner, Shortlist, measure_associations
from gpuboruta.forests.booster.details import read_detail
from gpuboruta.forests.booster.drift import DriftCheck, is_single_series
from gpuboruta.forests.booster.gradient_boosting import Booster, Model, Split
from gpuboruta.forests.booster.residual_pairs import find_best_pair
from gpuboruta.runtime.device import to_host
from gpuboruta.stats.held_out import Support

ALPHA = 0.02
"""About the chance that, at one step, a useless column or pair passes for clear."""
LIKELY_SHARE = 0.8
"""The share of the bar that the best useless column seldom reaches."""
_KIN = 0.15
"""The association of two numbers with a correlation of about 0.35."""
N_FINALISTS = 4
FINALS_UNTIL = 8
CLOSE = 0.4
"""For the first few places, the best few columns whose gains are this close to the top are all tried."""
PAIR_SHARE = 0.7
"""What each column of a pair is worth, as a share of the pair's chi-square."""
PLAIN = 2.5
"""Times the bar. Turning round the 32 blocks of a series, even a chance likeness of two trends seldom gets there."""
STRONG = 5
"""A column whose gain is this many times the bar may need its detail."""
ACCIDENT_SHARE = 0.35
"""A column of a series whose changes reach less than this share of the bar may only drift with the target."""
_CHECKED = 24
_PAIR_TREES = 3
_COPY, _NEAR_COPY = 0.99, 0.4


class Entry(NamedTuple):
    """A column's admission."""

    column: int
    gain: float
    support: Support
    """How well the training rows alone show that it adds something."""


class ForwardSearch:
    """A model that grows by a column at each call of `admit`. Of equal columns, the first in the table wins."""

    def __init__(self, booster: Booster, source: Table, rng: np.random.Generator) -> None:
        """`source` is the table that was packed. Its given columns are in the model from the start."""
        table = booster.table
        self.booster = booster
        self.bar = _bar(table.n_columns * len(booster.loss.targets))
        """The gain beyond which a column is clear."""
        self.gains: list[np.ndarray] = []
        """What each column would add, before each admission and after the last. NaN once it is in."""
        self.associations: list[np.ndarray] = []
        """For each column of the model, how closely every column follows it."""
        self._scanner = GainScanner(booster, rng)
        self._shortlist = Shortlist(self._scanner, self.bar)
        self._source = source
        self._rng = rng
        sizes = to_host(table.packed.sizes)
        self._is_useless = ((sizes == 0) | (sizes == table.n_rows)).all(axis=0)
        self._is_near_copy = np.zeros(table.n_columns, bool)
        self._is_kin = np.zeros(table.n_columns, bool)
        self._peaks = np.zeros(table.n_columns)
        self._roots: list[Split] = []
        self._waiting: list[Entry] = []
        self._pair_gain = math.inf if table.n_columns > 1 else -math.inf
        """Pairs are searched whenever no single column gains this much."""
        self.model = booster.empty
        given = range(table.n_columns - source.n_given, table.n_columns)
        if given:
            self.model = booster.refit(self.model, given)
            self._converge(given)
        self._drift = None
        if is_single_series(source):
            self._drift = DriftCheck(source, booster.residuals(self.model).T[np.argsort(table.rows)])
        self._rescan()

    def admit(self) -> Entry:
        """Take in the column that adds most. Constants and copies of the model's columns come last."""
        gains = np.where(self._is_useless & ~np.isnan(self.gains[-1]), -np.inf, self.gains[-1])
        ranking = np.argsort(-gains, kind="stable")
        best_gain = float(gains[ranking[0]])
        if not self._waiting and best_gain < self._pair_gain:
            self._look_for_pair(ranking, best_gain)
        if self._waiting:
            entry = self._waiting.pop(0)
            self.model = self._refit_with(entry.column)
        else:
            entry = self._admit_best(gains)
        if entry.gain > self.bar:
            self._converge([entry.column] if entry.gain > STRONG * self.bar else [])
        self._rescan()
        return entry

    def _admit_best(self, gains: np.ndarray) -> Entry:
        """A gain is one split's worth, which says too little of some columns. So close rivals are all fitted."""
        before, count = self.model, N_FINALISTS if len(self.gains) <= FINALS_UNTIL else 1
        merits = gains
        if np.nanmax(gains) < self.bar:  # Columns that are known to relate to the target then go first.
            merits = np.where(self._relates() & np.isfinite(gains), self.bar + np.maximum(gains, 0), gains)
        if self._drift and self._drift.is_slow:
            merits = self._without_accidents(merits, self._drift)
        trials = map(self._refit_with, _finalists(merits, count))
        self.model = min(trials, key=lambda model: model.total_loss)
        column = self.model.columns[-1]
        gain = max(float(gains[column]), 0.0)
        return Entry(column, gain, self._find_support(before, column, gain))

    def _may_be_accident(self, column: int) -> bool:
        return self._drift is not None and self._drift.chi_square(column) < ACCIDENT_SHARE * self.bar

    def _least_change(self, model: Model, drift: DriftCheck) -> float:
        """What a column's changes must show: much, until the series is known to relate to anything."""
        has_real_column = any(drift.chi_square(column) > self.bar for column in model.columns)
        return self.bar * (ACCIDENT_SHARE if has_real_column else 1)

    def _without_accidents(self, merits: np.ndarray, drift: DriftCheck) -> np.ndarray:
        """Put the leading columns that may only drift with the target behind any among them that does more."""
        leading = np.argsort(-merits, kind="stable")[:_CHECKED].tolist()
        least = self._least_change(self.model, drift)
        real = (j for j in leading if merits[j] > self.bar and drift.chi_square(j) > least)
        if (first := next(real, None)) is None:
            return merits
        return np.where(merits > merits[first], 0, merits)

    def _relates(self, inflation: float = 1.0) -> np.ndarray:
        """The mask of the columns that were once beyond the bar, or follow a chosen one, but repeat none."""
        if self._source.target.layout.is_censored:  # What decides censoring can seem related until the causes are in.
            return np.zeros(len(self._peaks), bool)
        return ((self._peaks > self.bar * inflation) | self._is_kin) & ~self._is_near_copy

    def _find_support(self, before: Model, column: int, gain: float) -> Support:
        likely_bar = LIKELY_SHARE * self.bar
        inflation = self._scanner.measure_inflation(before, column) if gain > likely_bar else 1.0
        if self._drift and self._drift.is_slow:  # Blocks cannot judge such a series, but its changes can.
            if min(gain, self._drift.chi_square(column)) > self.bar:
                return Support.PLAIN
            if self._drift.chi_square(column) < self._least_change(before, self._drift):
                return Support.NONE
        if gain > self.bar * inflation:
            return Support.PLAIN if gain > PLAIN * self.bar * inflation else Support.CLEAR
        # A slow column, such as the season, can help a forecast although blocks of time cannot tell it from luck.
        if self._source.design.time is not None and not self._may_be_accident(column):
            inflation = 1.0
        if gain > likely_bar * inflation:
            return Support.LIKELY
        if self._relates(inflation)[column]:
            return Support.RELATED
        if gain <= likely_bar:
            return Support.NONE
        return Support.DRIFTING if self._drift else Support.FAINT

    def _refit_with(self, column: int) -> Model:
        return self.booster.refit(self.model, (*self.model.features, column), self._roots)

    def _converge(self, strong: Sequence[int]) -> None:
        """Get what there is out of the model's columns, or the next one would be credited with it."""
        self.model = self.booster.converge(self.model, self._roots)
        for column in strong:
            if (detail := read_detail(self.booster.table, self._source, column)) is not None:
                self.model = self.booster.try_detail(self.model, column, detail, self._roots)

    def _rescan(self) -> None:
        columns = self.model.columns
        self.associations += [measure_associations(self.booster.table, j) for j in columns[len(self.associations) :]]
        gains = self._shortlist.measure(self.model)
        # The model's columns always have a little left to give, and a column gives that too as far as it follows one.
        shared = np.zeros(len(gains))
        for column, association in zip(columns, self.associations, strict=True):
            likeness = np.clip(association / max(association[column], 1e-9), 0, 1)
            self._is_useless |= likeness > _COPY
            self._is_near_copy |= likeness > _NEAR_COPY
            if column < len(gains) - self._source.n_given:
                self._is_kin |= association > _KIN
            likeness[(likeness > _NEAR_COPY) | (gains == gains[column])] = 1
            shared = np.maximum(shared, likeness * gains[column])
        gains[columns] = np.nan
        self.gains.append(gains - shared)
        self._peaks = np.fmax(self._peaks, self.gains[-1])

    def _look_for_pair(self, ranking: np.ndarray, best_gain: float) -> None:
        """Queue the best pair if it beats the best column. Else note when it will be worth searching again."""
        pair = find_best_pair(self.booster, self.model, ranking, self._rng)
        new = [column for column in (pair.first, pair.second) if not self._is_near_copy[column]]
        if not new or pair.chi_square <= _bar(pair.n_tried) or self._is_useless[new].any():
            self._pair_gain = self.bar if best_gain > self.bar else -math.inf
            return
        self._pair_gain = PAIR_SHARE * pair.chi_square
        if best_gain < self._pair_gain:
            support = Support.CLEAR if self._source.design.is_plain else Support.LIKELY
            self._waiting = [Entry(column, pair.chi_square, support) for column in new]
            self._roots += [(pair.first, pair.first_mask)] * _PAIR_TREES


def _finalists(gains: np.ndarray, count: int) -> list[int]:
    """The best column, and those of the next best that come close without being its copies."""
    best = np.argsort(-gains, kind="stable")[:count]
    is_close = gains[best[1:]] > max(CLOSE * gains[best[0]], 0)
    is_new = gains[best[1:]] != gains[best[:-1]]
    return [int(best[0]), *best[1:][is_close & is_new].tolist()]


def _bar(n_tests: int) -> float:
    """The chi-square that the best of this many useless tests seldom reaches."""
    return 2 * math.log(n_tests / ALPHA)
