"""Vita (Janitza, Celik and Boulesteix): the negative importances of a wide table, mirrored, are its null."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuboruta.errors import InputError
from gpuboruta.forests.base import GINI, RAW_PERMUTATION, Forest
from gpuboruta.methods.base import Findings, Show
from gpuboruta.methods.p_values import TestingMethod, share_at_least
from gpuboruta.methods.signed import mirrored_history, mirrored_null, signed_importances

MIN_NEGATIVE = 20
_TAIL = 50


@dataclass(eq=False, repr=False, kw_only=True)
class VitaMethod(TestingMethod):
    name = "vita"
    preferred_importances = (RAW_PERMUTATION, GINI)

    def select(self, forest: Forest, rng: np.random.Generator, show: Show) -> Findings:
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
            p_values = extend_tail(null, importance, p_values)
        q_values = self.adjust(p_values)
        statistics = {"p_value": p_values, "q_value": q_values}
        decisions, chance = self.decide(q_values), mirrored_history(history)
        return Findings(
            decisions,
            importance,
            statistics,
            history,
            chance,
            "mirrored negatives",
            2,
            "both forests were grown",
        )


def extend_tail(null: np.ndarray, importance: np.ndarray, p_values: np.ndarray) -> np.ndarray:
    """Replace the counts at the top of the null, where they run out, by a fitted tail.

    A count of zero would pass any correction, and on pure noise half of all runs have such a column. The tail
    is exponential in the fourth root of the importance, which is heavier than the nulls seen in simulations,
    and the uncertainty of its scale is integrated out.
    """
    count = min(_TAIL, int(np.count_nonzero(null > 0)) // 2)
    start = null[-count - 1]
    beyond, fitted = (np.maximum(values, start) ** 0.25 - start**0.25 for values in (importance, null[-count:]))
    tail = (count + 1) / len(null) * (1 + beyond / max(fitted.sum(), 1e-12)) ** -count
    return np.where(importance > start, tail, p_values)
