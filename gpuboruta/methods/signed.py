"""Importances that centre on zero for an irrelevant column, which Vita and r2VIM use as their null."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpuboruta.forests.base import GINI, Forest, Round, draw_seed
from gpuboruta.methods.base import Show, spread
from gpuboruta.stats.shadows import Columns


def signed_importances(
    forest: Forest, halves: Sequence[int | None], rng: np.random.Generator, show: Show
) -> np.ndarray:
    """A row per forest, measured on the given half of the rows, or on each tree's unseen rows for None.

    Impurity gain is never negative, so it is corrected instead (AIR): each column's gain less that of a twin,
    all twins shuffled alike.
    """
    real = Columns.real(np.arange(forest.n_columns))
    corrected = forest.settings.importance == GINI

    def make_round(half: int | None) -> Round:
        if not corrected:
            return Round(real, draw_seed(rng), half)
        twins = Columns(real.sources, real.shifts + rng.integers(1, forest.max_shift + 1, dtype=np.int32))
        return Round(real.join(twins), draw_seed(rng))

    rows = []
    for scores in forest.importances([make_round(half) for half in halves]):
        rows.append(np.subtract(*np.split(scores, 2)) if corrected else scores)
        show(len(rows), len(halves), "")
    return np.array(rows)


def mirrored_null(importances: np.ndarray) -> np.ndarray:
    """Each negative importance, its negation, and each zero, in ascending order."""
    return np.sort(np.concatenate([importances[importances <= 0], -importances[importances < 0]]))


def mirrored_history(history: np.ndarray) -> np.ndarray:
    return np.array([spread(mirrored_null(np.append(row, 0))) for row in history])
