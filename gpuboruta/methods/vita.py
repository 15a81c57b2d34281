"""Vita (Janitza, Celik and Boulesteix): the negative importances of a wide table, mirrored, are its null."""

from __future__ import annotations

import numpy as np

from gpuboruta.errors import InputError
from gpuboruta.forests.base import GINI, RAW_PERMUTATION
from gpuboruta.forests.interface import Workspace
from gpuboruta.methods.base import Findings
from gpuboruta.methods.signed import mirrored_history, shadow_p_values, signed_importances
from gpuboruta.methods.testing import TestingMethod, least_p_value, resolution_notes
from gpuboruta.runtime.progress import Show
from gpuboruta.stats.mirrored import mirrored_null
from gpuboruta.stats.p_values import adjust_p_values, share_at_least

MIN_NEGATIVE = 20
_ROOT = 0.1
"""A column's luck in one half of the rows multiplies its luck in the other, which makes a very heavy tail."""


class VitaMethod(TestingMethod):
    name = "vita"
    preferred_importances = (RAW_PERMUTATION, GINI)

    def select(self, workspace: Workspace, rng: np.random.Generator, show: Show) -> Findings:
        forest, target = workspace.open_forest(), workspace.table.target
        history = signed_importances(forest, (0, 1), rng, show)
        importance = history.mean(axis=0)
        if (n_negative := np.count_nonzero(importance < 0)) < MIN_NEGATIVE:
            raise InputError(
                f"Vita learns what chance scores from the non-positive importances, and only {n_negative} of "
                f"{len(importance)} columns scored below zero where it needs {MIN_NEGATIVE}. It suits tables with "
                "hundreds of irrelevant columns. Use Boruta or PermutationTest (--method boruta or permutation)."
            )
        null = mirrored_null(importance)
        p_values = share_at_least(null, importance)
        if self.correction != "none":
            p_values = np.maximum(p_values, shadow_p_values(forest, importance, (0, 1), rng, show, _ROOT))
            p_values = np.maximum(p_values, least_p_value(target))
        q_values = adjust_p_values(p_values, self.correction)
        return Findings(
            decisions=self.decide(q_values),
            importance=importance,
            statistics={"p_value": p_values, "q_value": q_values},
            history=history,
            null_history=mirrored_history(history),
            null_name="mirrored negatives",
            n_iter=2,
            stop_reason="both forests were grown",
            notes=resolution_notes(target, forest.n_columns, self.alpha, self.correction),
        )
