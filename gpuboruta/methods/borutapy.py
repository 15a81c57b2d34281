"""BorutaPy's decision rule and ranking, on the same loop as Boruta."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpuboruta.forests.base import EVIDENCE, GINI, Forest
from gpuboruta.methods.base import (
    CONFIRMED,
    REJECTED,
    TENTATIVE,
    Findings,
    Method,
    Show,
    is_integer,
    is_share,
)
from gpuboruta.methods.p_values import benjamini_hochberg
from gpuboruta.methods.race import Race, run_race, upper_tails
from gpuboruta.stats.shadows import ClassicShadows


@dataclass(eq=False, repr=False, kw_only=True)
class BorutaPyMethod(Method):
    name = "boruta"
    preferred_importances = (EVIDENCE, GINI)
    shuffles_columns = False

    auto_trees: bool
    perc: float
    alpha: float
    two_step: bool
    max_iter: int
    early_stopping: bool
    n_iter_no_change: int
    chatter: int

    def check(self) -> None:
        super().check()
        self.require("perc", "a percentile in (0, 100]", lambda v: is_share(v / 100))
        self.require("alpha", "a number in (0, 1]", is_share)
        self.require("max_iter", "a positive integer", lambda v: is_integer(v, 1))

    def trees(self) -> int | Callable[[int], int] | None:
        """For "auto", enough trees that each column is tried about 100 times."""
        if not self.auto_trees or isinstance(self.forest, str):
            return self.n_estimators
        depth = self.forest.get_params().get("max_depth")
        depth = depth if depth and depth > 0 else 10
        return lambda n_real: max(1, int(2 * n_real / (np.sqrt(2 * n_real) * depth) * 100))

    def select(self, forest: Forest, rng: np.random.Generator, show: Show) -> Findings:
        """Tentative columns that fail the rough fix are reported as rejected."""
        rule, max_rounds = _Rule(self, forest.n_columns), max(1, self.max_iter - 1)

        def on_round(race: Race) -> None:
            if self.chatter > 0:
                print(self.status(len(race.history), race.decisions if self.chatter > 1 else None))

        race = run_race(forest, ClassicShadows(forest.max_shift, rng), rule, max_rounds, rng, on_round)
        history = race.history_matrix()
        race.decisions[race.undecided] = REJECTED
        race.decisions[race.beats_median_bar(history)] = TENTATIVE
        if self.chatter > 0:
            print("\n\nBorutaPy finished running.\n\n" + self.status(len(history) + 1, race.decisions))
        return race.findings(history)

    def status(self, n_rounds: int, decisions: np.ndarray | None) -> str:
        if decisions is None:
            return f"Iteration: {n_rounds} / {self.max_iter}"
        titles = {"Confirmed": CONFIRMED, "Tentative": TENTATIVE, "Rejected": REJECTED}
        counts = (f"{title}: \t{np.count_nonzero(decisions == code)}" for title, code in titles.items())
        return "\n".join([f"Iteration: \t{n_rounds} / {self.max_iter}", *counts])


class _Rule:
    def __init__(self, options: BorutaPyMethod, n_columns: int) -> None:
        self._options = options
        self._n_columns = n_columns
        self._n_undecided, self._n_same = -1, 0

    def bar(self, shadow_scores: np.ndarray) -> float:
        return float(np.percentile(shadow_scores, self._options.perc))

    def decide(self, hits: np.ndarray, n_rounds: int) -> np.ndarray:
        tails = upper_tails(n_rounds)
        confirmed, rejected = (self._passes(tails[count], n_rounds) for count in (hits, n_rounds - hits))
        return np.where(rejected, REJECTED, confirmed)

    def _level(self, n_rounds: int) -> float:
        return self._options.alpha / (n_rounds if self._options.two_step else self._n_columns)

    def _passes(self, p_values: np.ndarray, n_rounds: int) -> np.ndarray:
        passes = p_values <= self._level(n_rounds)
        return passes & (benjamini_hochberg(p_values) <= self._options.alpha) if self._options.two_step else passes

    def plan(self, race: Race) -> int:
        done, fewest_hits, limit = len(race.history), race.hits[race.undecided].min(), self._options.max_iter
        ahead = range(done + 1, limit)
        return next((t for t in ahead if upper_tails(t)[t - fewest_hits] <= self._level(t)), limit) - done

    def reason_to_stop(self, race: Race) -> str | None:
        """Decisions are final, so they have changed exactly when fewer columns are undecided."""
        options = self._options
        self._n_same = self._n_same + 1 if len(race.undecided) == self._n_undecided else 1
        self._n_undecided = len(race.undecided)
        if options.early_stopping and self._n_same > options.n_iter_no_change:
            return f"no decision changed for {options.n_iter_no_change} rounds"
        return None


def rank(confirmed: np.ndarray, weak: np.ndarray, history: np.ndarray) -> np.ndarray:
    """1 for confirmed, 2 for weak, then the rest by their median rank among themselves over the rounds."""
    ranking, rest = np.where(confirmed, 1, 2), ~(confirmed | weak)
    if rest.any():
        ranks = pd.DataFrame(history[:, rest]).rank(axis=1, ascending=False).median().rank().to_numpy()
        ranking[rest] = ranks - ranks.min() + (3 if weak.any() else 2)
    return ranking
