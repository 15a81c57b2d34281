"""Importances that centre on zero for an irrelevant column, which Vita and r2VIM use as their null."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpuboruta.forests.base import GINI, Forest, Round, draw_seed
from gpuboruta.methods.base import min_mean_max
from gpuboruta.runtime.progress import Show
from gpuboruta.stats.mirrored import mirrored_null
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
        shift = rng.integers(1, forest.max_shift + 1, dtype=np.int32)
        twins = Columns(real.sources, real.shifts + shift)
        return Round(real.join(twins), draw_seed(rng))

    rows = []
    for scores in forest.importances([make_round(half) for half in halves]):
        own, of_twins = scores[: forest.n_columns], scores[forest.n_columns :]
        rows.append(own - of_twins if corrected else own)
        show(len(rows), len(halves), "")
    return np.array(rows)


def mirrored_history(history: np.ndarray) -> np.ndarray:
    """The range of each forest's mirrored null. The added zero keeps a null from being empty."""
    nulls = (mirrored_null(np.append(row, 0)) for row in history)
    return np.array([min_mean_max(null) for null in nulls])
