"""The permutation test: refit on shuffled targets to see what importances chance gives."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuboruta.forests.base import EVIDENCE, GINI, RAW_PERMUTATION, Z_SCORE, Forest, Round, draw_seed
from gpuboruta.methods.base import Findings, Show, is_integer, spread
from gpuboruta.methods.p_values import TestingMethod, share_at_least
from gpuboruta.stats import nulls
from gpuboruta.stats.shadows import Columns


@dataclass(eq=False, repr=False, kw_only=True)
class PermutationMethod(TestingMethod):
    name = "permutation"
    preferred_importances = (EVIDENCE, GINI, Z_SCORE, RAW_PERMUTATION)

    n_permutations: int = 100
    null: str = "max"

    def check(self) -> None:
        super().check()
        self.require("n_permutations", "an integer of at least 2", lambda v: is_integer(v, 2))
        self.require_one_of("null", ("max", "count", *nulls.FAMILIES, "auto"))

    def select(self, forest: Forest, rng: np.random.Generator, show: Show) -> Findings:
        columns, total = Columns.real(np.arange(forest.n_columns)), self.n_permutations + 1
        rounds = [Round(columns, draw_seed(rng), None, draw_seed(rng) if i else None) for i in range(total)]
        forests = forest.importances(rounds)
        observed, ranges, kept = next(forests), [], []
        for scores in forests:
            ranges.append(spread(scores))
            kept += [] if self.null == "max" else [scores]
            show(len(ranges) + 1, total, "")
        chance = np.array(ranges)
        if self.null == "max":
            # The real target counts as one more shuffle, which makes the test exact.
            p_values = share_at_least(np.sort(np.append(chance[:, 2], np.inf)), observed)
        else:
            p_values = self._own_p_values(observed, np.array(kept))
        p_values[observed <= 0] = 1  # No tree used the column, or it did no good.
        q_values = p_values if self.null == "max" else self.adjust(p_values)
        statistics = {"p_value": p_values, "q_value": q_values}
        decisions, reason = self.decide(q_values), "every shuffle was fitted"
        return Findings(decisions, observed, statistics, observed[None], chance, "shuffled targets", total, reason)

    def _own_p_values(self, observed: np.ndarray, null: np.ndarray) -> np.ndarray:
        family = nulls.best_family(null) if self.null == "auto" else self.null
        if family in nulls.FAMILIES:
            return nulls.fitted(observed, null, family)
        return nulls.counted(observed, null, exact=self.correction != "none")
