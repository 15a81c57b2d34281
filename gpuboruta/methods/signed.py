"""Importances that centre on zero for an irrelevant column, which Vita and r2VIM use as their null."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gpuboruta.forests.base import GINI, Forest, Round, draw_seed
from gpuboruta.methods.base import min_mean_max
from gpuboruta.runtime.progress import Show
from gpuboruta.stats.mirrored import mirrored_null
from gpuboruta.stats.shadows import Columns, draw_shadows
from gpuboruta.stats.tails import p_values_by_kind

_FEWEST_SHADOWS = 200
_MOST_SETS = 8


def signed_importances(
    forest: Forest, halves: Sequence[int | None], rng: np.random.Generator, show: Show, columns: Columns | None = None
) -> np.ndarray:
    """A row per forest, measured on the given half of the rows, or on each tree's unseen rows for None.

    Impurity gain is never negative, so it is corrected instead (AIR): each column's gain less that of a twin,
    all twins shuffled alike. `columns` are by default the real ones.
    """
    own = Columns.real(np.arange(forest.n_columns)) if columns is None else columns
    corrected = forest.settings.importance == GINI

    def make_round(half: int | None) -> Round:
        if not corrected:
            return Round(own, draw_seed(rng), half)
        shift = rng.integers(1, forest.max_shift + 1, dtype=np.int32)
        twins = Columns(own.sources, (own.shifts + shift - 1) % forest.max_shift + 1)
        return Round(own.join(twins), draw_seed(rng))

    rows = []
    for scores in forest.importances([make_round(half) for half in halves]):
        of_columns, of_twins = scores[: forest.n_columns], scores[forest.n_columns :]
        rows.append(of_columns - of_twins if corrected else of_columns)
        show(len(rows), len(halves), "")
    return np.array(rows)


def shadow_p_values(
    forest: Forest,
    importance: np.ndarray,
    halves: Sequence[int | None],
    rng: np.random.Generator,
    show: Show,
    root: float = 0.5,
) -> np.ndarray:
    """P-values for mean signed importances, from forests that are grown in the same way on shadows alone.

    The negative importances understate chance when it is lopsided, as with columns stuck at a floor, few rows, or
    correlated columns that are all lucky together. `root` is as for `p_values_by_kind`.
    """
    n_columns, null = forest.n_columns, []
    for _ in range(min(max(2, _FEWEST_SHADOWS // n_columns), _MOST_SETS)):
        shadows = draw_shadows(n_columns, n_columns, forest.max_shift, rng)
        null.append(signed_importances(forest, halves, rng, show, shadows).mean(axis=0))
    one_kind = np.zeros(n_columns, int)
    return p_values_by_kind(importance, one_kind, np.array(null), one_kind, root)


def mirrored_history(history: np.ndarray) -> np.ndarray:
    """The range of each forest's mirrored null. The added zero keeps a null from being empty."""
    nulls = (mirrored_null(np.append(row, 0)) for row in history)
    return np.array([min_mean_max(null) for null in nulls])
