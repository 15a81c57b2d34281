"""Screens a sample of rows for the derived columns that could change a result."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuboruta.data.categories import MAX_PLAIN_LEVELS, as_slots
from gpuboruta.data.derived import screening
from gpuboruta.data.derived.extended import Derivation
from gpuboruta.data.derived.groupings import CYCLES, LEVEL, VALUE, number_values, regroup_all
from gpuboruta.data.excerpts import excerpt
from gpuboruta.data.table import Table
from gpuboruta.runtime.pool import Threads

_MOST_PRODUCTS = 1 << 27
"""Of a grouping's row with a partner's. Beyond this, slopes are screened on fewer rows."""
_ROWS_PER_SLOPE = 12
_ROUGH = 2.0
"""The Z-score from which a grouping with many levels is tested."""
_SURE = 8.0
"""The Z-score from which a column will be found, and needs no slopes."""
_MOST_PARTNERS = 4
_SPLITS = 3


class Candidate(NamedTuple):
    z_score: float
    derivation: Derivation
    score: int = 0
    """Which of the target's scores a slope is of."""
    split: int = 0
    """How the partner's levels are halved, or 0 if it is ordered."""


class _Partners(NamedTuple):
    """Columns whose slopes may vary. A category has an entry for each split of its levels."""

    columns: np.ndarray
    splits: np.ndarray
    signs: np.ndarray
    """int8 (k, n_rows) at first; then standardised float32 (n_rows, k), for the rows that slopes are screened on."""


def find_candidates(
    sample: Table, groupings: list[tuple[int, str]], with_slopes: bool, threads: Threads
) -> list[Candidate]:
    """The most promising first. The sample's rows must stand in random order."""
    scores = screening.score_rows(sample.target)
    block, n_levels = sample.peek(np.arange(sample.n_rows), slice(0, sample.n_columns))
    everyone = _list_partners(block, n_levels)
    own = np.zeros(sample.n_columns)
    np.maximum.at(own, everyone.columns, screening.trends(scores, everyone.signs))
    is_open = own[everyone.columns] < _SURE
    n_pairs = len(scores) * sum(len(is_open) if own[source] < _SURE else int(is_open.sum()) for source, _ in groupings)
    n_sloped = min(sample.n_rows, _MOST_PRODUCTS // n_pairs) if with_slopes and n_pairs else 0
    everyone = everyone._replace(signs=screening.standardised(everyone.signs[:, : max(n_sloped, 1)].T))
    undecided = _Partners(*(part.compress(is_open, axis=-1) for part in everyone))
    partners = [everyone if own[source] < _SURE else undecided for source, _ in groupings]

    def screen(grouping: tuple[int, str], codes: np.ndarray, others: _Partners) -> list[Candidate]:
        (source, name), slots, derivation, found = grouping, as_slots(codes), Derivation(*grouping), []
        if name in CYCLES and len(CYCLES[name].labels) <= MAX_PLAIN_LEVELS:
            found.append(Candidate(_ROUGH, derivation))  # Cheap to make, and it may matter only with others.
        elif name != LEVEL and (z_score := screening.roughness(slots, scores)) > max(_ROUGH, own[source] - _SURE / 2):
            found.append(Candidate(z_score, derivation))
        if len(others.columns) and n_sloped >= _ROWS_PER_SLOPE * np.count_nonzero(np.bincount(slots)):
            found += _best_slopes(derivation, slots[:n_sloped], scores[:, :n_sloped], others)
        return found

    jobs = zip(groupings, _levels(sample, block, groupings), partners, strict=True)
    found = itertools.chain.from_iterable(threads.starmap(screen, jobs))
    return list(_needed(sorted(found, key=lambda candidate: -candidate.z_score), own >= _SURE))


def _list_partners(block: np.ndarray, n_levels: np.ndarray) -> _Partners:
    ordered, categories = np.flatnonzero(n_levels <= 2), np.flatnonzero(n_levels > 2)
    splits = np.repeat(np.arange(1 + _SPLITS), [len(ordered), *[len(categories)] * _SPLITS])
    signs = np.empty((len(splits), len(block)), np.int8)
    if len(ordered):
        signs[: len(ordered)] = screening.coarse_signs(block[:, ordered]).T
    for place, column in enumerate(categories.tolist(), len(ordered)):
        slots = as_slots(block[:, column]).astype(np.uint8)  # Only the lowest bits count.
        signs[place :: len(categories)] = [screening.level_signs(slots, split + 1) for split in range(_SPLITS)]
    return _Partners(np.concatenate([ordered, *[categories] * _SPLITS]), splits, signs)


def _levels(sample: Table, block: np.ndarray, groupings: list[tuple[int, str]]) -> Iterator[np.ndarray]:
    """Each grouping's codes. `block` has the sample's values, which only a timestamp has to be read again for."""
    for source, alike in itertools.groupby(groupings, lambda grouping: grouping[0]):
        names = [name for _, name in alike]
        if names == [LEVEL]:
            yield block[:, source]
        elif names == [VALUE]:
            yield number_values(np.ascontiguousarray(block[:, source]))[0]
        else:
            stamps = excerpt(sample.container, sample.container_rows(), np.array([source]))
            yield from (codes for codes, _ in regroup_all(stamps, 0, names))


def _best_slopes(grouping: Derivation, slots: np.ndarray, scores: np.ndarray, others: _Partners) -> Iterator[Candidate]:
    z_scores = screening.slope_differences(slots, scores, others.signs)
    best = np.where(others.columns == grouping.source, 0, z_scores.max(axis=0))
    luck = math.sqrt(2 * math.log(z_scores.size)) + 1
    for place in np.argsort(-best, kind="stable")[:_MOST_PARTNERS]:
        if best[place] > luck:
            derivation = grouping._replace(partner=int(others.columns[place]))
            yield Candidate(best[place], derivation, int(z_scores[:, place].argmax()), int(others.splits[place]))


def _needed(best_first: list[Candidate], is_sure: np.ndarray) -> Iterator[Candidate]:
    """Leave out the slopes between two columns that will both be found without them."""
    for candidate in best_first:
        source, _, partner = candidate.derivation
        columns = [source] if partner is None else [source, partner]
        if partner is None or not is_sure[columns].all():
            is_sure[columns] |= candidate.z_score >= _SURE
            yield candidate
