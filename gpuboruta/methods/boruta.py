"""Boruta: a column is relevant if it keeps beating the best of the shadows."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from gpuboruta.forests.base import EVIDENCE, GINI, RAW_PERMUTATION, Z_SCORE, Forest
from gpuboruta.methods.base import CONFIRMED, REJECTED, Findings, Method, Show, is_integer, is_share
from gpuboruta.methods.race import Race, run_race, upper_tails
from gpuboruta.stats.shadows import ChampionShadows, ClassicShadows

_NARROW_BATCH = 10
"""Narrow rounds are too short to share out one by one. A rejected column stays in the forest to the batch's end."""


@dataclass(eq=False, repr=False, kw_only=True)
class BorutaMethod(Method):
    name = "boruta"
    preferred_importances = (EVIDENCE, GINI, Z_SCORE, RAW_PERMUTATION)

    shadows: str = "champion"
    alpha: float = 0.01
    max_iter: int = 100
    rough_fix: bool = False

    def check(self) -> None:
        super().check()
        self.require_one_of("shadows", ("champion", "classic"))
        self.require_one_of("rough_fix", (False, True))
        self.require("alpha", "a number in (0, 0.5]", lambda v: is_share(v) and v <= 0.5)
        self.require("max_iter", "a positive integer", lambda v: is_integer(v, 1))

    def select(self, forest: Forest, rng: np.random.Generator, show: Show) -> Findings:
        classic, n_columns, max_iter = self.shadows == "classic", forest.n_columns, int(self.max_iter)
        shadows = (
            ClassicShadows(forest.max_shift, rng) if classic else ChampionShadows(forest.max_shift, rng, n_columns)
        )
        rule = BonferroniRule(self.alpha, n_columns, max_iter, exact=classic)
        race = run_race(
            forest, shadows, rule, max_iter, rng, lambda race: show(len(race.history), max_iter, race.note())
        )
        history = race.history_matrix()
        if self.rough_fix:
            race.decisions[race.undecided] = REJECTED
            race.decisions[race.beats_median_bar(history)] = CONFIRMED
        return race.findings(history)


class BonferroniRule:
    """R Boruta's rule: a binomial test of the hits, at `alpha` over the original number of columns."""

    def __init__(self, alpha: float, n_columns: int, max_rounds: int, exact: bool) -> None:
        """An `exact` rule drops columns the moment they are rejected and runs out its rounds, as R does."""
        self._alpha = alpha
        self._n_columns = n_columns
        self._max_rounds = max_rounds
        self._exact = exact
        self._hits_needed = functools.cache(self._count_hits_needed)

    def _count_hits_needed(self, n_rounds: int) -> int:
        """Hits that confirm a column after this many rounds; as many misses reject it."""
        return int(np.count_nonzero(upper_tails(n_rounds) * self._n_columns >= self._alpha))

    def bar(self, shadow_scores: np.ndarray) -> float:
        return shadow_scores.max()

    def decide(self, hits: np.ndarray, n_rounds: int) -> np.ndarray:
        needed = self._hits_needed(n_rounds)
        return np.where(n_rounds - hits >= needed, REJECTED, hits >= needed)

    def plan(self, race: Race) -> int:
        """The rounds until a column could be rejected do not depend on each other, so they run as one batch."""
        done, fewest_hits = len(race.history), race.hits[race.undecided].min()
        if done and not self._exact:
            return _NARROW_BATCH
        ahead = range(done + 1, self._max_rounds + 1)
        return next((t for t in ahead if t - fewest_hits >= self._hits_needed(t)), self._max_rounds) - done

    def reason_to_stop(self, race: Race) -> str | None:
        done, hits = len(race.history), race.hits[race.undecided]
        best_case = max(hits.max(), done - hits.min()) + self._max_rounds - done
        if self._exact or done < self._hits_needed(done) or best_case >= self._hits_needed(self._max_rounds):
            return None
        return f"no tentative column could be decided within {self._max_rounds} rounds"
