"""The tests of single columns for a censored target, with guards against columns that only drive the censoring.

Such a column is harmless alone, but beside a real one it misleads in two ways:

- It sets how much of the real column's effect is seen, which trees and pairs take for an interaction.
- If the real column drives the censoring too, the two become correlated among the rows still at risk. It then
  seems to have a faint effect of its own, until the real one is taken out.

So the columns are also tested against the censoring. Those that relate to it are *suspects*.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from gpuboruta.forests.fast.layout import COMBINED
from gpuboruta.forests.fast.marginal_tests import MarginalTests, RealEvidence
from gpuboruta.forests.fast.packed import TargetView
from gpuboruta.runtime.device import Array, device_of, to_host
from gpuboruta.stats.shadows import Columns

PERIODS_SHARE = 0.2
_RELATED = 5.0
"""Evidence from which a column counts as related to the censoring or the fit. One other in 200 reaches it."""
_FAINT = 0.15
"""A suspect with less than this share of the strongest column's evidence may owe it all to that column."""
_CLEARED = 3.0
"""Evidence, beyond what the luckiest column would have, that shows a suspect to bear on the event itself."""


class CensoredTests(MarginalTests):
    def muted(self) -> np.ndarray:
        """The suspects that show no effect on their own."""
        evidence = np.round(self.real(None).evidence, 3)
        return self._suspects & (evidence < math.log(self._n_columns) + _CLEARED)

    @cached_property
    def _suspects(self) -> np.ndarray:
        return self._combined(np.arange(self._n_columns), TargetView(censoring=True)) > _RELATED

    def _strong_columns(self, trend: np.ndarray) -> np.ndarray:
        is_faint = np.round(trend - _FAINT * trend.max(), 3) < 0
        return super()._strong_columns(np.where(self._suspects & is_faint, 0, trend))

    def _test_real_columns(self, plain: TargetView) -> RealEvidence:
        """A suspect that is unrelated to the strong columns must hold up once they are taken out."""
        real = super()._test_real_columns(plain)
        asked = np.setdiff1d(np.flatnonzero(self._suspects), real.view.adjusted_for)
        if not (real.view.adjusted_for and len(asked)):
            return real
        is_unrelated = self._combined(asked, real.view._replace(fitted=True)) <= _RELATED
        most = np.full(self._n_columns, np.inf)
        most[asked[is_unrelated]] = self._combined(asked, real.view)[is_unrelated]
        return RealEvidence(real.view, np.minimum(real.evidence, most), np.minimum(real.for_ranking, most))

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

    def _combined(self, columns: np.ndarray, view: TargetView) -> np.ndarray:
        return np.round(to_host(self._test(Columns.real(columns), view))[COMBINED], 3)
