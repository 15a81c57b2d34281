"""The permutation test: refit on shuffled targets to see what importances chance gives."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from gpuboruta.forests.base import EVIDENCE, GINI, RAW_PERMUTATION, SHAP, Z_SCORE, Round, draw_seed
from gpuboruta.forests.interface import Workspace
from gpuboruta.methods.base import MOST_FORESTS, Findings, min_mean_max
from gpuboruta.methods.testing import TestingMethod, TestingOptions, resolution_notes
from gpuboruta.runtime.progress import Show
from gpuboruta.stats import nulls
from gpuboruta.stats.p_values import adjust_p_values, share_at_least
from gpuboruta.stats.shadows import Columns


@dataclass(eq=False, repr=False, kw_only=True)
class PermutationOptions(TestingOptions):
    n_permutations: int = 100
    null: str = "max"


class PermutationMethod(PermutationOptions, TestingMethod):
    name = "permutation"
    preferred_importances = (EVIDENCE, GINI, Z_SCORE, RAW_PERMUTATION, SHAP)

    def check(self) -> None:
        super().check()
        self.require_count("n_permutations", least=2, most=MOST_FORESTS)
        self.require_one_of("null", ("max", "count", *nulls.FAMILIES, "auto"))

    def select(self, workspace: Workspace, rng: np.random.Generator, show: Show) -> Findings:
        forest = workspace.open_forest(replace(workspace.settings, for_error_rate=True))
        columns = Columns.real(np.arange(forest.n_columns))
        rounds = [Round(columns, draw_seed(rng))]
        rounds += [Round(columns, draw_seed(rng), target_seed=draw_seed(rng)) for _ in range(self.n_permutations)]
        importances = forest.importances(rounds)
        observed = next(importances)
        ranges, shuffled = [], []
        for scores in importances:
            ranges.append(min_mean_max(scores))
            if self.null != "max":
                shuffled.append(scores)
            show(len(ranges) + 1, len(rounds), "")

        if self.null == "max":
            # The real target counts as one more shuffle, which makes the test exact.
            maxima = [highest for _, _, highest in ranges] + [np.inf]
            p_values = share_at_least(np.sort(maxima), observed)
        else:
            p_values = self._own_p_values(observed, np.array(shuffled))
        p_values[observed <= 0] = 1  # No tree used the column, or it did no good.
        q_values = p_values if self.null == "max" else adjust_p_values(p_values, self.correction)
        return Findings(
            decisions=self.decide(q_values),
            importance=observed,
            statistics={"p_value": p_values, "q_value": q_values},
            history=observed[None],
            null_history=np.array(ranges),
            null_name="shuffled targets",
            n_iter=len(rounds),
            stop_reason="every shuffle was fitted",
            notes=self._notes(workspace),
        )

    def _notes(self, workspace: Workspace) -> tuple[str, ...]:
        n_columns, correction = workspace.extent.n_columns, "bonferroni" if self.null == "max" else self.correction
        notes = resolution_notes(workspace.table.target, n_columns, self.alpha, correction, self.null != "max")
        if self.null == "max" and 0 < self.alpha * (self.n_permutations + 1) < 1 - 1e-9:
            needed = math.ceil(1 / self.alpha - 1 - 1e-9)
            notes += (f"Too few shuffles: alpha={self.alpha:g} needs n_permutations={needed:,} or more.",)
        return notes

    def _own_p_values(self, observed: np.ndarray, null: np.ndarray) -> np.ndarray:
        family = nulls.best_family(null) if self.null == "auto" else self.null
        if family in nulls.FAMILIES:
            return nulls.fitted(observed, null, family)
        return nulls.counted(observed, null, exact=self.correction != "none")
