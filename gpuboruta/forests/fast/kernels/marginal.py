"""The tests of single columns: sum the target over each cut, then turn the sums into evidence.

`evidence.py` says what is tested and why. Every p-value is held as minus its logarithm.
"""

from __future__ import annotations

import math

import numpy as np
from numba import uint64

from gpuboruta.forests.fast.kernels.words import count_under, empty_masks, popcount, read_word
from gpuboruta.forests.fast.layout import (
    ALL_BINS_SHARE,
    BEST_CUT_SHARE,
    COMBINED,
    MEAN,
    N_BINS,
    N_CUTS,
    SCALE,
    SLOPE,
    SMOOTH_GAPS,
    THIRD,
    TINY,
    TREND,
    TREND_SHARE,
    Tally,
)
from gpuboruta.runtime.jit import inlined, kernel

_STRETCH = 256
"""Words of a column that are shifted into place at once, for all planes to read from cache."""


def sum_above(
    cuts: np.ndarray, sources: np.ndarray, shifts: np.ndarray, planes: np.ndarray, places: np.ndarray, sums: np.ndarray
) -> None:
    """Add to `sums[output, cut, column]` each output's total over the rows above the cut.

    `planes[plane]` is a bitset over the rows, and `places[plane]` says which bit of which output it holds.
    """
    n_words = planes.shape[1]
    above = empty_masks(N_BINS, min(n_words, _STRETCH))
    padded = np.append(planes, np.uint64(0))  # A bitset is read one word past its end.
    _sum_stretches(cuts.reshape(-1), cuts.shape[2], sources, shifts, padded, n_words, places, above, sums)


@kernel
def _sum_stretches(
    words: np.ndarray,
    stored: int,
    sources: np.ndarray,
    shifts: np.ndarray,
    planes: np.ndarray,
    n_words: int,
    places: np.ndarray,
    above: np.ndarray,
    sums: np.ndarray,
) -> None:
    for column in range(len(sources)):
        for first in range(0, n_words, _STRETCH):
            length = min(_STRETCH, n_words - first)
            for cut in range(N_CUTS):
                start = ((sources[column] * N_CUTS + cut) * stored + first) * 64 + shifts[column]
                for w in range(length):
                    above[cut, w] = read_word(words, start, w)
            for plane in range(len(places)):
                output, bit = uint64(places[plane, 0]), places[plane, 1]
                for cut in range(0, N_CUTS, 4):
                    counts = count_under(above, cut, planes, 64 * (plane * n_words + first), length)
                    for i in range(min(4, N_CUTS - cut)):
                        sums[output, uint64(cut + i), column] += counts[i] << bit


def marginal_tests(tally: Tally, evidence: np.ndarray) -> None:
    """Fill the rows COMBINED, TREND and SLOPE of `evidence`."""
    # One type of sums for all callers: Numba 0.60 can mistake named tuples that differ only in their first fields.
    tally = tally._replace(sums=np.ascontiguousarray(tally.sums, np.float64))
    _test_columns(tally, np.empty((4, N_BINS + 1)), evidence)


@kernel
def _test_columns(tally: Tally, scratch: np.ndarray, evidence: np.ndarray) -> None:
    """`shares[b]` is the share of the rows in bin b or above, so `shares[0]` is 1 and `shares[N_BINS]` is 0."""
    shares = scratch[0]
    for column in range(len(tally.sources)):
        source = tally.sources[column]
        for b in range(N_BINS):
            shares[b] = tally.sizes[b, source]
        _nest(shares, tally.unordered[source], scratch[2])
        n_rows = shares[0]
        for b in range(N_BINS):
            shares[b] /= n_rows
        combined, trend, z_score = _test_outputs(tally, column, scratch)
        evidence[COMBINED, column], evidence[TREND, column], evidence[SLOPE, column] = combined, trend, z_score


@inlined
def _nest(sums: np.ndarray, unordered: bool, by_level: np.ndarray) -> None:
    """From a total and the sums over each cut to the sums from each bin upward, which a category's are not yet."""
    sums[N_BINS] = 0.0
    if unordered:
        for level in range(N_BINS):  # The inverse Walsh transform.
            total = sums[0]
            for subset in range(1, N_BINS):
                contrast = sums[0] - 2.0 * sums[subset]
                total += -contrast if popcount(level & subset) & 1 else contrast
            by_level[level] = total / N_BINS
        for level in range(N_BINS - 1, 0, -1):
            sums[level] = sums[level + 1] + by_level[level]


@inlined
def _test_outputs(tally: Tally, column: int, scratch: np.ndarray) -> tuple[float, float, float]:
    """One column's combined evidence, that of its trend alone, and its first trend's Z-score."""
    shares, excess, by_cut, by_bin = scratch[0], scratch[1], scratch[2], scratch[3]
    source = tally.sources[column]
    unordered, missing, n_rows = tally.unordered[source], tally.missing[source], float(tally.sizes[0, source])
    mean_bin, variance, lean, n_gaps = _bin_moments(shares, missing)
    best_group = best_trend = all_bins = all_trends = z_score = 0.0
    n_outputs = len(tally.sums)
    for output in range(n_outputs):
        mean, scale = tally.moments[MEAN, output], tally.moments[SCALE, output]
        skew = tally.moments[THIRD, output] / 3.0 / n_rows
        excess[0] = 0.0
        for cut in range(N_CUTS):
            excess[cut + 1] = (tally.sums[output, cut, column] - tally.sizes[cut + 1, source] * mean) * scale
        _nest(excess, unordered, by_cut)
        for b in range(N_BINS):
            by_cut[b] = _group_chi_square(excess[b], shares[b], skew, n_rows)
            by_bin[b] = _group_chi_square(excess[b] - excess[b + 1], shares[b] - shares[b + 1], skew, n_rows)
        slope = -(N_CUTS - mean_bin) * excess[N_CUTS] if missing else 0.0
        for b in range(N_BINS):
            best_group = max(best_group, by_bin[b] if unordered else by_cut[b])
            all_bins += by_bin[b] * (1.0 - (shares[b] - shares[b + 1]))
            slope += excess[b]
        trend = _chi_square(slope, variance, lean * skew, n_rows)
        best_trend = max(best_trend, trend)
        all_trends += trend
        if output == 0:
            z_score = math.copysign(math.sqrt(trend), slope)
    if tally.exact_trend and n_gaps >= SMOOTH_GAPS:
        best_trend = _small_sample(best_trend, n_rows)

    # Each class's indicator repeats part of the others'; K classes hold K - 1 degrees of freedom.
    freedom = n_outputs - tally.exclusive
    all_bins = _chi2_neg_log_sf(all_bins * (freedom / n_outputs), freedom * n_gaps)
    best_group = _chi2_1_neg_log_sf(best_group) - math.log(n_gaps * n_outputs)
    trend = _chi2_1_neg_log_sf(best_trend) - math.log(n_outputs)
    if tally.exclusive:
        trend = _mix(0.5, trend, 0.5, _chi2_neg_log_sf(all_trends * (freedom / n_outputs), freedom))
    if n_gaps == 1:
        combined = _mix(0.5, best_group, 0.5, all_bins)
    else:
        shape = _mix(BEST_CUT_SHARE, best_group, ALL_BINS_SHARE, all_bins)
        combined = _mix(TREND_SHARE, all_bins if unordered else trend, 1.0, shape)
    return combined, 0.0 if unordered else trend, 0.0 if unordered else z_score


@inlined
def _bin_moments(shares: np.ndarray, missing: bool) -> tuple[float, float, float, int]:
    """The bin numbers' mean, variance and third moment over variance, and the gaps between bins that hold rows.

    Missing values are taken to lie at the mean of the others.
    """
    m0 = m1 = m2 = m3 = 0.0
    n_filled = 0
    for b in range(N_BINS):
        share = shares[b] - shares[b + 1]
        n_filled += share > 0.0
        if b < N_CUTS or not missing:
            m0 += share
            m1 += share * b
            m2 += share * (b * b)
            m3 += share * (b * b * b)
    mean = m1 / max(m0, TINY)
    variance = max(m2 - m1 * mean, 0.0)
    third = m3 - mean * (3.0 * m2 - 2.0 * m1 * mean)
    return mean, variance, third / (variance + TINY), max(n_filled - 1, 1)


@inlined
def _group_chi_square(excess: float, share: float, skew: float, n_rows: float) -> float:
    """For a group that holds this share of the rows, against the rest."""
    return _chi_square(excess, share * (1.0 - share), (1.0 - 2.0 * share) * skew, n_rows)


@inlined
def _chi_square(excess: float, variance: float, lean: float, n_rows: float) -> float:
    """A sum's square over its variance, damped as in Bernstein's inequality where both sides are lopsided.

    Without the damping, two rare positives under one rare flag would look like overwhelming evidence.
    """
    damping = max(excess * lean, TINY)
    return excess * excess / (variance * (n_rows * n_rows / (n_rows - 1.0)) + damping)


@inlined
def _small_sample(chi_square: float, n_rows: float) -> float:
    """Part of the way to the chi-square that has the p-value which Student's test gives this correlation.

    That test is for normal values. Classes and the bins of a few rows are flatter, and it would overstate them.
    """
    student = -(n_rows - 2.5) * math.log(1.0 - min(chi_square / (n_rows - 1.0), 0.999))
    return chi_square + (1.0 - 13.0 / max(n_rows, 26.0)) * (student - chi_square)


@inlined
def _chi2_1_neg_log_sf(chi_square: float) -> float:
    """About -log of the upper tail of the chi-square distribution with one degree of freedom."""
    return 0.5 * (chi_square + math.log(1.0 + math.pi / 2 * chi_square))


@inlined
def _chi2_neg_log_sf(chi_square: float, freedom: int) -> float:
    """The same for any degrees of freedom: Chernoff's bound, with the factor that makes it tight far out."""
    rise = chi_square / freedom - 1.0
    if rise <= 0.0:
        return 0.0
    factor = math.pi * (freedom + 0.4) * rise * rise
    return 0.5 * (freedom * (rise - math.log(1.0 + rise)) + math.log(1.0 + factor))


@inlined
def _mix(first_share: float, first: float, second_share: float, second: float) -> float:
    """The weighted harmonic mean of two p-values."""
    if first > second:
        return first + math.log(first_share + second_share * math.exp(second - first))
    return second + math.log(second_share + first_share * math.exp(first - second))
