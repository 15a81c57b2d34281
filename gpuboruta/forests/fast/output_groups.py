"""Turns a tally into evidence, for targets whose outputs come in several groups or with an exposure."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gpuboruta.data.outputs import OutputGroup
from gpuboruta.forests.fast.kernels import load_kernels
from gpuboruta.forests.fast.layout import COMBINED, N_BINS, SLOPE, TREND, Tally
from gpuboruta.runtime.device import Array, device_of, to_host

_FEW_ROWS = 50


def run_tests(tally: Tally, groups: Sequence[OutputGroup]) -> Array:
    """Shape (3, k): the rows COMBINED and TREND mixed over the groups, and the SLOPE of the first output."""
    if len(groups) == 1:
        return _run_kernel(tally._replace(exclusive=groups[0].exclusive))
    device, moments = device_of(tally.sums), to_host(tally.moments)
    start = 0
    for group in groups:
        span = slice(start, start + group.n_outputs)
        own_moments = device.put(np.ascontiguousarray(moments[:, span]))
        evidence = _run_kernel(tally._replace(sums=tally.sums[span], moments=own_moments, exclusive=group.exclusive))
        if group.trend_only:
            evidence[COMBINED] = evidence[TREND] + device.put(np.where(_are_lopsided(tally), -np.inf, 0.0))
        if start == 0:
            slope, mixed = evidence[SLOPE], evidence + math.log(group.share)
        else:
            mixed = device.xp.logaddexp(mixed, evidence + math.log(group.share))
        start = span.stop
    mixed[SLOPE] = slope
    return mixed


def in_trials(tally: Tally, exposure: int) -> Tally:
    """Let the last output's sums stand in for the numbers of rows: a bin is as large as its share of the trials."""
    device, sources = device_of(tally.sums), to_host(tally.sources)
    sizes = device.xp.full((N_BINS, len(sources)), exposure, np.int32)
    sizes[1:] = tally.sums[-1]
    return tally._replace(
        sums=tally.sums[:-1],
        sources=device.put(np.arange(len(sources), dtype=np.int32)),
        sizes=sizes,
        unordered=device.put(to_host(tally.unordered)[sources]),
        missing=device.put(to_host(tally.missing)[sources]),
    )


def _are_lopsided(tally: Tally) -> np.ndarray:
    """The mask of the columns in which all but a few rows lie in one bin."""
    sizes = to_host(tally.sizes).take(to_host(tally.sources), axis=1)
    smaller_side = np.minimum(sizes[1:], sizes[0] - sizes[1:]).max(axis=0)
    return smaller_side < np.minimum(_FEW_ROWS, sizes[0] // 4)


def _run_kernel(tally: Tally) -> Array:
    device = device_of(tally.sums)
    evidence = device.xp.empty((3, len(tally.sources)))
    load_kernels(device).marginal_tests(tally, evidence)
    return evidence
