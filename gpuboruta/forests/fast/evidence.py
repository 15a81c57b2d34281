"""The default score: minus the log of a combined p-value for "this column has nothing to do with the target".

No single statistic sees every kind of relation, so several tests are run and their p-values are combined
by a weighted harmonic mean, which stays a fair p-value however much the tests overlap. Because every test
is on the scale of p-values, a column gains nothing from having many values.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.device import Array, device_of
from gpuboruta.forests.fast.layout import N_CUTS

TREND, BEST_CUT, ALL_BINS = 0.4, 0.1, 0.1
"""Shares of the tests on one column's bins. They total less than the one test that a yes/no column gets,
since more bins give chance more ways to stand out."""
TREES = 0.2
"""Share of the trees in the final score."""


class Tally(NamedTuple):
    """What the tests need to know of k columns. Tallies of shards of rows add up field by field."""

    sizes: Array
    """(N_CUTS + 1, k): the rows above each cut, preceded by all rows."""
    excess: Array
    """(n_outputs, N_CUTS, k): the sum of each standardised output over the rows above each cut."""
    third: Array
    """(n_outputs,): the sum of each standardised output's cubes."""
    unordered: Array
    """(k,): non-zero for categories."""
    missing: Array
    """(k,): non-zero if the last bin is that of missing values."""


class Effects(NamedTuple):
    """Evidence for each column on its own."""

    combined: Array
    trend: Array


def main_effects(tally: Tally, exclusive: bool) -> Effects:
    """Test each column's bins against the outputs, which are classes if `exclusive`."""
    xp = device_of(tally.sizes).xp
    n_outputs = len(tally.excess)
    n_rows = tally.sizes[0, :1].astype(np.float64)
    above = tally.sizes[1:] / n_rows
    skew = (tally.third / n_rows / n_rows / 3)[:, None, None]
    excess = tally.excess
    in_bin = xp.concatenate([1 - above[:1], above[:-1] - above[1:], above[-1:]])
    bin_excess = xp.concatenate([-excess[:, :1], excess[:, :-1] - excess[:, 1:], excess[:, -1:]], axis=1)
    n_gaps = xp.maximum((in_bin > 0).sum(axis=0) - 1, 1)

    steps = xp.arange(N_CUTS + 1.0)[:, None]
    counted = xp.where((tally.missing > 0) & (steps == N_CUTS), 0.0, in_bin)
    centred = (steps - (counted * steps).sum(axis=0) / xp.maximum(counted.sum(axis=0), 1e-30)) * (counted > 0)
    weighted = counted * centred * centred
    variance = weighted.sum(axis=0)
    lean = (weighted * centred).sum(axis=0) / xp.maximum(variance, 1e-30)
    trends = _chi_square((bin_excess * centred).sum(axis=1), variance, lean, skew[:, 0], n_rows)
    by_cut = _chi_square(excess, above * (1 - above), 1 - 2 * above, skew, n_rows)
    by_bin = _chi_square(bin_excess, in_bin * (1 - in_bin), 1 - 2 * in_bin, skew, n_rows)

    # Each class's indicator repeats part of the others'; K classes hold K - 1 degrees of freedom.
    freedom = n_outputs - exclusive
    all_bins = _surprise((by_bin * (1 - in_bin)).sum(axis=(0, 1)) * (freedom / n_outputs), freedom * n_gaps)
    unordered = tally.unordered > 0
    best = xp.where(unordered, by_bin.max(axis=(0, 1)), by_cut.max(axis=(0, 1)))
    best_cut = _surprise(best) - xp.log(n_gaps * n_outputs)
    trend = _surprise(trends.max(axis=0)) - np.log(n_outputs)
    if exclusive:
        trend = mix((0.5, trend), (0.5, _surprise(trends.sum(axis=0) * (freedom / n_outputs), freedom)))
    combined = mix((TREND, xp.where(unordered, all_bins, trend)), (BEST_CUT, best_cut), (ALL_BINS, all_bins))
    combined = xp.where(n_gaps == 1, mix((0.5, best_cut), (0.5, all_bins)), combined)
    return Effects(combined, xp.where(unordered, 0.0, trend))


def with_trees(alone: Array, best_chi_square: Array, n_tries: float) -> Array:
    """Add the best split that a column offered in any pair of nodes, discounted by the number of its tries.

    Two nodes make two degrees of freedom, for which -log p is half the chi-square.
    """
    xp = device_of(alone).xp
    evidence = mix((1 - TREES, alone), (TREES, best_chi_square / 2 - np.log(max(n_tries, 1))))
    # Devices differ in the last bit of a logarithm; rounding makes their answers the same.
    return (xp.rint(evidence * 1024) / 1024).astype(np.float32)


def mix(*parts: tuple[float, Array]) -> Array:
    """The weighted harmonic mean of p-values, all given as -log p."""
    xp = device_of(parts[0][1]).xp
    top = parts[0][1]
    for _, part in parts[1:]:
        top = xp.maximum(top, part)
    return top + xp.log(sum(share * xp.exp(xp.maximum(part - top, -50)) for share, part in parts))


def _chi_square(excess: Array, variance: Array, lean: Array, skew: Array, n_rows: Array) -> Array:
    """A sum's square over its variance, damped as in Bernstein's inequality where both sides are lopsided.

    Without the damping, two rare positives under one rare flag would look like overwhelming evidence.
    """
    xp = device_of(excess).xp
    scale = xp.maximum(excess * lean * (skew * n_rows), 0)
    scale += xp.where(variance > 1e-12, variance * (n_rows * n_rows / (n_rows - 1)), np.inf)
    return excess * excess / scale


def _surprise(chi_square: Array, freedom: Array = None) -> Array:
    """About -log of the chi-square distribution's upper tail, with one degree of freedom by default."""
    xp = device_of(chi_square).xp
    if freedom is None:
        return 0.5 * (chi_square + xp.log1p(np.pi / 2 * chi_square))
    # Chernoff's bound, with the factor that makes it tight far out.
    ratio = xp.maximum(chi_square / freedom, 1)
    factor = np.pi * (freedom + 0.4) * (ratio - 1) ** 2
    return 0.5 * (freedom * (ratio - 1 - xp.log(ratio)) + xp.log1p(factor))
