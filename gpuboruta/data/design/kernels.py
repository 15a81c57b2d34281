"""The hot loops of `filters.py`, each on one column. Runs are as `Runs` lists them."""

from __future__ import annotations

import numpy as np

from gpuboruta.runtime.jit import allocating_kernel, kernel


@kernel
def contrast(
    column: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    n_averaged: np.ndarray,
    means: np.ndarray,
) -> None:
    """Turn each row but a run's first into its Helmert contrast, and fill in the mean of each run's first few rows."""
    for run in range(len(starts)):
        first, total = column[rows[starts[run]]], 0.0
        means[run] = first
        for place in range(1, sizes[run]):
            row = rows[starts[run] + place]
            value = column[row] - first  # What is constant in a run stays exactly zero.
            column[row] = (value - total / place) * np.sqrt(place / (place + 1))
            total += value
            if place + 1 == n_averaged[run]:
                means[run] += total / (place + 1)


@allocating_kernel
def subtract_past(
    listed: np.ndarray, starts: np.ndarray, sizes: np.ndarray, spans: np.ndarray, slopes: np.ndarray, left: np.ndarray
) -> None:
    """Take each predictor times its slope from `left`. Where a series is too young, it reaches only to the start."""
    for run in range(len(starts)):
        series, rest = listed[starts[run] :][: sizes[run]], left[starts[run] :][: sizes[run]]
        for number in range(len(spans)):
            nearest, farthest, slope, window = spans[number, 0], spans[number, 1], slopes[number], 0.0
            for place in range(len(series)):
                if nearest == farthest:
                    rest[place] -= slope * series[max(place - nearest, 0)]
                else:
                    rest[place] -= slope * window / max(min(farthest, place), 1)
                    window += series[place] - (series[place - farthest] if place >= farthest else 0.0)


@allocating_kernel
def read_past(listed: np.ndarray, wanted: np.ndarray, places: np.ndarray, spans: np.ndarray, pasts: np.ndarray) -> None:
    """Fill `pasts[number, i]` with a predictor of the row `wanted[i]`, which has `places[i]` rows before it."""
    sums = np.zeros(len(listed) + 1)
    for row in range(len(listed)):
        sums[row + 1] = sums[row] + listed[row]
    for number in range(len(spans)):
        for i in range(len(wanted)):
            row, reach = wanted[i], min(spans[number, 1], places[i])
            is_lag = spans[number, 0] == spans[number, 1]
            pasts[number, i] = listed[row - reach] if is_lag else (sums[row] - sums[row - reach]) / reach
