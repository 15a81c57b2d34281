"""Finds the partner of a column that tells more together with another than alone."""

from __future__ import annotations

from functools import cache, partial

import numpy as np

from gpuboruta.effects.alone import INTERACTION, SEEN, Effects
from gpuboruta.effects.bins import Bins
from gpuboruta.stats.tails import chi2_neg_log_sf

_MOST_LONELY = 12
_MOST_PARTNERS = 16
_PARTNER_WIDTH = 17
_TINY = 1e-9


class PartnerSearch:
    """Keeps the best interaction found so far for each column.

    Every `residual` is a response's scores less the columns' own effects, and is not scaled up again. A share of
    its variance can therefore be compared with the share that a column explains alone.
    """

    def __init__(self, bins: Bins, n_responses: int) -> None:
        self._bins = bins
        self._bar = SEEN + np.log(bins.n_columns * n_responses)
        self.best = Effects(*(np.full(bins.n_columns, start) for start in (0.0, INTERACTION, 0.0, 0.0, 0, -1)))
        self.needs_third = np.zeros(bins.n_columns, bool)
        self._places = bins.look_up(bins.places, slice(None))
        self._groups = cache(partial(_coarse_groups, bins))

    def try_products(self, residual: np.ndarray, response: int, columns: np.ndarray) -> None:
        """Test each of these columns times every other column."""
        chi_square, share = _test_products(self._places[columns], self._places, residual)
        chi_square[np.arange(len(columns)), columns] = 0
        best = np.arange(len(columns)), chi_square.argmax(axis=1)
        self._keep(columns, best[1], chi2_neg_log_sf(chi_square[best], 1), share[best], response)

    def try_tables(self, residual: np.ndarray, response: int, lonely: np.ndarray) -> None:
        """Cross columns that no product explains with the others, which also finds categories and bends."""
        lonely = lonely[:_MOST_LONELY]
        candidates = self._candidates(lonely)
        groups = np.stack([self._groups(column) for column in candidates.tolist()])
        is_wide = groups.max(axis=1) >= _PARTNER_WIDTH
        partners = candidates[~is_wide]
        for place in np.flatnonzero(np.isin(candidates, lonely) | is_wide) if len(partners) else ():
            evidence, share = _test_tables(groups[place], groups[~is_wide], residual)
            column = np.full(len(partners), candidates[place])
            evidence[partners == column] = 0
            best = evidence.argmax(keepdims=True)
            self._keep(column[best], partners[best], evidence[best], share[best], response)
            self._keep(partners, column, evidence, share, response)

    def try_triples(self, residual: np.ndarray, response: int, lonely: np.ndarray) -> None:
        """For columns that need two others. The partner is then one of the two."""
        lonely = lonely[:_MOST_LONELY]
        candidates = self._candidates(lonely)
        for column in lonely[:, None] if len(candidates) > 2 else ():
            others = candidates[candidates != column]
            places = self._places[others]
            chi_square, share = _test_products(places * self._places[column], places, residual)
            best = np.unravel_index(np.triu(chi_square, 1).argmax(keepdims=True).ravel(), chi_square.shape)
            evidence = chi2_neg_log_sf(chi_square[best], 1) - np.log(len(others))
            self.needs_third[self._keep(column, others[best[0]], evidence, share[best], response)] = True

    def _candidates(self, lonely: np.ndarray) -> np.ndarray:
        """The lonely columns' likeliest partners: each other, and the best columns."""
        return np.union1d(lonely, np.arange(min(self._bins.n_columns, _MOST_PARTNERS)))

    def _keep(
        self, columns: np.ndarray, partners: np.ndarray, evidence: np.ndarray, share: np.ndarray, response: int
    ) -> np.ndarray:
        """Record what is beyond chance and explains the most so far, and return the columns for which it does."""
        best = self.best
        wins = (evidence > self._bar) & (share.round(6) > best.share[columns].round(6))
        columns = columns[wins]
        best.evidence[columns], best.share[columns] = evidence[wins], share[wins]
        best.partner[columns], best.response[columns] = partners[wins], response
        return columns


def _test_products(left: np.ndarray, right: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of a left and a right column: the chi-square of their product, and the share it explains."""
    weighted = left * residual.astype(np.float32)
    right_squares = (right * right).T
    squared_sums = (weighted @ right.T).astype(np.float64) ** 2
    sizes = (left * left) @ right_squares + _TINY
    # The first variance holds where the noise differs from row to row, and the second where few rows count.
    variances = np.maximum((weighted * weighted) @ right_squares, sizes * np.mean(residual * residual))
    # Rounded, so that the choice between two copies of a column does not hang on the order of a sum.
    return (squared_sums / (variances + _TINY)).round(1), squared_sums / sizes / len(residual)


def _coarse_groups(bins: Bins, column: int) -> np.ndarray:
    by_bin = np.arange(bins.width) if bins.is_category[column] else bins.merge(column, 3)
    filled = np.unique(by_bin[bins.counts[column] > 0])
    return np.searchsorted(filled, by_bin).take(bins.numbers[column])


def _test_tables(own: np.ndarray, others: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For one column's groups against each other's: the evidence of an interaction, and the share it explains."""
    shape = len(others), int(own.max()) + 1, int(others.max()) + 1
    keys = ((np.arange(shape[0])[:, None] * shape[1] + own) * shape[2] + others).ravel()
    counts, sums, squares = (
        np.bincount(keys, per_row, np.prod(shape)).reshape(shape)
        for per_row in (None, np.tile(residual, shape[0]), np.tile(residual * residual, shape[0]))
    )
    for axis in (1, 2):
        sums -= counts * sums.sum(axis, keepdims=True) / np.maximum(counts.sum(axis, keepdims=True), 1)
    is_filled, variance = counts > 0, np.mean(residual * residual)
    n_margins = is_filled.any(axis=1).sum(axis=1) + is_filled.any(axis=2).sum(axis=1)
    freedom = np.maximum(is_filled.sum(axis=(1, 2)) - n_margins + 1, 1)
    chi_square = (sums**2 / (np.maximum(squares, counts * variance) + _TINY)).sum(axis=(1, 2))
    explained = (sums**2 / np.maximum(counts, 1)).sum(axis=(1, 2)) - freedom * variance
    return chi2_neg_log_sf(chi_square, freedom).round(3), np.maximum(explained, 0) / len(residual)
