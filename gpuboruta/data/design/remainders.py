"""What each kind of target becomes once its design has been filtered out of its amounts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpuboruta.data.outputs import EncodedTarget, OutputGroup, OutputLayout, Outputs, count_outputs, round_in_turn
from gpuboruta.data.residual_target import ResidualTarget
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.several import SUM_SHARE, SeveralTarget
from gpuboruta.data.survival import SurvivalTarget
from gpuboruta.data.target import Target
from gpuboruta.data.whole_numbers import OrderedClassTarget

_LEAST_VARIANCE = 0.1
"""A row's, beside a mean of one. Filters mix a little of other rows into each."""
_STEPS = 32
"""To a standard deviation of a remainder."""


class SeveralRemainders(ResidualTarget):
    task = SeveralTarget.task


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalRemainder(ResidualTarget):
    """Filtered martingale residuals. They vary most where rows were followed longest, and the tests allow for it."""

    task = SurvivalTarget.task

    source: SurvivalTarget
    """The times and events of the rows that these stand for."""

    @property
    def layout(self) -> OutputLayout:
        return OutputLayout(n_outputs=2, n_planes=20, has_score=True, is_censored=True)

    def encode(self, seed: int) -> EncodedTarget:
        return super().encode(seed)._replace(outputs=self._outputs(self.values[:, 0]))

    def residual(self, fitted: np.ndarray, residual: np.ndarray) -> Outputs:
        return self._outputs(residual[0])

    def nuisance(self) -> Outputs:
        return self.source.nuisance()

    def take(self, rows: np.ndarray) -> Self:
        return replace(super().take(rows), source=self.source.take(rows))

    def _outputs(self, values: np.ndarray) -> Outputs:
        """A row's variance is taken as the mean of its square and of the events expected of it."""
        values = (values - values.mean()) / max(values.std(), 1e-300)
        expected = self.source.events - self.source.excess_events
        variances = _LEAST_VARIANCE + (1 - _LEAST_VARIANCE) * (values**2 + expected / max(expected.mean(), 1e-300)) / 2
        trials = np.maximum(np.rint(variances * self.source.trials_per_row), 1).astype(np.int64)
        steps = round_in_turn(_STEPS * values)
        lift = -(steps // trials).min()  # Counts cannot be negative, and adding the same to every trial is harmless.
        return count_outputs(steps + lift * trials, trials, _STEPS**2 * len(values), jump=float(steps.max()))


def make_remainder(target: Target, values: np.ndarray, rows: np.ndarray) -> ResidualTarget:
    """`values` are the filtered amounts, which stand for these `rows` of the target."""
    design, n_outputs = RowDesign(len(values)), values.shape[1]
    if isinstance(target, SurvivalTarget):
        return SurvivalRemainder(values, design, groups=(OutputGroup(1, 1.0),), source=target.take(rows))
    if isinstance(target, SeveralTarget):
        each = OutputGroup(1, (1 - SUM_SHARE) / (n_outputs - 1))
        return SeveralRemainders(values, design, groups=(OutputGroup(1, SUM_SHARE), *[each] * (n_outputs - 1)))
    if isinstance(target, OrderedClassTarget) and n_outputs > 1:
        classes = OutputGroup(target.n_classes, 1 - target.amount_share, exclusive=True)
        return ResidualTarget(values, design, groups=(OutputGroup(1, target.amount_share), classes))
    return ResidualTarget(values, design, groups=(OutputGroup(n_outputs, 1.0, exclusive=n_outputs > 1),))
