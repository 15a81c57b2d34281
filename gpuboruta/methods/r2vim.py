"""r2VIM (Szymczak et al.): a column must outscore the most negative importance, in every one of several forests."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np

from gpuboruta.errors import InputError
from gpuboruta.forests.base import GINI, RAW_PERMUTATION, Forest
from gpuboruta.methods.base import CONFIRMED, REJECTED, Findings, Method, Show, is_integer
from gpuboruta.methods.signed import mirrored_history, signed_importances


@dataclass(eq=False, repr=False, kw_only=True)
class R2VIMMethod(Method):
    name = "r2vim"
    preferred_importances = (RAW_PERMUTATION, GINI)

    n_runs: int = 10
    factor: float = 3.0

    def check(self) -> None:
        super().check()
        self.require("n_runs", "a positive integer", lambda v: is_integer(v, 1))
        self.require("factor", "a positive number", lambda v: isinstance(v, Real) and float(v) > 0)

    def select(self, forest: Forest, rng: np.random.Generator, show: Show) -> Findings:
        history = signed_importances(forest, [None] * self.n_runs, rng, show)
        relative = relative_importances(history)
        statistics = {"relative_min": relative.min(axis=0), "relative_median": np.median(relative, axis=0)}
        decisions = np.where(statistics["relative_min"] >= self.factor, CONFIRMED, REJECTED)
        chance, reason = mirrored_history(history), "every forest was grown"
        return Findings(
            decisions,
            history.mean(axis=0),
            statistics,
            history,
            chance,
            "mirrored negatives",
            len(history),
            reason,
        )


def relative_importances(history: np.ndarray) -> np.ndarray:
    """Each forest's importances over the size of its most negative one, or of all forests' if it has none."""
    lowest = history.min(axis=1, keepdims=True)
    if lowest.min() >= 0:
        raise InputError(
            "r2VIM measures importances against the most negative one, and no column scored below zero. It "
            "suits tables with many irrelevant columns. Use Boruta or PermutationTest (--method boruta or "
            "permutation)."
        )
    return history / -np.where(lowest < 0, lowest, lowest.min())
