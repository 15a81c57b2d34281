"""What is left of a target once groups, time and covariates have been taken out of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gpuboruta.data import outputs
from gpuboruta.data.outputs import N_QUESTIONS, EncodedTarget, OutputGroup, OutputLayout, Outputs, Score
from gpuboruta.data.target import ClassTarget, NumberTarget, Target

_BITS = 8
"""Fine steps, since a rare class's residuals differ between groups by a small part of their range."""
_CLIPPED_SHARE = 0.05
_QUESTION_CELLS = 1 << 23


@dataclass(frozen=True, eq=False, kw_only=True)
class ResidualTarget(Target):
    """`values` is float64 of shape (n_rows, n_outputs), with mean zero whatever the row's group, past or covariates.

    Only that mean is free of the design: a residual's rank or sign may still betray its group. So everything made
    from it here is linear in it, at least on average.
    """

    task = "regression"

    groups: tuple[OutputGroup, ...]
    row_kinds: np.ndarray | None = None
    """Shape (n_rows, k): what the design says of each row, if that differs between them."""

    @property
    def layout(self) -> OutputLayout:
        n_outputs = self.values.shape[1]
        return OutputLayout(n_outputs, n_outputs * _BITS, n_outputs == 1, has_row_kinds=self.row_kinds is not None)

    def nuisance(self) -> Outputs:
        assert self.row_kinds is not None
        return outputs.as_outputs(self.row_kinds.T)

    def take(self, rows: np.ndarray) -> Self:
        return replace(super().take(rows), row_kinds=None if self.row_kinds is None else self.row_kinds[rows])

    def encode(self, seed: int) -> EncodedTarget:
        """Each question is a coin that falls with a chance in line with the residual."""
        rng = np.random.default_rng(seed)
        n_questions = max(4, min(N_QUESTIONS, _QUESTION_CELLS // self.n_rows))
        only = _as_chances(self.values[:, 0]) if self.values.shape[1] == 1 else None
        coins = [
            rng.random(self.n_rows) < (_as_chances(self._along(rng)) if only is None else only)
            for _ in range(n_questions)
        ]
        score = Score(self.ordinal, np.arange(2**_BITS) / 16) if self.layout.has_score else None
        own = outputs.as_outputs(self.values.T, _BITS)._replace(groups=self.groups)
        return EncodedTarget(outputs.pack_planes(np.stack(coins)), own, score, self.layout)

    @cached_property
    def ordinal(self) -> np.ndarray:
        return outputs.round_to_levels(self.values[None, :, 0], _BITS)[0]

    def residual(self, fitted: np.ndarray, residual: np.ndarray) -> Outputs:
        return outputs.as_outputs(residual, _BITS)

    def amounts(self) -> np.ndarray:
        return self.values

    def for_model(self, seed: int, as_classes: bool) -> Target:
        """A classifier gets the residual's sign, weighted by its size."""
        values = self._along(np.random.default_rng([seed, 2]))
        if not as_classes:
            return NumberTarget(values, self.design)
        signs = (values > 0).astype(np.int32)
        weights = np.abs(values) / np.abs(values).mean()
        return ClassTarget(signs, self.design, weights, labels=np.arange(2), sizes=np.bincount(signs, minlength=2))

    def _along(self, rng: np.random.Generator) -> np.ndarray:
        """One number a row: the only output, or a random half of them against the rest."""
        n_outputs = self.values.shape[1]
        return self.values @ np.where(rng.permutation(n_outputs) < (n_outputs + 1) // 2, 1.0, -1.0)


def _as_chances(values: np.ndarray) -> np.ndarray:
    """From 0 to 1 along a line, which is cut off where a small share of the values' total lies beyond."""
    ordered = np.sort(values[: 1 << 14])
    low, high = -_clip_point(-ordered[::-1]), _clip_point(ordered)
    return (values - low) / max(high - low, 1e-300)


def _clip_point(ascending: np.ndarray) -> float:
    descending = ascending[::-1]
    beyond = np.cumsum(descending) - descending * np.arange(1, len(descending) + 1)
    return float(descending[np.searchsorted(beyond, _CLIPPED_SHARE * np.maximum(descending, 0).sum(), "right") - 1])
