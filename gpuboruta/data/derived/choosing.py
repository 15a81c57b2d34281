"""Chooses and makes a table's derived columns, within a budget that the table's size alone sets."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpuboruta.data.categories import MAX_PLAIN_LEVELS, encode_by_target
from gpuboruta.data.containers import Container, Partitioned
from gpuboruta.data.derived import screening
from gpuboruta.data.derived.extended import Derivation, Derived, DerivedColumn, ExtendedContainer
from gpuboruta.data.derived.groupings import CYCLES, LEVEL, VALUE, list_groupings, number_values, regroup_all
from gpuboruta.data.survival import SurvivalTarget
from gpuboruta.data.table import Table
from gpuboruta.data.target import NumberTarget
from gpuboruta.runtime.device import to_host

_FEWEST_ROWS = 200
_ROWS_PER_COLUMN = 10
"""A wider table is taken for a panel of measurements, whose whole numbers are counts and not labels."""
_PEEKED_ROWS = 128
_SCREENED_ROWS, _SCREENED_CELLS, _SCREENED_PRODUCTS = 1 << 17, 1 << 23, 1 << 28
_ROWS_PER_SLOPE = 12
_ROUGH = 2.0
"""The Z-score from which a grouping with many levels is tested."""
_MOST_PARTNERS = 4
_SPLITS = 3
_MOST_DERIVED = 64


class _Choice(NamedTuple):
    z_score: float
    derivation: Derivation
    score: int = 0
    """Which of the target's scores a slope is of."""
    split: int = 0
    """How the partner's levels are halved, if it is a category."""


def derive_columns(table: Table, rng: np.random.Generator) -> Table:
    """The table with derived columns after its own, or as it is if no column has a further reading."""
    groupings = _find_groupings(table)
    if not groupings:
        return table
    # A category that only decides how long rows are followed would seem to change every slope.
    with_slopes = not isinstance(table.target, SurvivalTarget)
    n_screened = min(table.n_rows, _SCREENED_ROWS, max(_SCREENED_CELLS // table.n_columns, _FEWEST_ROWS))
    sample = table.take(rng.choice(table.n_rows, n_screened, replace=False))
    choices = sorted(_screen(sample, groupings, with_slopes), key=lambda choice: -choice.z_score)
    choices = sorted(choices[:_MOST_DERIVED], key=lambda choice: choice.derivation.source)

    n_tries = np.bincount([source for source, name in groupings if name != LEVEL], minlength=table.n_columns)
    if with_slopes:  # A pair's test pays for the choice of a partner, so a source's slopes count as one try.
        n_tries[[source for source, _ in groupings]] += 1
    columns = list(_make_columns(table, choices, rng))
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
    return list(list_groupings(container.take(rows if table.rows is None else table.rows[rows]), columns))


def _screen(sample: Table, groupings: list[tuple[int, str]], with_slopes: bool) -> Iterator[_Choice]:
    container, scores = sample.container.take(sample.container_rows()), screening.score_rows(sample.target)
    block, n_levels = container.read(slice(0, container.n_columns))
    block = to_host(block)
    partners = _list_partners(n_levels)
    n_sloped = min(sample.n_rows, _SCREENED_PRODUCTS // (len(groupings) * len(scores) * len(partners)))
    n_sloped = n_sloped if with_slopes and n_sloped >= _FEWEST_ROWS else 0
    signs = _partner_signs(block[:n_sloped], n_levels) if n_sloped else block[:0]

    for (source, name), codes in zip(groupings, _read_levels(container, block, groupings), strict=True):
        slots = screening.as_slots(codes)
        if name in CYCLES and len(CYCLES[name].labels) <= MAX_PLAIN_LEVELS:
            yield _Choice(_ROUGH, Derivation(source, name))  # Cheap to make, and it may matter only with others.
        elif name != LEVEL and (z_score := screening.roughness(slots, scores)) > _ROUGH:
            yield _Choice(z_score, Derivation(source, name))
        if n_sloped >= _ROWS_PER_SLOPE * np.count_nonzero(np.bincount(slots)):
            z_scores = screening.slope_differences(slots[:n_sloped], scores[:, :n_sloped], signs)
            yield from _best_slopes(Derivation(source, name), z_scores, partners)


def _list_partners(n_levels: np.ndarray) -> np.ndarray:
    """Shape (k, 2): a column whose slope may vary, and 0 if it is ordered or else a split of its levels."""
    ordered, categories = np.flatnonzero(n_levels <= 2), np.flatnonzero(n_levels > 2)
    by_split = enumerate([ordered, *[categories] * _SPLITS])
    return np.concatenate([np.column_stack([columns, np.full_like(columns, split)]) for split, columns in by_split])


def _partner_signs(block: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    """In the order of `_list_partners`."""
    if (n_levels <= 2).all():
        return screening.coarse_signs(block)
    halves = [screening.level_signs(block[:, n_levels > 2], split + 1) for split in range(_SPLITS)]
    return np.concatenate([screening.coarse_signs(block[:, n_levels <= 2]), *halves], axis=1)


def _best_slopes(grouping: Derivation, z_scores: np.ndarray, partners: np.ndarray) -> Iterator[_Choice]:
    best = np.where(partners[:, 0] == grouping.source, 0, z_scores.max(axis=0))
    luck = math.sqrt(2 * math.log(z_scores.size)) + 1
    for place in np.argsort(-best, kind="stable")[:_MOST_PARTNERS]:
        if best[place] > luck:
            partner, split = partners[place].tolist()
            yield _Choice(best[place], grouping._replace(partner=partner), int(z_scores[:, place].argmax()), split)


def _read_levels(container: Container, block: np.ndarray, groupings: list[tuple[int, str]]) -> Iterator[np.ndarray]:
    """Each grouping's codes. `block` has the container's values, which only a timestamp has to be read again for."""
    for source, alike in itertools.groupby(groupings, lambda grouping: grouping[0]):
        names = [name for _, name in alike]
        if names == [LEVEL]:
            yield block[:, source]
        elif names == [VALUE]:
            yield number_values(np.ascontiguousarray(block[:, source]))[0]
        else:
            yield from (codes for codes, _ in regroup_all(container, source, names))


def _make_columns(table: Table, choices: list[_Choice], rng: np.random.Generator) -> Iterator[DerivedColumn]:
    """`choices` are sorted by source."""
    if any(choice.derivation.partner is not None for choice in choices):
        shuffled = table.take(table.design.random_order(rng))
        scores = screening.score_rows(shuffled.target)
    for source, alike in itertools.groupby(choices, lambda choice: choice.derivation.source):
        chosen = list(alike)
        levels = regroup_all(table.container, source, [choice.derivation.grouping for choice in chosen])
        for choice, (codes, n_levels) in zip(chosen, levels, strict=True):
            if choice.derivation.partner is None:
                yield DerivedColumn(choice.derivation, codes.astype(np.float32), n_levels)
            else:
                yield from _make_slopes(shuffled, choice, codes, scores[choice.score])


def _make_slopes(shuffled: Table, choice: _Choice, codes: np.ndarray, score: np.ndarray) -> Iterator[DerivedColumn]:
    """For each row, the partner's slope among the later rows of its level.

    That is a target encoding of the product of the two, so the row's own target plays no part. The test of pairs
    then finds that the partner's effect depends on it. For that, a category's halves must be a column too.
    """
    rows, (source, _, partner) = shuffled.container_rows(), choice.derivation
    assert partner is not None
    block = to_host(shuffled.container.read(slice(partner, partner + 1))[0])[rows]
    signs = (screening.level_signs(block, choice.split) if choice.split else screening.coarse_signs(block))[:, 0]
    slopes, halves = np.zeros((2, len(codes)), np.float32)
    slopes[rows] = encode_by_target(codes[rows], NumberTarget((score * signs).astype(float), shuffled.design))[0]
    yield DerivedColumn(choice.derivation, slopes, 0)
    if choice.split:
        halves[rows] = signs
        yield DerivedColumn(Derivation(partner, LEVEL, source), halves, 0)
