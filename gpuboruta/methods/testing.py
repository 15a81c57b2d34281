"""What the methods that give each column a p-value share."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np

from gpuboruta.methods.base import Method, decisions_from
from gpuboruta.methods.options import Options
from gpuboruta.stats.p_values import CORRECTIONS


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
        """Below alpha, or exactly zero: with `alpha=0` that is the published threshold."""
        return decisions_from(confirmed=(q_values < self.alpha) | (q_values == 0))
