"""A regression target in units that other libraries' trees can work in.

Trees ignore a gain below some fixed size, and boosters hold the target in float32. So a target that is tiny, or
that varies little beside its offset, looks constant to them. What may be done about it depends on the loss.
"""

from __future__ import annotations

import numpy as np

DIFFERENCE_LOSSES = frozenset(
    (
        *("squared_error", "friedman_mse", "absolute_error", "huber", "quantile", "linear", "square", "exponential"),
        *("reg:squarederror", "reg:linear", "reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror"),
        *("regression", "regression_l2", "l2", "mean_squared_error", "mse", "l2_root", "root_mean_squared_error"),
        *("rmse", "regression_l1", "l1", "mean_absolute_error", "mae", "fair", "expectile", "logcosh", "lq"),
    )
)
"""Losses of the difference between target and prediction, for which the target may be moved and scaled."""
POSITIVE_LOSSES = frozenset(
    ("poisson", "gamma", "tweedie", "inverse_gaussian", "count:poisson", "reg:gamma", "reg:tweedie", "4", "5", "6")
)
"""Losses for which it may be scaled, but must not fall below zero. The numbers are cuML's."""

_MIN_SPREAD, _MAX_SPREAD = 1e-2, 1e9
_MAX_OFFSET = 100
"""In standard deviations. This far from zero, the positive losses hardly differ from squared error."""


def in_safe_units(y: np.ndarray, loss: str) -> np.ndarray:
    """`y` itself wherever possible, since a user's parameters may be in its units; and always for an unknown loss."""
    if loss not in DIFFERENCE_LOSSES | POSITIVE_LOSSES:
        return y
    largest = np.abs(y).max()
    spread = largest * (y / largest).std()  # Squares must not overflow.
    if np.abs(y).min() / _MAX_OFFSET > spread:
        y = y - y.min() + spread if loss in POSITIVE_LOSSES else y - np.median(y)
    return y if _MIN_SPREAD <= spread <= _MAX_SPREAD else y / spread


def standardise(y: np.ndarray, seen: np.ndarray, loss: str) -> np.ndarray:
    """`y` in units of the spread of `seen`, and from its mean unless the loss forbids that."""
    largest = np.abs(seen).max() or 1
    y, seen = y / largest, seen / largest
    offset = 0 if loss in POSITIVE_LOSSES else seen.mean()
    return (y - offset) / (seen.std() or 1)
