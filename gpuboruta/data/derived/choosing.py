"""Chooses and makes a table's derived columns, within a budget that the table's size alone sets."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpuboruta.data.categories import MAX_PLAIN_LEVELS, as_slots, later_means
from gpuboruta.data.containers import Partitioned
from gpuboruta.data.derived import screening
from gpuboruta.data.derived.candidates import Candidate, find_candidates
from gpuboruta.data.derived.extended import Derivation, Derived, DerivedColumn, ExtendedContainer
from gpuboruta.data.derived.groupings import LEVEL, list_groupings, regroup_all
from gpuboruta.data.survival import SurvivalTarget
from gpuboruta.data.table import Table
from gpuboruta.runtime.device import to_host

_FEWEST_ROWS = 200
_ROWS_PER_COLUMN = 10
"""A wider table is taken for a panel of measurements, whose whole numbers are counts and not labels."""
_PEEKED_ROWS = 128
_SCREENED_ROWS, _SCREENED_CELLS = 1 << 17, 1 << 23
_MOST_DERIVED = 64
_SPELLS = 0.2


def derive_columns(table: Table, rng: np.random.Generator, has_covariates: bool = False, n_threads: int = 1) -> Table:
    """The table with derived columns after its own, or as it is if no column has a further reading."""
    groupings = _find_groupings(table)
    if not groupings:
        return table
    # A category that only decides how long rows are followed would seem to change every slope.
    with_slopes = not isinstance(table.target, SurvivalTarget)
    # Slopes are made from other rows' targets, which only independent rows can lend fairly.
    with_slopes &= table.design.is_plain and not has_covariates
    n_screened = min(table.n_rows, _SCREENED_ROWS, max(_SCREENED_CELLS // table.n_columns, _FEWEST_ROWS))
    sample = table.take(rng.choice(table.n_rows, n_screened, replace=False))
    with table.container.readers(n_threads) as threads:
        candidates = find_candidates(sample, groupings, with_slopes, threads)[:_MOST_DERIVED]

    n_tries = np.bincount([source for source, name in groupings if name != LEVEL], minlength=table.n_columns)
    if with_slopes:  # A pair's test pays for the choice of a partner, so a source's slopes count as one try.
        n_tries[[source for source, _ in groupings]] += 1
    columns = list(_make_columns(table, candidates, rng))
    derivations = [column.derivation for column in columns]
    n_made = np.bincount([derivation.source for derivation in derivations], minlength=table.n_columns)
    derived = Derived(derivations, np.maximum(n_tries, n_made))
    container = ExtendedContainer(table.container, columns) if columns else table.container
    return replace(table, container=container, derived=derived)


def _find_groupings(table: Table) -> list[tuple[int, str]]:
    container, n_rows = table.container, table.n_rows
    if n_rows < _FEWEST_ROWS or isinstance(container, Partitioned):
        return []
    is_tall = n_rows >= _ROWS_PER_COLUMN * table.n_columns
    columns = np.arange(table.n_columns) if is_tall else np.array(container.typed_columns, int)
    if len(columns) == 0:
        return []
    # Steps of the golden ratio spread over the table and fall in with no period of its rows.
    rows = np.unique((np.arange(_PEEKED_ROWS) * (math.sqrt(5) - 1) / 2 % 1 * n_rows).astype(int))
    return list(list_groupings(container, rows if table.rows is None else table.rows[rows], columns))


def _make_columns(table: Table, candidates: list[Candidate], rng: np.random.Generator) -> Iterator[DerivedColumn]:
    def source_of(candidate: Candidate) -> int:
        return candidate.derivation.source

    get_scores = functools.cache(lambda: screening.score_rows(table.target))
    for source, alike in itertools.groupby(sorted(candidates, key=source_of), source_of):
        chosen = list(alike)
        levels = regroup_all(table.container, source, [candidate.derivation.grouping for candidate in chosen])
        for candidate, (codes, n_levels) in zip(chosen, levels, strict=True):
            if candidate.derivation.partner is not None:
                yield from _make_slopes(table, candidate, codes, get_scores()[candidate.score], rng)
            elif n_levels <= MAX_PLAIN_LEVELS or not _come_in_spells(table, codes):
                yield DerivedColumn(candidate.derivation, codes.astype(np.float32), n_levels)


def _come_in_spells(table: Table, codes: np.ndarray) -> bool:
    """Whether levels are stretches of a series, as days or sessions are. Their encoding would see its memory."""
    time, groups = table.design.time, table.design.groups
    if time is None:
        return False
    in_time = as_slots(codes[table.container_rows()[np.lexsort([time] if groups is None else [time, groups])]])
    by_chance = np.square(np.bincount(in_time) / len(in_time)).sum()
    return bool(np.mean(in_time[1:] == in_time[:-1]) > by_chance + _SPELLS * (1 - by_chance))


def _make_slopes(
    table: Table, candidate: Candidate, codes: np.ndarray, score: np.ndarray, rng: np.random.Generator
) -> Iterator[DerivedColumn]:
    """For each row, the partner's slope among the rows of its level that come later in a random order.

    The row's own target plays no part in that. The test of pairs then finds that the partner's effect depends on
    it, for which a category's halves must be a column too. Each slope has an order of its own: see `categories.py`.
    """
    (source, _, partner), split = candidate.derivation, candidate.split
    assert partner is not None
    order = table.design.random_order(rng)
    rows = table.container_rows()[order]
    block = to_host(table.container.read(slice(partner, partner + 1))[0])[rows]
    signs = screening.level_signs(as_slots(block), split) if split else screening.coarse_signs(block)
    signs = screening.standardised(signs)
    slopes, halves = np.zeros((2, len(codes)), np.float32)
    slopes[rows] = later_means(codes[rows], score[order] * signs[:, 0])
    yield DerivedColumn(candidate.derivation, slopes, 0)
    if split:
        halves[rows] = signs[:, 0]
        yield DerivedColumn(Derivation(partner, LEVEL, source), halves, 0)
