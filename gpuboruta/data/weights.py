"""Row weights as a sample of rows, for forests that can only count."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.target import Target


def sample_rows(target: Target, rng: np.random.Generator) -> np.ndarray:
    """Rows in random order, each kept with a chance in proportion to its weight, up to certainty.

    A row is certain from the weight-weighted mean weight of its class upward, which keeps close to the
    effective sample size. No row is repeated, since repeats would pass for evidence. A class is thinned as
    a whole only if its rows are light and so is its total: throwing away rows merely to balance classes
    would hide signal and add none.
    """
    order = rng.permutation(len(target.values))
    if target.weights is None:
        return order
    weights = target.weights / target.weights.max()
    groups = target.values if target.n_classes else np.zeros(len(weights), int)
    totals, squares = np.bincount(groups, weights), np.bincount(groups, weights**2)
    typical = np.maximum(squares / np.maximum(totals, 1e-300), 1e-300)
    share = np.maximum(typical * totals.sum() / squares.sum(), totals / totals.max())
    chance = np.minimum(weights / typical[groups], 1) * share[groups]
    kept = order[rng.random(len(order)) < chance[order]]
    return kept if len(kept) >= 2 else np.argsort(weights, kind="stable")[-2:]
