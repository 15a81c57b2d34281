"""From p-values to decisions, for the methods that test each column."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np

from gpuboruta.methods.base import CONFIRMED, REJECTED, Method


def benjamini_hochberg(p_values: np.ndarray) -> np.ndarray:
    """The lowest false discovery rate at which each column would be selected."""
    order = np.argsort(p_values)[::-1]
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.minimum.accumulate(p_values[order] / (np.arange(len(order), 0, -1) / len(order)))
    return adjusted


def share_at_least(null: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The share of an ascending `null` that is at least each value."""
    return 1 - np.searchsorted(null, values) / len(null)


@dataclass(eq=False, repr=False, kw_only=True)
class TestingMethod(Method):
    """A method that gives p-values, and corrects them for the number of columns."""

    alpha: float = 0.05
    correction: str = "fdr"

    def check(self) -> None:
        super().check()
        self.require("alpha", "a number in [0, 1)", lambda v: isinstance(v, Real) and 0 <= float(v) < 1)
        self.require_one_of("correction", ("fdr", "bonferroni", "none"))

    def adjust(self, p_values: np.ndarray) -> np.ndarray:
        if self.correction == "fdr":
            return benjamini_hochberg(p_values)
        return np.minimum(p_values * len(p_values), 1) if self.correction == "bonferroni" else p_values

    def decide(self, q_values: np.ndarray) -> np.ndarray:
        """Below alpha, or exactly zero: with `alpha=0` that is the published threshold."""
        return np.where((q_values < self.alpha) | (q_values == 0), CONFIRMED, REJECTED)
