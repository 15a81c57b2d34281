"""What each column tells on its own: a trend, another shape, or only whether its value is missing.

These tests choose the words for a column that is already selected. They decide nothing.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.effects.bins import MISSING, Bins
from gpuboruta.runtime.pool import spans
from gpuboruta.stats.tails import chi2_neg_log_sf

FOUND_BY = ("trend", "shape", "missingness", "interaction")
TREND, SHAPE, MISSINGNESS, INTERACTION = range(4)
SEEN, CLEAR = 7.0, 12.0
"""Evidence, as minus the log of a p-value, from which an effect is there, and from which its kind can be told."""
_BEND = 4.6
"""Evidence that a departure from the trend needs."""
_AGAINST = 2.5
"""Standard errors by which a cut may lean the other way, at most, if a shape is to have a direction."""
_MOST_FITTED = 32
_CELLS_AT_ONCE = 1 << 17
_PRIOR_ROWS = 5
_TINY = 1e-9


class Effects(NamedTuple):
    """An entry for each column."""

    evidence: np.ndarray
    kind: np.ndarray
    """A place in `FOUND_BY`."""
    direction: np.ndarray
    """1, -1, or 0 for neither."""
    share: np.ndarray
    """Of the response's variance, less what chance would explain."""
    response: np.ndarray
    partner: np.ndarray
    """-1 for none."""

    def updated(self, other: Effects, where: np.ndarray) -> Effects:
        return Effects(*(np.where(where, new, old) for old, new in zip(self, other, strict=True)))


def find_effects(bins: Bins, all_scores: np.ndarray, weights: np.ndarray) -> Effects:
    """Arrays of shape (n_responses, n_columns), for scores that `Sample.standardise` gave."""
    sums = np.stack([bins.sum(scores) for scores in all_scores])
    skew = np.einsum("ri,ri,ri->r", all_scores, all_scores, all_scores)[:, None, None] / bins.n_rows
    gaps = _chi_square(sums[..., MISSING], bins.counts[:, MISSING], bins.n_rows, skew[..., 0])

    counts = bins.counts[:, 1:]
    n_present = np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    excess = sums[..., 1:] - counts * (sums[..., 1:].sum(axis=-1, keepdims=True) / n_present)
    freedom = np.maximum(np.count_nonzero(counts, axis=-1) - 1, 1)
    all_bins = (_chi_square(excess, counts, n_present, skew) * (1 - counts / n_present)).sum(axis=-1)

    places = bins.places[:, 1:]
    slope = (places * excess).sum(axis=-1)
    trend = slope**2 / ((places**2 * counts).sum(axis=-1) + _TINY)
    trend = np.minimum(trend, all_bins)
    above = -np.cumsum(excess, axis=-1) * ~bins.is_category[:, None]
    cuts = np.sign(above) * np.sqrt(_chi_square(above, n_present - np.cumsum(counts, axis=-1), n_present, skew))
    up, down = cuts.max(axis=-1), -cuts.min(axis=-1)

    # A shape is a bend that is beyond chance, and that explains more than the trend does.
    bend, bend_freedom = all_bins - trend, np.maximum(freedom - 1, 1)
    best_cut = np.maximum(up, down) ** 2
    bend_evidence = np.maximum(
        chi2_neg_log_sf(bend, bend_freedom), chi2_neg_log_sf(np.maximum(best_cut - trend, 0), 1) - np.log(freedom)
    )
    is_bent = (bend_evidence > _BEND) & (np.maximum(bend - bend_freedom, best_cut - trend) > trend)
    is_shape = bins.is_category | (is_bent & (freedom > 1))
    one_way = np.minimum(up, down) < np.minimum(_AGAINST, np.maximum(up, down) / 3)
    direction = np.where(is_shape, np.sign(up - down) * one_way, np.sign(slope))

    # The more of the rows have a bin nearly to themselves, the less the chi-square can vary by chance.
    stretched = freedom + (all_bins - freedom) / np.sqrt(np.maximum(1 - freedom / n_present[:, 0], 0.25))
    tests = (
        chi2_neg_log_sf(trend, 1),
        chi2_neg_log_sf(stretched, freedom),
        chi2_neg_log_sf(best_cut, 1) - np.log(freedom),
    )
    of_values, of_gaps = np.max(tests, axis=0), chi2_neg_log_sf(gaps, 1)
    by_gaps = of_gaps > of_values
    return Effects(
        evidence=np.maximum(of_values, of_gaps).round(6),
        kind=np.where(by_gaps, MISSINGNESS, np.where(is_shape, SHAPE, TREND)),
        direction=np.where(by_gaps, np.sign(sums[..., MISSING]), direction),
        share=_share_explained(bins, sums, all_scores, weights, np.maximum(trend, gaps)),
        response=np.indices(gaps.shape)[0],
        partner=np.full(gaps.shape, -1),
    )


def find_strongest(bins: Bins, all_scores: list[np.ndarray], weights: np.ndarray) -> Effects:
    """Each column's effect on the response that it tells most about."""
    best, columns = None, np.arange(bins.n_columns)
    for span in spans(len(all_scores), _CELLS_AT_ONCE // max(bins.counts.size, bins.n_rows)):
        found = find_effects(bins, np.stack(all_scores[span]), weights)
        found = Effects(*(each[found.evidence.argmax(axis=0), columns] for each in found))
        found = found._replace(response=found.response + span.start)
        best = found if best is None else best.updated(found, found.evidence > best.evidence)
    assert best is not None
    return best._replace(evidence=best.evidence - np.log(len(all_scores)))


def take_out(bins: Bins, scores: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """What a sum of these columns' own effects leaves of the scores. The strongest columns must come first."""
    columns = columns[: min(_MOST_FITTED, bins.n_rows // 8)]
    if len(columns) == 0:
        return scores
    curves = bins.look_up(bins.sum(scores) / (bins.counts + _PRIOR_ROWS), columns).astype(np.float64)
    products = curves @ curves.T
    ridge = np.diag(1e-3 * products.diagonal() + _TINY)
    residual = scores - np.linalg.solve(products + ridge, curves @ scores) @ curves
    return residual - residual.mean()


def _chi_square(excess: np.ndarray, size: np.ndarray, n_rows: np.ndarray | int, skew: np.ndarray) -> np.ndarray:
    """For a group of rows against the rest. Damped where a few rare outcomes in a small group would inflate it."""
    share = size / n_rows
    damping = np.maximum(excess * (1 - 2 * share) * (skew / 3), 1e-6)
    return excess**2 / (size * (1 - share) + damping)


def _share_explained(
    bins: Bins, sums: np.ndarray, scores: np.ndarray, weights: np.ndarray, single_test: np.ndarray
) -> np.ndarray:
    """The squared correlation ratio, less its bias. For a faint effect, one test's chi-square tells it better."""
    sizes = bins.sum(weights) if np.ptp(weights) else bins.counts
    total = np.maximum(np.square(scores) @ (1 / np.maximum(weights, _TINY)), _TINY)[:, None]
    explained = (sums**2 / np.maximum(sizes, _TINY)).sum(axis=-1) / total
    by_chance = (np.count_nonzero(sizes, axis=1) - 1) / max(bins.n_rows - 1, 1) * bins.n_rows / total
    by_bins = (explained - by_chance) / np.maximum(1 - by_chance, _TINY)
    return np.clip(np.maximum(by_bins, np.minimum((single_test - 1) / total, explained)), 0, 1)
