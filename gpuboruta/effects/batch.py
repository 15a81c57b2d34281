"""Describes a few hundred columns on one sample of rows."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

import numpy as np

from gpuboruta.data.whole_numbers import is_labels
from gpuboruta.effects.alone import CLEAR, INTERACTION, SEEN, SHAPE, Effects, find_strongest, take_out
from gpuboruta.effects.bins import Bins
from gpuboruta.effects.responses import main_responses, reserve_responses
from gpuboruta.effects.sample import Sample
from gpuboruta.effects.together import PartnerSearch

_MOST_SEARCHED = 4
"""Responses in which interactions and faint effects are looked for."""
_ALWAYS_PAIRED = 32
"""So many leading columns are tried in pairs even if they tell much alone."""
_MOST_RESERVES = 32
_DOMINANT = 0.8
"""Of the variance."""
_MARGIN = 2.0


class Batch:
    """Looks for an effect alone, in a product, beside the clear ones, in a table or triple, and in the spread."""

    def __init__(
        self,
        sample: Sample,
        positions: np.ndarray,
        groupings: Mapping[int, str],
        needs_reason: np.ndarray,
        found_alone: np.ndarray,
    ) -> None:
        """`positions` are the columns' places in the table, best first. Here they are numbered from 0.

        The costlier searches run only for the columns that the mask `needs_reason` names, and the costliest only if
        the method has not `found_alone` a column.
        """
        self.sample, self.groupings, self._needs_reason = sample, groupings, needs_reason
        self._found_alone = found_alone
        self.excerpt, values, n_levels = sample.read(positions, groupings)
        self.bins = Bins(values, n_levels)
        self.responses = main_responses(sample.target, sample.subject)
        self.main_scores = [response.scores for response in self.responses]
        self._reserves = reserve_responses(sample.target, sample.subject.name)
        scores = [sample.standardise(each) for each in self.main_scores]
        self.alone = self.effects = find_strongest(self.bins, scores, sample.weights)
        self.needs_third = np.zeros(len(positions), bool)
        if needs_reason.any():
            self._search(scores[:_MOST_SEARCHED])

    def assume_pairs(self, columns: np.ndarray, partners: np.ndarray) -> None:
        """Take the method's word for these pairs, where nothing else was found."""
        found = Effects(*map(np.copy, self.effects))
        found.kind[columns], found.direction[columns], found.partner[columns] = INTERACTION, 0, partners
        self._accept(found, np.isin(np.arange(self.bins.n_columns), columns))

    def _search(self, scores: list[np.ndarray]) -> None:
        clear = np.flatnonzero(self.alone.evidence > CLEAR)
        clear = clear[np.argsort(-self.alone.share[clear].round(6), kind="stable")]
        self._residuals = [take_out(self.bins, each, clear) for each in scores]
        self._partners = PartnerSearch(self.bins, len(self._residuals))
        is_dominant = self.alone.share[clear] > _DOMINANT
        if is_dominant.any():  # A leak leaves nothing of the target, not even its interactions.
            for response, each in enumerate(scores):
                residual = take_out(self.bins, each, clear[~is_dominant])
                self._partners.try_products(residual, response, np.flatnonzero(self.alone.evidence < SEEN))
        self._look_in_products()
        if len(clear) and len(self._unexplained()):
            self._look_beside_clear_columns()
        if len(self._lonely()):
            self._look_in_tables()
        if len(self._lonely()):
            self._look_in_triples()
        if len(self._unexplained()):  # Last, since each column of an interaction changes the spread too.
            self._look_in_reserves()

    def _unexplained(self) -> np.ndarray:
        return np.flatnonzero(self._needs_reason & (self.effects.evidence < SEEN))

    def _lonely(self) -> np.ndarray:
        """The columns that may have a partner yet to be found."""
        unexplained = self._unexplained()
        # A column of an interaction changes a number's spread, and the method may have seen just that.
        is_alone = self._found_alone & (is_labels(self.sample.target) | (self.alone.evidence > _MARGIN))
        return unexplained[~is_alone[unexplained]]

    def _look_beside_clear_columns(self) -> None:
        """Strong columns are noise to a faint one."""
        sizes = np.array([max(residual.std(), 1e-6) for residual in self._residuals])
        found = find_strongest(self.bins, list(self._residuals / sizes[:, None]), self.sample.weights)
        found = found._replace(share=found.share * sizes[found.response] ** 2)
        self._accept(found, found.evidence > self.effects.evidence + _MARGIN)

    def _look_in_products(self) -> None:
        is_leading = np.arange(self.bins.n_columns) < _ALWAYS_PAIRED
        columns = np.flatnonzero(self._needs_reason & (is_leading | (self.alone.evidence < CLEAR)))
        for response, residual in enumerate(self._residuals):
            self._partners.try_products(residual, response, columns)
        self._accept_interactions()

    def _look_in_tables(self) -> None:
        for response, residual in enumerate(self._residuals):
            self._partners.try_tables(residual, response, self._lonely())
        self._accept_interactions()

    def _look_in_triples(self) -> None:
        for response, residual in enumerate(self._residuals):
            self._partners.try_triples(residual, response, self._lonely())
        self._accept_interactions()
        self.needs_third = self._partners.needs_third

    def _look_in_reserves(self) -> None:
        reserves = list(itertools.islice(self._reserves, _MOST_RESERVES))
        if reserves:
            scores = [self.sample.standardise(response.scores) for response in reserves]
            found = find_strongest(self.bins, scores, self.sample.weights)
            found = found._replace(kind=np.maximum(found.kind, SHAPE), response=found.response + len(self.responses))
            self.responses += reserves
            self._accept(found, found.evidence > SEEN)

    def _accept(self, found: Effects, where: np.ndarray) -> None:
        self.effects = self.effects.updated(found, where & (self.effects.evidence < SEEN))

    def _accept_interactions(self) -> None:
        """An interaction describes a column if it explains more than the column does alone."""
        found, effects = self._partners.best, self.effects
        is_better = (found.share > effects.share) | (effects.evidence < SEEN) | (effects.partner >= 0)
        self.effects = effects.updated(found, (found.partner >= 0) & is_better)
