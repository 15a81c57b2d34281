"""Boruta: a column is relevant if it keeps beating the best of the shadows."""

from __future__ import annotations

import functools
import math
import sys
from dataclasses import dataclass

import numpy as np

from gpuboruta.forests.base import EVIDENCE, GINI, RAW_PERMUTATION, SHAP, Z_SCORE
from gpuboruta.forests.interface import Workspace
from gpuboruta.methods.base import Findings, Method, decisions_from, is_share
from gpuboruta.methods.options import Options
from gpuboruta.methods.race import Race, run_race
from gpuboruta.result import Decision
from gpuboruta.runtime.progress import Show
from gpuboruta.stats.p_values import binomial_tails
from gpuboruta.stats.shadows import ChampionShadows, ClassicShadows

_NARROW_BATCH = 10
"""Narrow rounds are too short to share out one by one. A rejected column stays in the forest to the batch's end."""


@dataclass(eq=False, repr=False, kw_only=True)
class BorutaOptions(Options):
    shadows: str = "champion"
    alpha: float = 0.01
    max_iter: int = 100
    rough_fix: bool = False


class BorutaMethod(BorutaOptions, Method):
    name = "boruta"
    preferred_importances = (EVIDENCE, GINI, Z_SCORE, RAW_PERMUTATION, SHAP)

    def check(self) -> None:
        super().check()
        self.require_one_of("shadows", ("champion", "classic"))
        self.require_one_of("rough_fix", (False, True))
        self.require("alpha", "a number in (0, 0.5]", lambda v: is_share(v) and v <= 0.5)
        self.require_count("max_iter", most=sys.maxsize)

    def select(self, workspace: Workspace, rng: np.random.Generator, show: Show) -> Findings:
        forest = workspace.open_forest()
        classic, max_iter = self.shadows == "classic", int(self.max_iter)
        if classic:
            shadows = ClassicShadows(forest.max_shift, rng)
        else:
            shadows = ChampionShadows(forest.max_shift, rng, forest.n_columns)
        rule = BonferroniRule(self.alpha, forest.n_columns, max_iter, exact=classic)

        def on_round(race: Race) -> None:
            show(race.n_rounds, max_iter, race.note())

        race = run_race(forest, shadows, rule, max_iter, rng, on_round)
        if self.rough_fix:
            race.rough_fix(winners_become=Decision.CONFIRMED)
        return race.findings()


class BonferroniRule:
    """R Boruta's rule: a binomial test of the hits, at `alpha` over the original number of columns."""

    def __init__(self, alpha: float, n_columns: int, max_rounds: int, exact: bool) -> None:
        """An `exact` rule drops columns the moment they are rejected and runs out its rounds, as R does."""
        self._alpha = alpha
        self._n_columns = n_columns
        self._max_rounds = max_rounds
        self._exact = exact

    def _hits_needed(self, n_rounds: int) -> int:
        return _count_hits_needed(n_rounds, self._n_columns, self._alpha)

    def bar(self, shadow_scores: np.ndarray) -> float:
        return shadow_scores.max()

    def can_decide(self, n_rounds: int) -> bool:
        return self._hits_needed(n_rounds) <= n_rounds

    def decide(self, hits: np.ndarray, n_rounds: int) -> np.ndarray:
        needed = self._hits_needed(n_rounds)
        return decisions_from(confirmed=hits >= needed, rejected=hits <= n_rounds - needed)

    def plan(self, race: Race) -> int:
        """The rounds until a column could be rejected do not depend on each other, so they run as one batch."""
        if race.n_rounds and not self._exact:
            return _NARROW_BATCH
        fewest_hits = int(race.hits[race.undecided].min())
        last = race.n_rounds + 1
        while last < self._max_rounds and last - fewest_hits < self._hits_needed(last):
            last += 1
        return last - race.n_rounds

    def reason_to_stop(self, race: Race) -> str | None:
        if self._exact or not self.can_decide(race.n_rounds):
            return None
        hits = race.hits[race.undecided]
        most_alike = max(int(hits.max()), race.n_rounds - int(hits.min()))
        best_case = most_alike + self._max_rounds - race.n_rounds
        # Hoeffding's bound comes first, since the exact count is slow for a very large `max_iter`.
        log_odds = math.log(self._n_columns) - math.log(self._alpha)
        surely_enough = self._max_rounds / 2 + math.sqrt(self._max_rounds * log_odds / 2)
        if best_case > surely_enough or best_case >= self._hits_needed(self._max_rounds):
            return None
        return f"no tentative column could be decided within {self._max_rounds} rounds"


@functools.lru_cache(maxsize=1024)
def _count_hits_needed(n_rounds: int, n_columns: int, alpha: float) -> int:
    """Hits that confirm a column after this many rounds; as many misses reject it."""
    return int(np.count_nonzero(binomial_tails(n_rounds) * n_columns >= alpha))
