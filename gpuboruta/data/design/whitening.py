"""Chooses the filters that a design calls for, by looking at the target alone."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from gpuboruta.data.design.filters import Filter, GroupContrasts, Innovations, Runs
from gpuboruta.data.design.moments import fit_loadings, fit_moments
from gpuboruta.data.rows import RowDesign

_BALANCED = 0.4
"""Groups whose means vary less than this share of what chance gives were balanced on purpose, as pairs are."""
_FEW_OUTCOMES = 10
_FEWEST_MEANS = 24
_FEWEST_SERIES = 1.5
"""Rows a moment. With fewer, what they share cannot be told from what is their own."""
_SIZE_MATTERS = 2.5
"""The Z-score from which the target counts as related to the size of the group."""


@dataclass
class Whitening:
    """Filters in the order in which they apply, and the rows that they leave."""

    filters: list[Filter] = field(default_factory=list)
    parts: list[np.ndarray] = field(default_factory=list)
    """Sets of rows that are alike in kind and scale, such as contrasts and group means."""
    group_means: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """The rows that have become their group's mean."""
    has_memory: bool = False
    """Whether the target's past tells anything of its level or its spread."""
    refinements: list[tuple[int, Innovations]] = field(default_factory=list)
    """Further filters for single outputs of the target, whose memory differs from the others'."""
    correction: np.ndarray | None = None
    """What the filters leave in the target of the effects that the series of a panel share."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        values = np.array(values, np.float64, order="F")
        for step in self.filters:
            step.apply(values)
        return values

    def apply_to_target(self, values: np.ndarray) -> np.ndarray:
        values = self.apply(values)
        if self.correction is not None:
            values -= self.correction
        for output, step in self.refinements:
            step.apply(values[:, output : output + 1])
        return values


def plan_whitening(design: RowDesign, target: np.ndarray, outcome: np.ndarray, keeps_means: bool) -> Whitening:
    """Take out the groups, then each group's past, then what rows of one moment share, then those moments' past.

    `target` has shape (n_rows, k) and is free of the covariates. `outcome` numbers the target's own values.
    Without `keeps_means`, differences between groups are no evidence.
    """
    plan, unfiltered, target, time = Whitening(), target, np.array(target, order="F"), design.time
    # Any order serves within a group or a moment, but a fixed one keeps the result free of the run's seed.
    rows = design.random_order(np.random.default_rng(0))
    rows = rows if time is None else rows[np.argsort(time[rows], kind="stable")]

    def forget_past(rows: np.ndarray, series: np.ndarray | None) -> np.ndarray:
        runs = Runs.by_label(rows, series)
        if len(rows) == 0 or (step := Innovations.fit(runs, target)) is None:
            return rows
        step.apply(target)
        plan.filters.append(step)
        plan.has_memory = True
        return runs.rows[runs.places > 0]

    def contrast(runs: Runs) -> tuple[np.ndarray, np.ndarray]:
        step, contrasts, means = _plan_contrasts(runs, target, outcome)
        step.apply(target)
        plan.filters.append(step)
        return contrasts, means

    if design.groups is not None:
        members = Runs.by_label(rows, design.groups)
        members = _alternate_pairs(members, outcome) if time is None else members
        plan.group_means = members.rows[members.starts]
        rows, means = contrast(members)
        if time is not None:
            rows = forget_past(rows, design.groups)
            if len(np.unique(time[means])) > len(means) / 2:  # The groups themselves follow each other in time.
                means = means[np.argsort(time[means], kind="stable")]
            means = forget_past(means, None) if len(means) >= _FEWEST_MEANS else means
        plan.parts.append(means if keeps_means else means[:0])
    if time is not None and len(rows) and _share_moments(moments := Runs.by_label(rows, time), target):
        if design.groups is not None:
            plan.correction = _shared_in_part(plan, design, unfiltered, target, rows)
        rows, means = contrast(moments)
        if plan.correction is not None:
            plan.filters[-1].apply(plan.correction)
            plan.correction[means] = plan.correction[plan.group_means] = 0
            target -= plan.correction
        plan.parts.append(forget_past(means, None))
    elif time is not None and design.groups is None:
        rows = forget_past(rows, None)
    plan.parts.append(rows)
    if time is not None and len(rows) and outcome.max() > _FEW_OUTCOMES:
        # Calm and wild spells leave the level uncorrelated, but would mislead a test of the spread.
        in_order = Runs.by_label(rows[np.argsort(time[rows], kind="stable")], design.groups)
        plan.has_memory |= Innovations.fit(in_order, np.abs(target[:, :1])) is not None
    if time is not None and target.shape[1] > 1 and len(rows):
        series = Runs.by_label(rows[np.argsort(time[rows], kind="stable")], design.groups)
        steps = enumerate(Innovations.fit(series, output[:, None]) for output in target.T)
        plan.refinements = [(output, step) for output, step in steps if step]
    return plan


def _shared_in_part(
    plan: Whitening, design: RowDesign, target: np.ndarray, filtered: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """What the series of a panel share, but not so equally that contrasts within a moment would cancel it.

    A series that skipped a moment has another past than the rest, and a large one feels each moment more.
    `filtered` is the target after the filters so far, and `rows` are those that they leave.
    """
    groups, time, shared = design.groups, design.time, np.zeros_like(filtered)
    assert groups is not None
    assert time is not None
    n_moments, n_groups = (np.count_nonzero(np.bincount(labels)) for labels in (time, groups))
    if plan.has_memory and n_moments * n_groups != design.n_rows and len(rows) >= _FEWEST_SERIES * n_moments:
        shared = plan.apply(fit_moments(target, groups, time))
    shared[rows] += fit_loadings(filtered[rows], groups[rows], time[rows])
    return shared


def _alternate_pairs(runs: Runs, outcome: np.ndarray) -> Runs:
    """Put the higher target first in every other pair, so that as many contrasts rise as fall."""
    rows, pairs = runs.rows.copy(), runs.starts[runs.sizes == 2]
    pairs = pairs[outcome[rows[pairs]] != outcome[rows[pairs + 1]]]
    is_wanted = np.random.default_rng(0).permutation(len(pairs)) % 2 == 0
    swapped = pairs[(outcome[rows[pairs]] > outcome[rows[pairs + 1]]) != is_wanted]
    rows[swapped], rows[swapped + 1] = rows[swapped + 1], rows[swapped]
    return Runs(rows, runs.starts)


def _mean_squares(runs: Runs, target: np.ndarray) -> tuple[float, float]:
    """Between the groups and within them, as in an analysis of variance."""
    listed = target[runs.rows] - target[runs.rows].mean(axis=0)
    means, n_groups = runs.means(listed), len(runs.starts)
    between = runs.sizes @ np.square(means).sum(axis=1) / max(n_groups - 1, 1)
    within = np.square(listed - runs.spread(means)).sum() / max(len(listed) - n_groups, 1)
    return float(between), float(within)


def _share_moments(moments: Runs, target: np.ndarray) -> bool:
    n_moments, n_ties = len(moments.starts), len(moments.rows) - len(moments.starts)
    between, within = _mean_squares(moments, target)
    return n_ties > 0 and n_moments > 1 and between > within * (1 + (2 / (n_moments - 1) + 2 / n_ties) ** 0.5)


def _plan_contrasts(runs: Runs, target: np.ndarray, outcome: np.ndarray) -> tuple[Filter, np.ndarray, np.ndarray]:
    """The filter, then the rows whose contrasts and the rows whose means can tell something of the target."""
    sizes, listed = runs.sizes, outcome[runs.rows]
    varies = np.maximum.reduceat(listed, runs.starts) > np.minimum.reduceat(listed, runs.starts)
    between, within = _mean_squares(runs, target)
    if varies.any():
        ratio = max(between / max(within, 1e-12 * between, 1e-300) - 1, 0) / sizes.mean()  # Of the two variances.
        weights = np.sqrt(sizes / (1 + sizes * ratio))
    else:
        weights, within = np.ones(len(sizes)), 0.0
    n_averaged = int(sizes.min()) if _follows_size(runs.means(target[runs.rows]), sizes) else None
    contrasts = runs.rows[runs.spread(varies) & (runs.places > 0)]
    means = runs.rows[runs.starts if between > _BALANCED * within else runs.starts[:0]]
    return GroupContrasts(runs, weights, n_averaged), contrasts, means


def _follows_size(means: np.ndarray, sizes: np.ndarray) -> bool:
    noise, means = sizes**-0.5 - np.mean(sizes**-0.5), means - means.mean(axis=0)
    chance = np.sqrt(np.square(noise) @ np.square(means))
    return bool(np.ptp(sizes) and (np.abs(noise @ means) > _SIZE_MATTERS * chance).any())
