"""The default score: minus the log of a combined p-value for "this column has nothing to do with the target".

No single statistic sees every kind of relation, so several tests are run and their p-values are combined
by a weighted harmonic mean, which stays a fair p-value however much the tests overlap. Because every test
is on the scale of p-values, a column gains nothing from having many values.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.data.outputs import OutputLayout
from gpuboruta.forests.fast.layout import N_CUTS
from gpuboruta.runtime.device import Array, device_of

TREND, BEST_CUT, ALL_BINS = 0.4, 0.1, 0.1
"""Shares of the tests on one column's bins. They total less than the one test that a yes/no column gets,
since more bins give chance more ways to stand out."""
TREES = 0.2
"""Share of the trees in the final score."""
_TINY = 1e-9
_POWERS = np.arange(N_CUTS + 1.0) ** np.arange(4)[:, None]
"""Of the bin numbers. Made on the host, since a card's pow is not exact."""


class Tally(NamedTuple):
    """What the tests need to know of k columns. Tallies of shards of rows add up field by field."""

    sizes: Array
    """(N_CUTS + 1, k): the rows above each cut, preceded by all rows."""
    excess: Array
    """(n_outputs, N_CUTS, k): the sum of each standardised output over the rows above each cut.

    The outputs are the target's (see `data/outputs.py`), then the residual if there is one."""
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


def main_effects(tally: Tally, layout: OutputLayout) -> Effects:
    """Test each column's bins against the target, and with an equal share against the residual if there is one."""
    xp = device_of(tally.sizes).xp
    n_rows, skew = tally.sizes[0, :1].astype(np.float64), tally.third / 3
    # Both arrays list the cuts, then the bins.
    share, excess = _with_bins(tally.sizes[1:] / n_rows, 1.0), _with_bins(tally.excess, 0.0)
    rest = 1 - share
    by_group = _chi_square(excess, share * rest, rest - share, skew[:, None, None], n_rows)
    unordered = tally.unordered > 0
    best = xp.where(unordered, by_group[:, N_CUTS:].max(axis=1), by_group[:, :N_CUTS].max(axis=1))
    all_bins = xp.einsum("obk,bk->ok", by_group[:, N_CUTS:], rest[N_CUTS:])
    n_gaps = xp.maximum((share[N_CUTS:] > 0).sum(axis=0) - 1, 1)

    # The trend is over bin numbers, with missing values at the mean of the others.
    missing = tally.missing > 0
    powers = xp.asarray(_POWERS)
    m0, m1, m2, m3 = xp.einsum("pb,bk->pk", powers, share[N_CUTS:]) - powers[:, -1:] * (share[-1] * missing)
    mean = m1 / xp.maximum(m0, _TINY)
    variance = xp.maximum(m2 - m1 * mean, 0)
    lean = (m3 - mean * (3 * m2 - 2 * m1 * mean)) / (variance + _TINY)
    slope = tally.excess.sum(axis=1) - (N_CUTS - mean) * missing * excess[:, -1]
    trends = _chi_square(slope, variance, lean, skew[:, None], n_rows)

    n_own = layout.n_outputs
    versions = [slice(n_own), slice(n_own, None)][: 1 + (len(excess) > n_own)]
    effects = [_combine(trends[v], best[v], all_bins[v], n_gaps, unordered, layout.exclusive) for v in versions]
    return Effects(mix(*((1 / len(effects), part.combined) for part in effects)), effects[0].trend)


def _combine(trends: Array, best: Array, bins: Array, n_gaps: Array, unordered: Array, exclusive: bool) -> Effects:
    """From chi-squares of shape (n_outputs, k) to evidence. `exclusive` outputs are classes."""
    xp, n_outputs = device_of(trends).xp, len(trends)
    # Each class's indicator repeats part of the others'; K classes hold K - 1 degrees of freedom.
    freedom = n_outputs - exclusive
    all_bins = _surprise(bins.sum(axis=0) * (freedom / n_outputs), freedom * n_gaps)
    best_cut = _surprise(best.max(axis=0)) - xp.log(n_gaps * float(n_outputs))
    trend = _surprise(trends.max(axis=0)) - np.log(n_outputs)
    if exclusive:
        trend = mix((0.5, trend), (0.5, _surprise(trends.sum(axis=0) * (freedom / n_outputs), freedom)))
    yes_no = n_gaps == 1
    combined = mix(
        (xp.where(yes_no, 0.0, TREND), xp.where(unordered | yes_no, all_bins, trend)),
        (xp.where(yes_no, 0.5, BEST_CUT), best_cut),
        (xp.where(yes_no, 0.5, ALL_BINS), all_bins),
    )
    return Effects(combined, xp.where(unordered, 0.0, trend))


def _with_bins(above: Array, total: float) -> Array:
    """Follow the sums above each cut, along axis -2, with the sums in each bin."""
    xp = device_of(above).xp
    both = xp.empty((*above.shape[:-2], 2 * N_CUTS + 1, above.shape[-1]))
    both[..., :N_CUTS, :], both[..., N_CUTS, :], both[..., -1, :] = above, total - above[..., 0, :], above[..., -1, :]
    xp.subtract(above[..., :-1, :], above[..., 1:, :], out=both[..., N_CUTS + 1 : -1, :])
    return both


def with_trees(alone: Array, best_chi_square: Array, n_tries: float) -> Array:
    """Add the best split that a column offered in any pair of nodes, discounted by the number of its tries.

    Two nodes make two degrees of freedom, for which -log p is half the chi-square.
    """
    xp = device_of(alone).xp
    evidence = mix((1 - TREES, alone), (TREES, best_chi_square / 2 - np.log(max(n_tries, 1))))
    # Devices differ in the last bit of a logarithm; rounding makes their answers the same.
    return (xp.rint(evidence * 1024) / 1024).astype(np.float32)


def mix(*parts: tuple[Array, Array]) -> Array:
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
    scale = excess * lean
    scale *= skew / n_rows
    xp.maximum(scale, _TINY, out=scale)
    scale += variance * (n_rows * n_rows / (n_rows - 1))
    xp.divide(excess, scale, out=scale)
    scale *= excess
    return scale


def _surprise(chi_square: Array, freedom: Array = None) -> Array:
    """About -log of the chi-square distribution's upper tail, with one degree of freedom by default."""
    xp = device_of(chi_square).xp
    if freedom is None:
        return 0.5 * (chi_square + xp.log1p(np.pi / 2 * chi_square))
    # Chernoff's bound, with the factor that makes it tight far out.
    ratio = xp.maximum(chi_square / freedom, 1)
    factor = np.pi * (freedom + 0.4) * (ratio - 1) ** 2
    return 0.5 * (freedom * (ratio - 1 - xp.log(ratio)) + xp.log1p(factor))
