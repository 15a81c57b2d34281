"""Nulls for importances that centre on zero when a column is irrelevant: the negative ones show what chance does."""

from __future__ import annotations

import numpy as np


def mirrored_null(importances: np.ndarray) -> np.ndarray:
    """Each negative importance, its negation, and each zero, in ascending order."""
    return np.sort(np.concatenate([importances[importances <= 0], -importances[importances < 0]]))


def relative_importances(history: np.ndarray) -> np.ndarray:
    """Each forest's importances over the size of its most negative one, or of all forests' if it has none.

    `history` has a row per forest, and must hold a negative number.
    """
    lowest = history.min(axis=1, keepdims=True)
    return history / -np.where(lowest < 0, lowest, lowest.min())
