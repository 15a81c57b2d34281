"""The default score: minus the log of a combined p-value for "this column has nothing to do with the target".

No single statistic sees every kind of relation, so several tests are run and their p-values are combined
by a weighted harmonic mean, which stays a fair p-value however much the tests overlap. Because every test
is on the scale of p-values, a column gains nothing from having many values.

The *marginal* tests look at one column's bins: their trend, the best cut, and all bins together. They run in
`kernels/marginal.py`. The trees add what a column tells together with others.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gpuboruta.data.outputs import OutputGroup
from gpuboruta.forests.base import TREES_SHARE
from gpuboruta.forests.fast.layout import GAIN_UNIT, MEAN, N_CUTS, SCALE, THIRD, Tally
from gpuboruta.forests.fast.output_groups import in_trials, run_tests
from gpuboruta.forests.fast.packed import PackedTable, TargetView
from gpuboruta.runtime.device import Array, device_of, to_host
from gpuboruta.stats.shadows import Columns

_STEPS = 1024
"""Devices differ in the last bit of a logarithm. Rounding to this many steps a unit makes their scores the same."""


def marginal_evidence(packed: PackedTable, columns: Columns, view: TargetView, exact_trend: bool = False) -> Array:
    """Shape (3, k): each column's tests on its own, in the rows COMBINED, TREND and SLOPE."""
    tally = tally_columns(packed, columns, view)._replace(exact_trend=exact_trend)
    return run_tests(tally, packed.outputs(view).groups)


def tally_columns(packed: PackedTable, columns: Columns, view: TargetView) -> Tally:
    """Count columns against the view's version of the target."""
    device, outputs = packed.device, packed.outputs(view)
    sources, shifts = device.put(columns.sources), device.put(columns.shifts)
    sums = device.xp.zeros((outputs.moments.shape[1] + bool(outputs.exposure), N_CUTS, len(sources)), np.int64)
    packed.kernels.sum_above(packed.cuts, sources, shifts, outputs.planes, outputs.places, sums)
    profile = packed.sizes, packed.unordered, packed.missing
    tally = Tally(sums, sources, *profile, outputs.moments, exact_trend=False, exclusive=False)
    return in_trials(tally, outputs.exposure) if outputs.exposure else tally


class ShardTally(NamedTuple):
    """A `Tally` of one shard of rows, on the host and standardised, so that shards' arrays add up."""

    sums: np.ndarray
    sizes: np.ndarray
    unordered: np.ndarray
    missing: np.ndarray
    third: np.ndarray
    groups: tuple[OutputGroup, ...]


def tally_shard(packed: PackedTable, columns: Columns, view: TargetView) -> ShardTally:
    tally = tally_columns(packed, columns, view)
    profile = tally.sizes, tally.unordered, tally.missing
    sizes, unordered, missing = (to_host(part).take(to_host(tally.sources), axis=-1) for part in profile)
    moments = to_host(tally.moments)
    excess = to_host(tally.sums) - sizes[1:] * moments[MEAN, :, None, None]
    standardised = excess * moments[SCALE, :, None, None]
    return ShardTally(standardised, sizes, unordered, missing, moments[THIRD], packed.outputs(view).groups)


def pooled_evidence(shards: list[ShardTally], exact_trend: bool) -> np.ndarray:
    """What `marginal_evidence` gives, for the rows of all shards together."""
    *arrays, groups = zip(*shards, strict=True)
    sums, sizes, unordered, missing, third = (np.sum(parts, axis=0, dtype=parts[0].dtype) for parts in arrays)
    moments = np.empty((3, len(third)))
    moments[MEAN], moments[SCALE], moments[THIRD] = 0.0, 1.0, third
    sources = np.arange(len(missing), dtype=np.int32)
    return run_tests(Tally(sums, sources, sizes, unordered, missing, moments, exact_trend, exclusive=False), groups[0])


def tree_evidence(best_split: Array, n_tries: float) -> Array:
    """From the best split that a column offered in any pair of nodes, discounted by the number of its tries.

    `best_split` is a chi-square in gain units. Two nodes make two degrees of freedom, for which -log p is half
    the chi-square. The difference between them has one, for which that is a little cautious.
    """
    return best_split * (0.5 / GAIN_UNIT) + -math.log(max(n_tries, 1))


def with_trees(marginal: Array, in_trees: Array) -> Array:
    xp = device_of(marginal).xp
    return rounded(xp.logaddexp(marginal + math.log(1 - TREES_SHARE), in_trees + math.log(TREES_SHARE)))


def rounded(evidence: Array) -> Array:
    """As float32 that is the same on every device."""
    xp = device_of(evidence).xp
    return (xp.rint(evidence * float(_STEPS)) * (1 / _STEPS)).astype(np.float32)
