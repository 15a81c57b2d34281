"""Boruta's loop: columns race their shadows, round after round, until a rule has decided them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gpuboruta.forests.base import Forest, Round, draw_seed
from gpuboruta.methods.base import CONFIRMED, REJECTED, TENTATIVE, Findings, spread
from gpuboruta.stats.shadows import ClassicShadows, Columns


@functools.lru_cache(maxsize=1024)
def upper_tails(n_rounds: int) -> np.ndarray:
    """`P(X >= h)` for h from 0 to n, with X the heads in n fair tosses. By symmetry, `P(X <= n - h)` too."""
    ways = itertools.accumulate(range(n_rounds), lambda count, h: count * (n_rounds - h) // (h + 1), initial=1)
    return np.array([count / (1 << n_rounds) for count in itertools.accumulate(ways)])[::-1]


class Rule(Protocol):
    """How rounds become decisions."""

    def bar(self, shadow_scores: np.ndarray) -> float:
        """The score to beat."""

    def decide(self, hits: np.ndarray, n_rounds: int) -> np.ndarray:
        """The decision that each column in play would get now."""

    def plan(self, race: Race) -> int:
        """How many rounds to run before dropping the rejected columns."""

    def reason_to_stop(self, race: Race) -> str | None:
        """Why to stop although some columns are tentative, if there is a reason."""


class Scores(NamedTuple):
    """One round. Columns that were out of play have no entry."""

    columns: np.ndarray
    real: np.ndarray
    bar: float
    shadow_range: tuple[float, float, float]
    """The shadows' minimum, mean and maximum."""


@dataclass
class Race:
    """The state of a run, with an entry per column."""

    decisions: np.ndarray
    hits: np.ndarray
    rounds: np.ndarray
    """The rounds that a column took part in."""
    undecided: np.ndarray
    """The numbers of the tentative columns."""
    history: list[Scores]
    stop_reason: str = ""

    def history_matrix(self) -> np.ndarray:
        """Shape (n_rounds, n_columns), NaN once a column is out."""
        matrix = np.full((len(self.history), len(self.hits)), np.nan, self.history[0].real.dtype)
        for row, scores in zip(matrix, self.history, strict=True):
            row[scores.columns] = scores.real
        return matrix

    def note(self) -> str:
        n_confirmed, n_tentative = np.count_nonzero(self.decisions == CONFIRMED), len(self.undecided)
        n_rejected = len(self.decisions) - n_confirmed - n_tentative
        return f"{n_confirmed:,} confirmed, {n_tentative:,} tentative, {n_rejected:,} rejected"

    def findings(self, history: np.ndarray) -> Findings:
        """A column's importance is its mean score; its p-value, the chance of as many hits from a fair coin."""
        totals, p_values = np.zeros(len(self.hits)), np.empty(len(self.hits))
        for scores in self.history:
            totals[scores.columns] += scores.real
        for n_rounds in np.unique(self.rounds).tolist():
            chosen = self.rounds == n_rounds
            p_values[chosen] = upper_tails(n_rounds)[self.hits[chosen]]
        statistics = {"hits": self.hits, "rounds": self.rounds, "p_value": p_values}
        shadows = np.array([scores.shadow_range for scores in self.history])
        importance = totals / self.rounds
        return Findings(
            self.decisions,
            importance,
            statistics,
            history,
            shadows,
            "shadows",
            len(history),
            self.stop_reason,
        )

    def beats_median_bar(self, history: np.ndarray) -> np.ndarray:
        """The tentative columns whose median score is above the median bar: the "rough fix"."""
        bar = np.median([scores.bar for scores in self.history])
        return self.undecided[np.median(history[:, self.undecided], axis=0) > bar]


def run_race(
    forest: Forest,
    shadows: ClassicShadows,
    rule: Rule,
    max_rounds: int,
    rng: np.random.Generator,
    on_round: Callable[[Race], None],
) -> Race:
    """Run rounds until every column is decided, the rule stops the race, or `max_rounds` have run."""
    n_columns = forest.n_columns
    decisions, hits, n_rounds = np.zeros((3, n_columns), np.int32)
    race = Race(decisions, hits, n_rounds, np.arange(n_columns), [])
    while not race.stop_reason:
        in_play = np.flatnonzero(race.decisions != REJECTED)
        real = Columns.real(in_play)
        drawn = [shadows.draw(in_play) for _ in range(min(rule.plan(race), max_rounds - len(race.history)))]
        seeds = [draw_seed(rng) for _ in drawn]
        rounds = (Round(real.join(rivals), seed) for rivals, seed in zip(drawn, seeds, strict=True))
        for rivals, scores in zip(drawn, forest.importances(rounds), strict=True):
            shadows.remember(rivals, scores[len(in_play) :])
            _record(race, rule, in_play, scores)
            on_round(race)
            if len(race.undecided) == 0:
                race.stop_reason = "every column was decided"
            elif len(race.history) == max_rounds:
                race.stop_reason = f"the limit of {max_rounds} rounds was reached"
            else:
                race.stop_reason = rule.reason_to_stop(race) or ""
            if race.stop_reason:
                break
    return race


def _record(race: Race, rule: Rule, in_play: np.ndarray, scores: np.ndarray) -> None:
    real, rivals = scores[: len(in_play)], scores[len(in_play) :]
    before = race.decisions[in_play]
    if before.min() == REJECTED:  # Rejected earlier in this batch of rounds.
        in_play, real, before = (part[before != REJECTED] for part in (in_play, real, before))
    bar = rule.bar(rivals)
    race.history.append(Scores(in_play, real.copy(), bar, spread(rivals)))
    hits = race.hits[in_play] + (real > bar)
    after = np.where(before == TENTATIVE, rule.decide(hits, len(race.history)), before)
    race.hits[in_play], race.decisions[in_play], race.rounds[in_play] = hits, after, len(race.history)
    race.undecided = in_play[after == TENTATIVE]
