"""Held-out losses of a growing model, and the rule for how many columns are worth keeping."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

_MOST_BATCHES = 512
_ENOUGH_BATCHES = 8
"""A standard error from fewer is itself so unsure that more of them are asked for."""
LEAST_SHARE = 0.0005
"""What a column must bring, as a share of the fall so far. On a very tall table noise alone would allow anything."""


class Support(IntEnum):
    """What the training rows say for a column. They are more than the held-out rows, so they tell more."""

    NONE = 0
    FAINT = 1
    """Its gain stands out, but no more than luck on these rows could explain."""
    DRIFTING = 2
    """The same in a series, where such a column, like the season, often helps all the same."""
    RELATED = 3
    """Its gain does not stand out, but it relates to the target and repeats no chosen column."""
    LIKELY = 4
    """Its gain is more than useless columns usually reach."""
    CLEAR = 5
    """Its gain is beyond chance as measured on these rows."""
    PLAIN = 6
    """Its gain is so far beyond that chance that a few held-out units cannot call it into doubt."""


ALONE_Z = 2.0
"""The standard errors by which a faint column must lower the loss by itself."""
FIRST_Z, FIRST_CLEAR_Z = 2.7, 1.6
LATER_Z = {
    Support.NONE: 2.0,
    Support.FAINT: 2.0,
    Support.DRIFTING: 0.0,
    Support.RELATED: -0.65,
    Support.LIKELY: -0.65,
    Support.CLEAR: -1.0,
    Support.PLAIN: -1.0,
}
"""The standard errors by which held-out loss must fall: for the first columns, and for later ones.

The lowest loss so far is partly luck, so columns whose gains stand out may fall a little short of it.
"""


class LossPath:
    """The mean loss of the held-out rows with 0, 1, 2... columns.

    Losses are summed by batch of independent units, so that standard errors allow for dependent rows.
    """

    def __init__(self, weights: np.ndarray, units: np.ndarray | None) -> None:
        """`units` labels the rows that depend on each other, or is None if none do."""
        numbers = np.arange(len(weights)) if units is None else np.unique(units, return_inverse=True)[1]
        self._has_units = units is not None
        self._batches = numbers % _MOST_BATCHES
        self._weights = weights / weights.sum()
        self._shares = np.bincount(self._batches, self._weights)
        self.n_batches = len(self._shares)
        self._sums: list[np.ndarray] = []
        self.losses: list[float] = []

    def append(self, row_losses: np.ndarray) -> None:
        self._sums.append(np.bincount(self._batches, self._weights * row_losses))
        self.losses.append(float(self._sums[-1].sum()))

    def standard_error(self, first: int, second: int) -> float:
        """Of the difference between the losses at two sizes. It is infinite if only one unit is held out."""
        differences = self._sums[first] - self._sums[second]
        if self.n_batches < 2:
            return np.inf
        deviations = differences - self._shares * differences.sum()
        return float(np.hypot.reduce(deviations) * np.sqrt(self.n_batches / (self.n_batches - 1)))

    def improves_on(self, size: int, supports: list[Support]) -> bool:
        """Whether the latest model is worth its columns beyond the first `size`, which have these `supports`."""
        latest = len(self.losses) - 1
        # The model also drifts as it is refitted. That must not be credited to a column without support.
        if supports[-1] is Support.NONE:
            return False
        if supports[-1] <= Support.DRIFTING and not self._falls(latest - 1, latest, ALONE_Z):
            return False
        # With few units, a useless column passes for clear too often to be chosen on that alone.
        if size == 0 and min(supports) < (Support.PLAIN if self._has_units else Support.CLEAR):
            z = FIRST_CLEAR_Z if supports[0] >= Support.CLEAR else FIRST_Z
            return self._falls(size, latest, z * max(1, (_ENOUGH_BATCHES / self.n_batches) ** 0.5))
        lowest = int(np.argmin(self.losses[: size + 1]))  # Not the last accepted, or small rises could add up.
        return self._falls(lowest, latest, sum(LATER_Z[support] for support in supports) / len(supports))

    def _falls(self, fewer: int, more: int, z: float) -> bool:
        least = LEAST_SHARE * (more - fewer) * (self.losses[0] - self.losses[fewer])
        return self.losses[fewer] - self.losses[more] - least > z * self.standard_error(fewer, more)
