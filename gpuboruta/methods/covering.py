"""Why the minimal subset left each column out."""

from __future__ import annotations

import numpy as np

from gpuboruta.forests.booster.candidates import ASSOCIATION_ROWS
from gpuboruta.forests.booster.forward import ForwardSearch

CLOSE_ASSOCIATION = 0.5
"""That of two numbers with a correlation of about 0.6."""
_CHANCE_CHI_SQUARE = 100
"""Five standard deviations of Pearson's chi-square for two unrelated columns of 16 bins."""


def explain_omissions(
    search: ForwardSearch, history: np.ndarray, size: int, was_cut_short: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's cover (a column number, or -1) and reason, when the first `size` admitted are chosen.

    A column is covered by the chosen column that it follows most closely: if it follows it closely, or if it follows
    it at all and has lost a gain that it once clearly had. `history` has the gains at each step.
    """
    n_columns = history.shape[1]
    in_model = np.array(search.model.columns[: len(search.model.columns) - (len(history) - 1 - size)], int)
    associations = np.array([np.zeros(n_columns), *(row[:n_columns] for row in search.associations[: len(in_model)])])
    nearest, closeness = np.append(-1, in_model)[associations.argmax(axis=0)], associations.max(axis=0)

    peak, left = np.nanmax(history, axis=0), history[size]
    is_chosen, is_relevant = np.isnan(left), peak > search.bar
    is_related = closeness > _CHANCE_CHI_SQUARE / min(search.booster.table.n_rows, ASSOCIATION_ROWS)
    is_spent = left < (search.bar if was_cut_short else np.maximum(search.bar, peak / 2))
    is_close = closeness > CLOSE_ASSOCIATION
    is_covered = ~is_chosen & is_spent & is_related & (is_relevant | is_close)

    unused = np.where(was_cut_short & ~is_spent, "not reached", "adds too little")
    reasons = np.select([is_chosen, is_covered, is_relevant], ["chosen", "covered", unused], "irrelevant")
    return np.where(is_covered, nearest, -1), reasons.astype(object)
