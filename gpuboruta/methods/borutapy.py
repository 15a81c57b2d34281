"""BorutaPy's decision rule and ranking, on the same loop as Boruta."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from gpuboruta.errors import InputError
from gpuboruta.forests.base import EVIDENCE, GINI
from gpuboruta.forests.interface import Workspace
from gpuboruta.methods.base import Findings, Method, decisions_from, is_share
from gpuboruta.methods.race import Race, run_race
from gpuboruta.result import Decision
from gpuboruta.runtime.progress import Show
from gpuboruta.stats.p_values import benjamini_hochberg, binomial_tails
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
    """BorutaPy's `verbose`, which prints lines and shows no bar."""

    def check(self) -> None:
        super().check()
        self.require("perc", "a percentile in (0, 100]", lambda v: is_share(v / 100))
        self.require("alpha", "a number in (0, 1]", is_share)
        self.require_count("max_iter", most=sys.maxsize)
        for name in ("two_step", "early_stopping"):
            self.require(name, "True or False", lambda v: v is None or isinstance(v, Real | np.bool_))
        if self.early_stopping:
            self.require("n_iter_no_change", "a number", lambda v: isinstance(v, Real))
        if not isinstance(self.chatter, Real | np.bool_):
            raise InputError(f"verbose must be an integer, not {self.chatter!r}.")

    @property
    def is_published_race(self) -> bool:
        return True

    def trees(self) -> int | Callable[[int], int] | None:
        """For "auto", enough trees that each column is tried about 100 times."""
        if not self.auto_trees or isinstance(self.forest, str):
            return self.n_estimators
        depth = self.forest.get_params().get("max_depth")
        depth = depth if depth and depth > 0 else 10
        return lambda n_real: max(1, int(2 * n_real / (np.sqrt(2 * n_real) * depth) * 100))

    def select(self, workspace: Workspace, rng: np.random.Generator, show: Show) -> Findings:
        """Tentative columns that fail the rough fix are reported as rejected."""
        forest = workspace.open_forest()
        rule, max_rounds = _BorutaPyRule(self, forest.n_columns), max(1, self.max_iter - 1)

        def on_round(race: Race) -> None:
            if self.chatter > 0:
                print(self.status(race.n_rounds, race.decisions if self.chatter > 1 else None))

        race = run_race(forest, ClassicShadows(forest.max_shift, rng), rule, max_rounds, rng, on_round)
        race.rough_fix(winners_become=Decision.TENTATIVE)
        if self.chatter > 0:
            print("\n\nBorutaPy finished running.\n\n" + self.status(race.n_rounds + 1, race.decisions))
        return race.findings()

    def status(self, n_rounds: int, decisions: np.ndarray | None) -> str:
        if decisions is None:
            return f"Iteration: {n_rounds} / {self.max_iter}"
        counts = (f"{each.label.title()}: \t{np.count_nonzero(decisions == each)}" for each in Decision)
        return "\n".join([f"Iteration: \t{n_rounds} / {self.max_iter}", *counts])


class _BorutaPyRule:
    def __init__(self, options: BorutaPyMethod, n_columns: int) -> None:
        self._options = options
        self._n_columns = n_columns
        self._n_undecided, self._n_same = -1, 0

    def bar(self, shadow_scores: np.ndarray) -> float:
        return float(np.percentile(shadow_scores, self._options.perc))

    def can_decide(self, n_rounds: int) -> bool:
        return bool(binomial_tails(n_rounds)[n_rounds] <= self._level(n_rounds))

    def decide(self, hits: np.ndarray, n_rounds: int) -> np.ndarray:
        tails = binomial_tails(n_rounds)
        confirmed = self._passes(tails[hits], n_rounds)
        rejected = self._passes(tails[n_rounds - hits], n_rounds)
        return decisions_from(confirmed, rejected)

    def _level(self, n_rounds: int) -> float:
        return self._options.alpha / (n_rounds if self._options.two_step else self._n_columns)

    def _passes(self, p_values: np.ndarray, n_rounds: int) -> np.ndarray:
        passes = p_values <= self._level(n_rounds)
        return passes & (benjamini_hochberg(p_values) <= self._options.alpha) if self._options.two_step else passes

    def plan(self, race: Race) -> int:
        fewest_hits = int(race.hits[race.undecided].min())
        last = race.n_rounds + 1
        while last < self._options.max_iter and binomial_tails(last)[last - fewest_hits] > self._level(last):
            last += 1
        return last - race.n_rounds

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
        by_round = pd.DataFrame(history[:, rest]).rank(axis=1, ascending=False)
        ranks = by_round.median().rank().to_numpy()
        ranking[rest] = ranks - ranks.min() + (3 if weak.any() else 2)
    return ranking
