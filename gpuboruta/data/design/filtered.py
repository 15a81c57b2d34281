"""A table seen through the filters of its design: fewer rows, each independent of the others."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpuboruta.data.base_container import Container
from gpuboruta.data.design.covariates import Residuals, build_basis, fit_linear, has_rare_cases, refuse_determining
from gpuboruta.data.design.evening import even_out, settle_series, telling_rows
from gpuboruta.data.design.filters import Innovations, Runs, is_constant_within, take_rows
from gpuboruta.data.design.remainders import make_remainder
from gpuboruta.data.design.stated import Covariate
from gpuboruta.data.design.whitening import Whitening, plan_whitening
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.survival import SurvivalTarget
from gpuboruta.data.table import Table
from gpuboruta.data.taming import tame
from gpuboruta.runtime.device import Array, to_host

_MANY_LEVELS = 16
_SAMPLED_ROWS = 1 << 14
_FEWEST_MINOR, _MINOR = 16, 0.3
_WATCHED_COVARIATES = 6
_ROUNDING = 1e-9
"""Below this share of a column's size, a filtered value is an error of rounding, which bins would magnify."""
_EXPLAINED = 1e-4
"""A column of which the covariates leave less than this share is one of them, give or take rounding."""


class _Part(NamedTuple):
    """Rows of one kind, which get their own adjustment for the covariates."""

    rows: np.ndarray
    residuals: Residuals | None
    gain: float
    """One over the target's standard deviation in these rows."""

    @property
    def kept(self) -> np.ndarray:
        return self.rows[self.residuals.n_terms :] if self.residuals else self.rows

    def read(self, filtered: np.ndarray) -> np.ndarray:
        return self.residuals(take_rows(filtered, self.rows)) if self.residuals else take_rows(filtered, self.rows)


def filter_table(table: Table, covariates: list[Covariate], n_threads: int = 1) -> Table | None:
    """The table itself if its design changes nothing, and None if it leaves nothing. It must have no weights."""
    design, scores = table.design, table.target.amounts()
    outcome = np.unique(table.target.values, return_inverse=True)[1]
    covariates = [each._replace(values=each.values[table.container_rows()]) for each in covariates]
    refuse_determining(covariates, outcome)
    adjusts, keeps_means = bool(covariates), True
    largest = max(covariates, key=lambda covariate: covariate.n_levels, default=None)
    if largest and largest.n_levels > _MANY_LEVELS and design.groups is None and design.time is None:
        # Contrasts within the levels do the work of a term for each, without the terms.
        covariates = [each for each in covariates if each is not largest]
        design, keeps_means = RowDesign(table.n_rows, largest.values.astype(int)), False

    fitted = fit_linear(build_basis(covariates, scores, table.n_rows), scores)
    if isinstance(table.target, SurvivalTarget):  # Covariates and groups multiply a hazard, and do not add to it.
        by_risk = _quantile_bins(fitted[:, 0], min(table.n_rows // 100, 20))
        scores = table.target.excess_given(fitted[:, 0], by_risk if design.groups is None else design.groups)[:, None]
        fitted = fit_linear(build_basis(covariates, scores, table.n_rows), scores)
    whitening = plan_whitening(design, scores - fitted, outcome, keeps_means)
    if not (whitening.filters or whitening.refinements or whitening.has_memory or adjusts):
        return table
    parts, pieces = _split_target(whitening, covariates, scores, fitted, design.groups)
    if not parts:
        return None
    container = FilteredColumns(table, whitening, parts, design.groups)
    if not adjusts and len(whitening.filters) == 1 and _are_whole_groups(design.groups, outcome):
        return Table(container, table.target.take(container.kept), derived=table.derived).with_design(None, None)
    values = np.concatenate(pieces)
    if whitening.has_memory:
        with table.container.readers(n_threads) as threads:
            values = settle_series(values, container, design.take(parts[0].kept), threads)
    target = replace(
        make_remainder(table.target, values, container.kept), row_kinds=_row_kinds(parts, covariates, fitted)
    )
    is_one_series = design.groups is None and not adjusts
    filtered = Table(container, target, derived=table.derived, series=table if is_one_series else None)
    container.target = values
    return filtered.take(telling_rows(values)) if whitening.has_memory else filtered


def _row_kinds(parts: list[_Part], covariates: list[Covariate], fitted: np.ndarray) -> np.ndarray | None:
    """Each row's part, what the covariates expect of it, and the first of them. A real effect may vary with any."""
    kept = np.concatenate([part.kept for part in parts])
    kinds = [np.repeat(np.arange(len(parts)), [len(part.kept) for part in parts])] if len(parts) > 1 else []
    if covariates:
        kinds += [fitted[kept, 0], *(each.values[kept] for each in covariates[:_WATCHED_COVARIATES])]
    return tame(np.column_stack(kinds).astype(np.float64)) if kinds else None


def _are_whole_groups(groups: np.ndarray | None, outcome: np.ndarray) -> bool:
    """Whether each group has one target and has become one row, which can simply keep that target."""
    return groups is not None and is_constant_within(outcome, groups)


def _split_target(
    whitening: Whitening, covariates: list[Covariate], scores: np.ndarray, fitted: np.ndarray, groups: np.ndarray | None
) -> tuple[list[_Part], list[np.ndarray]]:
    """The parts in which something is left of the target, largest first, and what is left, with unit variance."""
    filtered, parts, values = whitening.apply_to_target(scores), [], []
    for rows in sorted(whitening.parts, key=len, reverse=True):
        if len(rows) < 3:
            continue
        rows = rows[np.random.default_rng(0).permutation(len(rows))]  # The first ones are given up to the covariates.
        residuals = None
        if covariates:
            basis = take_rows(whitening.apply(build_basis(covariates, scores, len(rows))), rows)
            if np.abs(basis).max(initial=0) > _ROUNDING:
                residuals = Residuals.of(basis, has_rare_cases(filtered[rows]))
        part = _Part(rows, residuals, 1.0)
        left = part.read(filtered)
        if len(left) < 3 or left.std(axis=0).max() <= 1e-5 * min(scores.std(), np.abs(filtered[rows]).max()):
            continue
        left = left - left.mean(axis=0)
        parts.append(part._replace(gain=1 / left.std()))
        if groups is not None:
            left = even_out(left, groups[part.kept])
        if covariates:
            left = even_out(left, _quantile_bins(fitted[part.kept, 0], min(len(left) // 40, 10)))
        values.append((left - left.mean(axis=0)) / np.maximum(left.std(axis=0), 1e-3 * left.std()))
    return parts, values


def _quantile_bins(values: np.ndarray, n_bins: int) -> np.ndarray:
    values = np.round(values, 9)
    return np.searchsorted(np.quantile(values, np.arange(1, n_bins) / max(n_bins, 1)), values)


class FilteredColumns(Container):
    """Numbers are filtered as the target was. Categories and missing values stay with the row that they were in."""

    def __init__(self, table: Table, whitening: Whitening, parts: list[_Part], groups: np.ndarray | None) -> None:
        self.kept = np.concatenate([part.kept for part in parts])
        """For each row, the row of `table` that it stands for."""
        super().__init__(np.broadcast_to(0, (len(self.kept), table.n_columns)), table.container.names)
        self._table, self._whitening, self._parts = table, whitening, parts
        self._groups = groups
        self._runs = None if groups is None else Runs.by_label(np.arange(table.n_rows), groups)
        ends = np.cumsum([len(part.kept) for part in parts]).tolist()
        later = [slice(*bounds) for bounds in itertools.pairwise(ends)]
        self.minor_parts = [part for part in later if _FEWEST_MINOR <= part.stop - part.start <= ends[-1] * _MINOR]
        """Rows of a rarer kind, such as the means of large groups. The other rows can drown what they show."""
        n_noted = ends[-1] - self.minor_parts[0].start if self.minor_parts else 0
        self.target = np.empty((0, 1))
        """The filtered target of all these rows."""
        self._minor_values = np.full((n_noted, table.n_columns), np.nan, np.float32)

    @property
    def fewest_read(self) -> int:
        """The covariates' terms are read from memory once for each block."""
        return 16 if any(part.residuals for part in self._parts) else 1

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        values, n_levels = self.read_from(self._table.container, columns)
        if self.minor_parts:
            self._minor_values[:, columns] = np.where(n_levels == 0, values[self.minor_parts[0].start :], np.nan)
        return values, n_levels

    def read_minor(self, part: slice) -> np.ndarray:
        """All columns in one of the `minor_parts`, as noted when they were read. Categories are missing."""
        return self._minor_values[part.start - self.minor_parts[0].start : part.stop - self.minor_parts[0].start]

    @property
    def source(self) -> Table:
        return self._table

    def read_from(self, source: Container, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        """Filter some columns of any container that has the rows of the source's own."""
        block, n_levels = source.read(columns)
        with source.device.active():
            block = to_host(block)
        block = np.asfortranarray(block) if self._table.rows is None else take_rows(block, self._table.rows)
        numbers = n_levels <= 2
        if numbers.all():
            values = self._filter(block)
        else:
            values = take_rows(block, self.kept).astype(np.float64)
            values[:, numbers] = self._filter(block[:, numbers])
        for j in np.flatnonzero(~numbers | np.isnan(block.min(axis=0))).tolist():
            values[self._unknown(block[:, j], numbers[j]), j] = np.nan
        return values, np.where(numbers, 0, n_levels)

    def _filter(self, block: np.ndarray) -> np.ndarray:
        values = tame(block)
        smallest = _ROUNDING * np.abs(values).max(axis=0)
        if (groups := self._groups) is not None:  # A missing value is taken to be its group's mean.
            for j in np.flatnonzero(np.isnan(block.min(axis=0))).tolist():
                missing = np.isnan(block[:, j])
                means = np.bincount(groups, values[:, j]) / np.maximum(np.bincount(groups, ~missing), 1)
                values[missing, j] = means[groups[missing]]
        adjusts = any(part.residuals for part in self._parts)
        for step in self._whitening.filters:
            # A covariate's share of a column cancels only if both were filtered alike.
            (step.apply if adjusts and isinstance(step, Innovations) else step.apply_to_columns)(values)
        pieces = [part.read(values) for part in self._parts]
        for part, piece in zip(self._parts, pieces, strict=True):
            piece *= (np.abs(piece) > smallest) * part.gain
            if part.residuals:
                before = take_rows(values, part.rows[:_SAMPLED_ROWS]).std(axis=0)
                piece *= piece.std(axis=0) > _EXPLAINED * part.gain * before
        # Groups that differ widely in a column must not drown what it tells within them.
        main = pieces[0].std(axis=0) if len(pieces) > 1 else 0
        for piece in pieces[1:]:
            piece *= np.where(main > 0, main / np.maximum(piece.std(axis=0), np.maximum(main, 1e-300)), 1)
        return pieces[0] if len(pieces) == 1 else np.concatenate([piece.T for piece in pieces], axis=1).T

    def _unknown(self, column: np.ndarray, is_number: bool) -> np.ndarray:
        """The mask of cells that say nothing: missing ones, and a group's own category in its contrasts."""
        unknown, runs, means = np.isnan(column), self._runs, self._whitening.group_means
        if runs is None:
            return unknown[self.kept]
        listed = np.nan_to_num(column[runs.rows], nan=-1)
        if is_number:
            of_whole_group = np.empty(len(column), bool)
            of_whole_group[runs.rows] = runs.spread(np.logical_and.reduceat(unknown[runs.rows], runs.starts))
            unknown[means] = of_whole_group[means]
        elif (listed == runs.spread(listed[runs.starts])).all():
            of_means, unknown = unknown[means], np.ones_like(unknown)
            unknown[means] = of_means
        return unknown[self.kept]
