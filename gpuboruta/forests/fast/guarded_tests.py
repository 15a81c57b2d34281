"""The tests of single columns for a target whose rows differ in how much of an effect they can show.

Censoring does that, and so do the filters of a design: a group's mean is another kind of row than a difference
within the group. A column that tells such rows apart is harmless alone. But beside a real column it sets how much of
that one's effect is seen, which trees and pairs take for an interaction, and a residual for an effect.

So the columns are also tested against this *nuisance*. Those that relate to it are *suspects*.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from gpuboruta.forests.fast.layout import COMBINED
from gpuboruta.forests.fast.marginal_tests import MarginalTests, RealEvidence
from gpuboruta.forests.fast.packed import TargetView
from gpuboruta.runtime.device import to_host
from gpuboruta.stats.shadows import Columns

RELATED = 5.0
"""Evidence from which a column counts as related to the nuisance or the fit. One other in 200 reaches it."""
_CLEARED = 3.0
"""Evidence, beyond what the luckiest column would have, that shows a suspect to bear on the target itself."""


class GuardedTests(MarginalTests):
    def muted(self) -> np.ndarray:
        """The suspects that show no effect on their own."""
        evidence = np.round(self.real(None).evidence, 3)
        return self._suspects & (evidence < math.log(self._n_columns) + _CLEARED)

    @cached_property
    def _suspects(self) -> np.ndarray:
        return self._combined(np.arange(self._n_columns), TargetView(nuisance=True)) > RELATED

    def _test_real_columns(self, plain: TargetView) -> RealEvidence:
        real = super()._test_real_columns(plain)
        asked = np.setdiff1d(np.flatnonzero(self._suspects), real.view.adjusted_for)
        if not (real.view.adjusted_for and len(asked)):
            return real
        most = np.full(self._n_columns, np.inf)
        most[asked] = self._most_evidence(asked, real.view)
        return real._replace(evidence=np.minimum(real.evidence, most), for_ranking=np.minimum(real.for_ranking, most))

    def _most_evidence(self, suspects: np.ndarray, adjusted: TargetView) -> np.ndarray:
        """What suspects may have once strong columns were taken out. They gain nothing from that."""
        return self._combined(suspects, TargetView(adjusted.target_seed))

    def _combined(self, columns: np.ndarray, view: TargetView) -> np.ndarray:
        return np.round(to_host(self._test(Columns.real(columns), view))[COMBINED], 3)
