"""The tests of single columns for a censored target, with guards against columns that only drive the censoring.

Censoring is a nuisance in the sense of `guarded_tests.py`, and misleads in one more way. If a real column drives it
too, a suspect and that column become correlated among the rows still at risk. The suspect then seems to have a faint
effect of its own, until the real one is taken out.
"""

from __future__ import annotations

import math

import numpy as np

from gpuboruta.forests.fast.guarded_tests import RELATED, GuardedTests
from gpuboruta.forests.fast.layout import COMBINED
from gpuboruta.forests.fast.packed import TargetView
from gpuboruta.runtime.device import Array, device_of
from gpuboruta.stats.shadows import Columns

PERIODS_SHARE = 0.2
_FAINT = 0.15
"""A suspect with less than this share of the strongest column's evidence may owe it all to that column."""


class CensoredTests(GuardedTests):
    def _strong_columns(self, trend: np.ndarray) -> np.ndarray:
        is_faint = np.round(trend - _FAINT * trend.max(), 3) < 0
        return super()._strong_columns(np.where(self._suspects & is_faint, 0, trend))

    def _most_evidence(self, suspects: np.ndarray, adjusted: TargetView) -> np.ndarray:
        """A suspect that is unrelated to the strong columns must hold up once they are taken out."""
        is_unrelated = self._combined(suspects, adjusted._replace(fitted=True)) <= RELATED
        return np.where(is_unrelated, self._combined(suspects, adjusted), np.inf)

    def _test(self, columns: Columns, view: TargetView) -> Array:
        """An effect that fades or turns round cancels in a test of the whole time, so each period is tested too."""
        evidence, n_periods = super()._test(columns, view), self._layout.n_periods
        if n_periods == 0 or view != TargetView(view.target_seed):
            return evidence
        mixed = evidence[COMBINED] + math.log(1 - PERIODS_SHARE)
        for period in range(n_periods):
            in_period = super()._test(columns, view._replace(period=period))[COMBINED]
            mixed = device_of(mixed).xp.logaddexp(mixed, in_period + math.log(PERIODS_SHARE / n_periods))
        evidence[COMBINED] = mixed
        return evidence
