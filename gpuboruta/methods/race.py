"""Published Boruta's loop: columns race their shadows, round after round, until a rule has decided them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from gpuboruta.forests.base import Forest, Round, draw_seed
from gpuboruta.methods.base import Findings, min_mean_max
from gpuboruta.result import Decision
from gpuboruta.stats.p_values import binomial_tails
from gpuboruta.stats.shadows import ClassicShadows, Columns


class Rule(Protocol):
    """How rounds become decisions."""

    def bar(self, shadow_scores: np.ndarray) -> float:
        """The score to beat."""

    def can_decide(self, n_rounds: int) -> bool:
        """False if not even a hit or a miss in every round would decide a column yet."""

    def decide(self, hits: np.ndarray, n_rounds: int) -> np.ndarray:
        """The decision that each column in play would get now."""

    def plan(self, race: Race) -> int:
        """How many rounds to run before dropping the rejected columns."""

    def reason_to_stop(self, race: Race) -> str | None:
        """Why to stop although some columns are tentative, if there is a reason."""


class RoundScores(NamedTuple):
    """One round. Columns that were out of play have no entry."""

    columns: np.ndarray | slice
    real: np.ndarray
    bar: float
    shadow_range: tuple[float, float, float]
    """The shadows' minimum, mean and maximum."""


class Race:
    """The state of a run. A round costs in proportion to the columns in play, not to the table's width."""

    def __init__(self, n_columns: int) -> None:
        self.decisions = np.full(n_columns, Decision.TENTATIVE, np.int8)
        self.hits = np.zeros(n_columns, np.int32)
        self.rounds = np.zeros(n_columns, np.int32)
        """The rounds that each column took part in."""
        self.in_play = np.arange(n_columns)
        """The numbers of the columns that are not rejected."""
        self.undecided = self.in_play
        """The numbers of the tentative columns."""
        self.history: list[RoundScores] = []
        self.stop_reason = ""

    @property
    def n_rounds(self) -> int:
        return len(self.history)

    def record(self, rule: Rule, scored: np.ndarray, real: np.ndarray, shadows: np.ndarray) -> None:
        """Count a round's hits and decide what can be decided. `real` has the scores of the columns `scored`."""
        if len(scored) > len(self.in_play):  # Some were rejected earlier in this batch of rounds.
            real = real[np.searchsorted(scored, self.in_play)]
        # A slice spares a wide table its slowest step, indexing by number.
        columns = slice(None) if len(self.in_play) == len(self.hits) else self.in_play
        bar = rule.bar(shadows)
        self.history.append(RoundScores(columns, real.copy(), bar, min_mean_max(shadows)))
        self.hits[columns] += real > bar
        self.rounds[columns] = self.n_rounds
        if not rule.can_decide(self.n_rounds):
            return
        before = self.decisions[columns]
        after = np.where(before == Decision.TENTATIVE, rule.decide(self.hits[columns], self.n_rounds), before)
        self.decisions[columns] = after
        self.undecided = self.in_play[after == Decision.TENTATIVE]
        self.in_play = self.in_play[after != Decision.REJECTED]

    def rough_fix(self, winners_become: Decision) -> None:
        """Reject the tentative columns, except those whose median score is above the median bar."""
        scores = np.array([_scores_of(self.undecided, past) for past in self.history])
        median_bar = np.median([past.bar for past in self.history])
        wins = np.median(scores, axis=0) > median_bar
        self.decisions[self.undecided] = np.where(wins, winners_become, Decision.REJECTED)

    def note(self) -> str:
        n_confirmed = len(self.in_play) - len(self.undecided)
        n_rejected = len(self.decisions) - len(self.in_play)
        return f"{n_confirmed:,} confirmed, {len(self.undecided):,} tentative, {n_rejected:,} rejected"

    def findings(self) -> Findings:
        """A column's importance is its mean score; its p-value, the chance of as many hits from a fair coin."""
        n_columns = len(self.hits)
        history = np.empty((self.n_rounds, n_columns), self.history[0].real.dtype)
        totals, p_values = np.zeros(n_columns), np.empty(n_columns)
        for row, past in zip(history, self.history, strict=True):
            if len(past.real) < n_columns:
                row.fill(np.nan)
            row[past.columns] = past.real
            totals[past.columns] += past.real
        for n_rounds in np.flatnonzero(np.bincount(self.rounds)).tolist():
            chosen = np.flatnonzero(self.rounds == n_rounds)
            p_values[chosen] = binomial_tails(n_rounds)[self.hits[chosen]]
        return Findings(
            decisions=self.decisions,
            importance=totals / self.rounds,
            statistics={"hits": self.hits, "rounds": self.rounds, "p_value": p_values},
            history=history,
            null_history=np.array([past.shadow_range for past in self.history]),
            null_name="shadows",
            n_iter=self.n_rounds,
            stop_reason=self.stop_reason,
        )


def _scores_of(columns: np.ndarray, past: RoundScores) -> np.ndarray:
    """What these columns scored in a round that they all took part in."""
    places = columns if isinstance(past.columns, slice) else np.searchsorted(past.columns, columns)
    return past.real[places]


def run_race(
    forest: Forest,
    shadows: ClassicShadows,
    rule: Rule,
    max_rounds: int,
    rng: np.random.Generator,
    on_round: Callable[[Race], None],
) -> Race:
    """Run rounds until every column is decided, the rule stops the race, or `max_rounds` have run."""
    race = Race(forest.n_columns)
    while not race.stop_reason:
        scored, real = race.in_play, Columns.real(race.in_play)
        batch_size = min(rule.plan(race), max_rounds - race.n_rounds)
        drawn = [shadows.draw(scored) for _ in range(batch_size)]
        seeds = [draw_seed(rng) for _ in drawn]
        rounds = (Round(real.join(rivals), seed) for rivals, seed in zip(drawn, seeds, strict=True))
        for scores in forest.importances(rounds):
            real_scores, shadow_scores = scores[: len(scored)], scores[len(scored) :]
            race.record(rule, scored, real_scores, shadow_scores)
            on_round(race)
            race.stop_reason = _reason_to_stop(race, rule, max_rounds) or ""
            if race.stop_reason:
                break
    return race


def _reason_to_stop(race: Race, rule: Rule, max_rounds: int) -> str | None:
    if len(race.undecided) == 0:
        return "every column was decided"
    if race.n_rounds == max_rounds:
        return f"the limit of {max_rounds} rounds was reached"
    return rule.reason_to_stop(race)
