"""Takes the selected columns through samples and batches, and gathers what each shows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from gpuboruta.data.derived.extended import Derivation
from gpuboruta.data.table import Table
from gpuboruta.data.whole_numbers import is_labels
from gpuboruta.effects.alone import CLEAR, FOUND_BY, INTERACTION, SEEN
from gpuboruta.effects.batch import Batch
from gpuboruta.effects.oddities import WORTH_A_LOOK, find_identifiers, find_leaks
from gpuboruta.effects.profiles import Profiler
from gpuboruta.effects.responses import Subject
from gpuboruta.effects.sample import draw_sample
from gpuboruta.result import DESCRIBING_COLUMNS, LABEL_COLUMNS, Profile

MOST_PROFILES = 12
_NEAR_MISSES = 3
"""If nothing is selected, so many columns still get a profile."""
_BATCH_COLUMNS = 512
_CONTEXT = 4
"""So many of the best columns join every batch, since they are the likeliest partners and the loudest noise."""
_FIRST_CELLS, _SECOND_CELLS = 1 << 18, 1 << 22
_FEWEST_ROWS, _MOST_FIRST_ROWS = 1 << 12, 1 << 14
_SMALL_CELLS, _FEW_COLUMNS = 1 << 20, 32
_FAINT = 3.0
"""Evidence below which a confirmed column must owe its place to other columns."""
_NOTHING = 1.5
"""Evidence below which a tentative column gets no words at all."""
_MOST_LEAKS = 32


class Selection(NamedTuple):
    """What a method made of a table's columns."""

    positions: np.ndarray
    """All of them, best first."""
    n_confirmed: int
    n_selected: int
    """The confirmed and the tentative."""
    partners: np.ndarray | None
    """For each column in the order of the input, one that it is known to interact with, or -1."""
    found_through: Mapping[int, Derivation]
    alone: np.ndarray | None = None
    """In the order of the input: whether a column is known to need no other column to be found."""


def _number_partners(selection: Selection, positions: np.ndarray) -> np.ndarray:
    """For each of these columns, the place among them of the partner that the method found, or -1."""
    places = {position: place for place, position in enumerate(positions.tolist())}
    known = {} if selection.partners is None else dict(zip(places, selection.partners[positions].tolist(), strict=True))
    for column, derived in selection.found_through.items():
        if derived.partner is not None:
            known[column], known[derived.partner] = derived.partner, column
    return np.array([places.get(known.get(position, -1), -1) for position in places])


class Describer:
    """What is known so far of the columns to describe, which are numbered from 0, best first."""

    def __init__(
        self, table: Table, names: pd.Index, selection: Selection, subject: Subject, rng: np.random.Generator
    ) -> None:
        self._table, self._subject, self._rng = table, subject, rng
        self._n_confirmed, self._n_selected = selection.n_confirmed, selection.n_selected
        self._positions = positions = selection.positions[: selection.n_selected or _NEAR_MISSES]
        self.names: list[Hashable] = names.take(positions).tolist()
        self._known_partners = _number_partners(selection, positions)
        self._alone = np.zeros(len(positions), bool) if selection.alone is None else selection.alone[positions]
        self.groupings = {column: derived.grouping for column, derived in selection.found_through.items()}
        self.columns = {
            title: np.full(len(positions), np.nan, object if title in LABEL_COLUMNS else float)
            for title in DESCRIBING_COLUMNS
        }
        self._evidence = np.zeros(len(positions))
        self.profiles: dict[frozenset[int], Profile] = {}
        self.oddities: tuple[set[int], set[int]] = set(), set()
        """The leaks and the identifiers."""

    def run(self) -> Self:
        n_described, n_all = len(self.names), self._table.n_rows
        n_rows = int(np.clip(_FIRST_CELLS // n_described, _FEWEST_ROWS, _MOST_FIRST_ROWS))
        is_small = n_all <= _SMALL_CELLS // max(n_described, _FEW_COLUMNS)
        n_sampled = self._fill(np.arange(n_described), n_all if is_small else n_rows)

        # On a large table, an effect can be real and yet too faint for a sample to show. A column that is only
        # tentative is not worth reading a million rows for.
        n_worth_it = self._n_selected if n_all <= _SMALL_CELLS // _CONTEXT else self._n_confirmed
        unclear = np.flatnonzero(self._evidence[:n_worth_it] < CLEAR)
        n_rows = _SECOND_CELLS // max(len(unclear) + _CONTEXT, self._subject.target.n_classes)
        if len(unclear) and min(n_rows, n_all) > 2 * n_sampled:
            self._fill(unclear, n_rows)
        return self

    def _fill(self, wanted: np.ndarray, n_rows: int) -> int:
        """Describe these columns on about so many rows, and return how many there were."""
        sample = draw_sample(self._table, self._subject, n_rows, self._rng)
        self.profiles = {key: kept for key, kept in self.profiles.items() if key.isdisjoint(wanted.tolist())}
        for own in np.split(wanted, np.arange(_BATCH_COLUMNS, len(wanted), _BATCH_COLUMNS)):
            known = self._known_partners[own]
            members = np.unique(np.concatenate([np.arange(len(self.names))[:_CONTEXT], own, known[known >= 0]]))
            needs_reason = np.isin(members, own) & (members < max(self._n_confirmed, MOST_PROFILES))
            positions = self._positions[members]
            groupings = {j: self.groupings[it] for j, it in enumerate(positions.tolist()) if it in self.groupings}
            batch = Batch(sample, positions, groupings, needs_reason, self._alone[members])
            places = np.searchsorted(members, own)
            batch.assume_pairs(places[known >= 0], np.searchsorted(members, known[known >= 0]))
            self._record(batch, members, places)
            self._add_profiles(batch, members, places)
            self._note_oddities(batch, members)
        return sample.n_rows

    def _record(self, batch: Batch, members: np.ndarray, places: np.ndarray) -> None:
        """`members` are the batch's columns, and `places` those among them that it was made for."""
        effects, own, columns = batch.effects, members[places], self.columns
        is_unexplained = (effects.evidence[places] < _FAINT) & (own < self._n_confirmed) & ~self._alone[own]
        needs_others = is_unexplained | (effects.partner[places] >= 0)
        self._evidence[own] = effects.evidence[places]
        columns["found_by"][own] = np.array(FOUND_BY, object)[np.where(needs_others, INTERACTION, effects.kind[places])]
        columns["direction"][own] = np.where(needs_others, 0, effects.direction[places]).astype(int)
        columns["effect"][own] = np.sqrt(np.minimum(effects.share[places], 1)).round(3)
        # Selection made a tentative column look faintly related in all the rows, but not in a sample of them.
        least = _NOTHING if batch.sample.n_rows == self._table.n_rows else SEEN
        shows_nothing = own[(effects.evidence[places] < least) & (own >= self._n_confirmed) & ~needs_others]
        columns["found_by"][shows_nothing], columns["direction"][shows_nothing] = np.nan, 0
        for column, partner, response in zip(own, effects.partner[places], effects.response[places], strict=True):
            columns["partner"][column] = np.nan if partner < 0 else self.names[members[partner]]
            columns["marks"][column] = batch.responses[response].label

    def _add_profiles(self, batch: Batch, members: np.ndarray, places: np.ndarray) -> None:
        """For the leading columns. A pair has one for both."""
        profiler = Profiler(batch)
        for place in places.tolist():
            if sum(min(earlier) < members[place] for earlier in self.profiles) >= MOST_PROFILES:
                return
            partner = int(batch.effects.partner[place])
            columns = [place] if partner < 0 or batch.needs_third[place] else [place, partner]
            key = frozenset(members[columns].tolist())
            if key not in self.profiles:
                names = [self.names[column] for column in members[columns]]
                self.profiles[key] = profiler.profile(columns, names, batch.responses[batch.effects.response[place]])

    def _note_oddities(self, batch: Batch, members: np.ndarray) -> None:
        confirmed = members[members < self._n_confirmed]
        strong = np.flatnonzero(batch.alone.share[: len(confirmed)] > WORTH_A_LOOK)[:_MOST_LEAKS]
        pooled, (leaks, identifiers) = is_labels(self._table.target), self.oddities
        leaks.update(members[find_leaks(batch.bins, strong, batch.main_scores, pooled, self._rng)].tolist())
        identifiers.update(members[find_identifiers(batch.bins, [self.names[each] for each in confirmed])].tolist())
