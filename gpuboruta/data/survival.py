"""The time until an event, which for some rows is only known to exceed the time for which they were followed.

A column may decide how long rows are followed without bearing on the event. It then shifts the times, the share
of events and the spread of any residual. Two things do not depend on it, and forests see only those:

- whether a set of rows has more events than its time at risk leads one to expect (the log-rank test);
- the time of the event, once each censored row has had one drawn from the rows that outlasted it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpuboruta.data.outputs import EncodedTarget, OutputLayout, Outputs, count_outputs, round_in_turn
from gpuboruta.data.target import Target, encode_amounts

TRIALS_PER_ROW = 16
"""Expected events are counted in steps of which the average row has this many."""
_N_DRAWS = 4
_N_CHECKPOINTS = 32
_HORIZON = 0.9
"""Questions stop at this share of the events. Later, so few rows are left that the answers are mostly drawn."""
_NEWTON_STEPS = 6
_ORDINAL_STEPS = 1024


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalTarget(Target):
    """Right-censored times. `values` are twice the dense rank of the time, plus one if the row is censored."""

    task = "survival"

    trials_per_row: int = TRIALS_PER_ROW
    """Fewer for a table so tall that its trials would overflow 32 bits."""

    @property
    def events(self) -> np.ndarray:
        return self.values & 1 == 0

    @property
    def detail(self) -> str:
        n_events = np.count_nonzero(self.events)
        return f"{n_events:,} with an event, {self.n_rows - n_events:,} censored"

    @property
    def layout(self) -> OutputLayout:
        return OutputLayout(n_outputs=2, n_planes=10, has_score=True, is_censored=True, n_periods=2)

    def encode(self, seed: int) -> EncodedTarget:
        """Each question is "had the event by this time?". Several draws share them, so that their luck evens out."""
        rng = np.random.default_rng(seed)
        draws = [encode_amounts(self._draw_earliness(rng), with_spread=False) for _ in range(_N_DRAWS)]
        questions = np.concatenate([draw.questions[k::_N_DRAWS] for k, draw in enumerate(draws)])
        return EncodedTarget(questions, self._outputs(np.ones(self.n_rows)), draws[0].score, self.layout)

    def residual(self, fitted: np.ndarray, residual: np.ndarray) -> Outputs:
        """Events against those that a Cox model on the fitted score expects."""
        return self._outputs(self.fit_risks(fitted[0]))

    def period(self, number: int) -> Outputs:
        """The earlier half of the events, or the later. The others count as censored."""
        events_so_far = np.cumsum(np.bincount(self._times, self.events))
        is_late = self._times > np.searchsorted(events_so_far, events_so_far[-1] / 2)
        return replace(self, values=self.values | (is_late != number))._outputs(np.ones(self.n_rows))

    def nuisance(self) -> Outputs:
        """Being censored as the event. Rows that have the true event at the same time leave just before."""
        return replace(self, values=2 * self.values + self.events)._outputs(np.ones(self.n_rows))

    @cached_property
    def excess_events(self) -> np.ndarray:
        """The martingale residuals: each row's event, less the events expected in its time at risk.

        Their sum against a column is the score of a Cox model. Only their mean is free of censoring.
        """
        return self.events - self.expected_events(np.ones(self.n_rows))

    def excess_given(self, score: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """The martingale residuals of a Cox model with this one covariate.

        Rows of a stratum are compared only with each other, since strata may differ in hazard and follow-up at
        once. Their mean is still what the stratum has beyond all rows.
        """
        risks, n_times = self.fit_risks(score), int(self._times.max()) + 1
        moments, places = np.unique(strata.astype(np.int64) * n_times + self._times, return_inverse=True)
        stratum = moments // n_times
        first, past_last = np.searchsorted(stratum, stratum), np.searchsorted(stratum, stratum, side="right")
        risk_before = np.r_[0, np.cumsum(np.bincount(places, risks))]
        hazards = np.bincount(places, self.events) / np.maximum(risk_before[past_last] - risk_before[:-1], 1e-9)
        hazard_before = np.r_[0, np.cumsum(hazards)]
        within = self.events - risks * (hazard_before[1:] - hazard_before[first])[places]
        overall = np.bincount(strata, self.events - self.expected_events(risks)) / np.maximum(np.bincount(strata), 1)
        return within + overall[strata]

    @cached_property
    def ordinal(self) -> np.ndarray:
        return np.rint(self.excess_events * _ORDINAL_STEPS).astype(np.int64)

    def sort_keys(self) -> list[np.ndarray]:
        return [self._times, self.events]

    def amounts(self) -> np.ndarray:
        return self.excess_events[:, None]

    def expected_events(self, risks: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Breslow's estimate for rows whose hazards are in proportion to `risks`."""
        return risks * np.cumsum(self._hazards(risks, weights)).take(self._times)

    def risk_set_sums(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the rows that were followed at least as long."""
        return self._sum_at_risk(values).take(self._times)

    @cached_property
    def _times(self) -> np.ndarray:
        return self.values >> 1

    def _sum_at_risk(self, values: np.ndarray) -> np.ndarray:
        """For each time, the sum over the rows that were followed at least that long."""
        return np.cumsum(np.bincount(self._times, values)[::-1])[::-1]

    def _hazards(self, risks: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """For each time, the events for each unit of risk."""
        return np.bincount(self._times, self.events * weights) / self._sum_at_risk(risks * weights)

    def _outputs(self, risks: np.ndarray) -> Outputs:
        events, hazards = self.events, self._hazards(risks)
        n_events = np.count_nonzero(events)
        if n_events == 0:  # A shard, or a sample of weighted rows, may have none.
            return count_outputs(events, np.ones(self.n_rows, np.int64), 0.0)
        expected = risks * np.cumsum(hazards).take(self._times)
        trials = round_in_turn(expected * (self.trials_per_row * self.n_rows / n_events))
        # Tied events vary less than Poisson counts do, and those of a poor fit more.
        dispersion = max(1 - hazards[hazards > 0].min(), np.square(events - expected).sum() / n_events, 0.01)
        return count_outputs(events, trials, dispersion * n_events)

    @cached_property
    def _survival(self) -> np.ndarray:
        """Kaplan and Meier's estimate of the chance to outlast each row's time."""
        return np.cumprod(1 - self._hazards(np.ones(self.n_rows))).take(self._times)

    @cached_property
    def _checkpoints(self) -> np.ndarray:
        """That chance at some times of events, from the horizon back to the first."""
        at_events = self._survival[self.events] if self.events.any() else np.ones(1)
        return np.unique(np.quantile(at_events, np.linspace(1 - _HORIZON, 1, _N_CHECKPOINTS), method="higher"))

    def _draw_earliness(self, rng: np.random.Generator) -> np.ndarray:
        """For each row, the number of checkpoints by which it has had its event. That is drawn if it was censored."""
        drawn = np.where(self.events, self._survival, self._survival * rng.random(self.n_rows))
        return np.searchsorted(self._checkpoints, drawn, side="right").astype(np.float64)

    def fit_risks(self, score: np.ndarray) -> np.ndarray:
        """The relative hazards, of mean one, under a Cox model with this one covariate."""
        score = (score - score.mean()) / max(score.std(), 1e-6)
        n_events = np.bincount(self._times, self.events)
        slope, risks = 0.0, np.ones(self.n_rows)
        for _ in range(_NEWTON_STEPS):
            expected = self.expected_events(risks)
            mean_at_risk = self._sum_at_risk(risks * score) / self._sum_at_risk(risks)
            gradient = (score * (self.events - expected)).sum()
            information = (expected * score**2).sum() - (n_events * mean_at_risk**2).sum()
            slope += np.clip(gradient / max(information, 1e-9), -1, 1)
            risks = np.exp(np.clip(slope * score, -10, 10))
        return risks / risks.mean()
