"""Credits what derived columns showed to their sources, which pay for every reading that was tried."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.derived.extended import Derivation, Derived
from gpuboruta.forests.base import PairEvidence
from gpuboruta.methods.measured import Measured
from gpuboruta.stats.p_values import any_of

DERIVED_SHARE = 0.2
"""The share of a source's level that goes to its further readings."""


def credit_sources(measured: Measured, derived: Derived | None) -> tuple[Measured, dict[int, Derivation]]:
    """The measurement for the user's columns alone, and the derived column that spoke for each, where one did."""
    if derived is None:
        return measured, {}
    n_tries, found_through = derived.n_tries, {}
    p_values, history = measured.p_values[: len(n_tries)].copy(), measured.history[:, : len(n_tries)].copy()
    p_values[n_tries > 0] = any_of(p_values[n_tries > 0], 1 / (1 - DERIVED_SHARE))
    for column, derivation in enumerate(derived.derivations, len(n_tries)):
        source, cost = derivation.source, n_tries[derivation.source] / DERIVED_SHARE
        p_value = any_of(measured.p_values[column], cost)
        scores = measured.history[:, column] - np.float32(np.log(cost))
        if (p_value, -scores.max()) < (p_values[source], -history[:, source].max()):  # Both p-values may be zero.
            p_values[source], found_through[source] = p_value, derivation
        np.maximum(history[:, source], scores, out=history[:, source])
    credited = measured._replace(p_values=p_values, importance=history.max(axis=0), history=history)
    return credited._replace(pairs=measured.pairs and _credit_pairs(measured.pairs, derived)), found_through


def _credit_pairs(pairs: PairEvidence, derived: Derived) -> PairEvidence:
    """Each source's best pair, with the partner's source for a partner."""
    n_own = len(derived.n_tries)
    sources = np.array([derivation.source for derivation in derived.derivations], int)
    partners = np.concatenate([np.arange(n_own), sources, [-1]])[pairs.partners]
    best = PairEvidence(pairs.evidence[:n_own].copy(), partners[:n_own].copy())
    for column, source in enumerate(sources, n_own):
        if pairs.evidence[column] > best.evidence[source]:
            best.evidence[source], best.partners[source] = pairs.evidence[column], partners[column]
    best.partners[best.partners == np.arange(n_own)] = -1  # A timestamp's hour with its weekday, say.
    return best
