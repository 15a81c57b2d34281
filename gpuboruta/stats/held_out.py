"""Held-out losses of a growing model, and the rule for how many columns are worth keeping."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

_MOST_BATCHES = 512
LEAST_SHARE = 0.0005
"""What a column must bring, as a share of the fall so far. On a very tall table noise alone would allow anything."""


class Support(IntEnum):
    """What the training rows say for a column. They are more than the held-out rows, so they tell more."""

    NONE = 0
    LIKELY = 1
    """It relates to the target: at some step, its gain was beyond what independent, like rows give by chance."""
    CLEAR = 2
    """Its gain is beyond chance as measured on these rows."""


FIRST_Z = 2.7
LATER_Z = {Support.NONE: 2.0, Support.LIKELY: 0.0, Support.CLEAR: -1.0}
"""The standard errors by which held-out loss must fall: for the first columns, unless they are clear, and later."""


class LossPath:
    """The mean loss of the held-out rows with 0, 1, 2... columns.

    Losses are summed by batch of independent units, so that standard errors allow for dependent rows.
    """

    def __init__(self, weights: np.ndarray, units: np.ndarray | None) -> None:
        """`units` labels the rows that depend on each other, or is None if none do."""
        numbers = np.arange(len(weights)) if units is None else np.unique(units, return_inverse=True)[1]
        self._batches = numbers % _MOST_BATCHES
        self._weights = weights / weights.sum()
        self._shares = np.bincount(self._batches, self._weights)
        self._sums: list[np.ndarray] = []
        self.losses: list[float] = []

    def append(self, row_losses: np.ndarray) -> None:
        self._sums.append(np.bincount(self._batches, self._weights * row_losses))
        self.losses.append(float(self._sums[-1].sum()))

    def standard_error(self, first: int, second: int) -> float:
        """Of the difference between the losses at two sizes. It is infinite if only one unit is held out."""
        differences = self._sums[first] - self._sums[second]
        if (n_batches := len(differences)) < 2:
            return np.inf
        deviations = differences - self._shares * differences.sum()
        return float(np.hypot.reduce(deviations) * np.sqrt(n_batches / (n_batches - 1)))

    def improves_on(self, size: int, supports: list[Support]) -> bool:
        """Whether the latest model is worth its columns beyond the first `size`, which have these `supports`."""
        latest = len(self.losses) - 1
        least = LEAST_SHARE * (latest - size) * (self.losses[0] - self.losses[size])
        z = float(np.mean([LATER_Z[support] for support in supports]))
        if size == 0 and min(supports) is not Support.CLEAR:
            z = FIRST_Z
        return self.losses[size] - self.losses[latest] - least > z * self.standard_error(size, latest)
