"""r2VIM (Szymczak et al.): a column must outscore the most negative importance, in every one of several forests."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np

from gpuboruta.errors import InputError
from gpuboruta.forests.base import GINI, RAW_PERMUTATION
from gpuboruta.forests.interface import Workspace
from gpuboruta.methods.base import MOST_FORESTS, Findings, Method, decisions_from
from gpuboruta.methods.options import Options
from gpuboruta.methods.signed import mirrored_history, shadow_p_values, signed_importances
from gpuboruta.methods.testing import least_p_value, resolution_notes
from gpuboruta.runtime.progress import Show
from gpuboruta.stats.mirrored import relative_importances

_ALPHA = 0.05
"""A column that reaches the factor must also stand out from shadows, at this chance of any false column."""
_RUNS_PER_SHADOW = 3


@dataclass(eq=False, repr=False, kw_only=True)
class R2VIMOptions(Options):
    n_runs: int = 10
    factor: float = 3.0


class R2VIMMethod(R2VIMOptions, Method):
    name = "r2vim"
    preferred_importances = (RAW_PERMUTATION, GINI)

    def check(self) -> None:
        super().check()
        self.require_count("n_runs", most=MOST_FORESTS)
        self.require("factor", "a finite positive number", lambda v: isinstance(v, Real) and 0 < float(v) < np.inf)

    def select(self, workspace: Workspace, rng: np.random.Generator, show: Show) -> Findings:
        forest, target = workspace.open_forest(), workspace.table.target
        history = signed_importances(forest, [None] * self.n_runs, rng, show)
        if history.min() >= 0:
            raise InputError(
                "r2VIM measures importances against the most negative one, and no column scored below zero. It "
                "suits tables with many irrelevant columns. Use Boruta or PermutationTest (--method boruta or "
                "permutation)."
            )
        relative = relative_importances(history)
        lowest = relative.min(axis=0)
        importance, confirmed = history.mean(axis=0), lowest >= self.factor
        if confirmed.any():
            p_values = shadow_p_values(forest, importance, [None] * min(self.n_runs, _RUNS_PER_SHADOW), rng, show)
            confirmed &= np.maximum(p_values, least_p_value(target)) * forest.n_columns <= _ALPHA
        return Findings(
            decisions=decisions_from(confirmed),
            importance=importance,
            statistics={"relative_min": lowest, "relative_median": np.median(relative, axis=0)},
            history=history,
            null_history=mirrored_history(history),
            null_name="mirrored negatives",
            n_iter=len(history),
            stop_reason="every forest was grown",
            notes=resolution_notes(target, forest.n_columns, _ALPHA, "bonferroni", offers_fdr=False),
        )
