"""What the methods that give each column a p-value share."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from gpuboruta.data.target import Target
from gpuboruta.methods.base import Method, decisions_from
from gpuboruta.methods.options import Options
from gpuboruta.stats.p_values import CORRECTIONS

_FEW_ROWS = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class TestingOptions(Options):
    alpha: float = 0.05
    correction: str = "fdr"


class TestingMethod(TestingOptions, Method):
    """A method that gives p-values, and corrects them for the number of columns."""

    def check(self) -> None:
        super().check()
        self.require("alpha", "a number in [0, 1)", lambda v: isinstance(v, Real) and 0 <= float(v) < 1)
        self.require_one_of("correction", CORRECTIONS)

    def decide(self, q_values: np.ndarray) -> np.ndarray:
        """At or below alpha, give or take rounding: one shuffle in a hundred is to pass at 0.01."""
        return decisions_from(confirmed=q_values <= self.alpha * (1 + 1e-9))


def least_p_value(target: Target) -> float:
    """The chance that a column of noise orders the rows as well as any column could."""
    if target.n_rows > _FEW_ROWS and target.n_classes != 2:
        return 0.0
    keys = target.values if target.values.ndim == 1 else target.ordinal
    sizes = np.bincount(keys) if target.n_classes else np.unique(keys, return_counts=True)[1]
    log_orders = math.lgamma(target.n_rows + 1) - sum(math.lgamma(size + 1) for size in sizes.tolist())
    # Classes may lie along a column in any order, and a number may rise or fall.
    log_perfect = math.lgamma(np.count_nonzero(sizes) + 1) if target.n_classes else math.log(2)
    return math.exp(min(log_perfect - log_orders, 0))


def resolution_notes(
    target: Target, n_columns: int, alpha: float, correction: str, offers_fdr: bool = True
) -> tuple[str, ...]:
    """Say so if the rows are too few for even a perfect column to pass."""
    least = least_p_value(target)
    if correction == "none" or not alpha or least * n_columns <= alpha:
        return ()
    n_needed = math.ceil(least * n_columns / alpha)
    remedies = "more rows"
    if least <= alpha:
        remedies += f", or a list of at most {int(alpha / least):,} columns chosen without looking at the target"
    if offers_fdr and n_needed <= n_columns:
        remedies += f". With correction='fdr', {n_needed:,} or more such columns could pass together"
    problem = (
        f"Too few rows: with {target.n_rows:,} independent rows even perfect separation has a p-value of {least:.2g}, "
        f"so no column can pass alone at alpha={alpha:g} among {n_columns:,} columns."
    )
    return (f"{problem} What would help: {remedies}.",)
