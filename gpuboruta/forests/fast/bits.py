"""The table as bitsets.

Each column has 15 nested cuts, and each cut is a bitset over the rows: bit `i` is set if row `i` lies above
it. The cuts lie at equal steps of the normal score, so that tails are resolved and the number of cuts below
a value (its bin, 0 to 15) is close to its normal score. Missing values lie above every cut and have the last
bin to themselves. A column with few values repeats its cuts.

A category has a bin per level, and its cuts are the 15 Walsh functions: subsets that each take half of the 16
bins. Trees get splits that owe nothing to the order of levels, and sums by bin can be recovered exactly.

Bitsets run on past the last row, starting again from the first, so a shadow is read at an offset.
"""

from __future__ import annotations

from statistics import NormalDist

import numpy as np

from gpuboruta.forests.fast.layout import N_CUTS
from gpuboruta.runtime.device import Array, device_of
from gpuboruta.runtime.pool import spans

MAX_SHIFT = 255
NORMAL = NormalDist()
_QUANTILE_ROWS = 1 << 14
_SUBSETS = np.array([[(cut & level).bit_count() % 2 for level in range(16)] for cut in range(16)])
_TO_NESTED = np.triu(np.ones((16, 16))) @ np.rint(16 * np.linalg.inv(_SUBSETS | (np.arange(16) == 0)[:, None])) / 16


def _draws(*counts: int) -> np.ndarray:
    """64 equally likely cuts for an ordered column, then for a category."""
    return np.stack([np.repeat(np.arange(N_CUTS), counts), np.arange(64) % N_CUTS]).astype(np.int32)


NEAR_MEDIAN = _draws(1, 1, 1, 1, 1, 2, 6, 38, 6, 2, 1, 1, 1, 1, 1)
"""Even splits keep pure interactions visible."""
BY_RANK = _draws(1, 1, 2, 3, 5, 7, 8, 10, 8, 7, 5, 3, 2, 1, 1)


def count_words(n_rows: int) -> int:
    return -(-n_rows // 64)


def max_shift(n_rows: int) -> int:
    return min(MAX_SHIFT, n_rows - 1)


def count_stored_words(n_rows: int) -> int:
    return count_words(n_rows) + max_shift(n_rows) // 64 + 1


def pack(flags: Array) -> Array:
    """Booleans as uint64 words along the last axis, padded with zeros."""
    xp = device_of(flags).xp
    if padding := -flags.shape[-1] % 64:
        flags = xp.concatenate([flags, xp.zeros((*flags.shape[:-1], padding), bool)], axis=-1)
    return xp.packbits(flags.ravel(), bitorder="little").view(np.uint64).reshape(*flags.shape[:-1], -1)


def unpack(words: Array) -> Array:
    """The inverse of `pack`, as uint8."""
    xp = device_of(words).xp
    return xp.unpackbits(words.ravel().view(np.uint8), bitorder="little").reshape(*words.shape[:-1], -1)


def find_edges(values: Array, has_missing: Array) -> Array:
    """Ascending thresholds of shape (k, N_CUTS) for values of shape (k, n_rows), rows in random order."""
    device = device_of(values)
    xp = device.xp
    sample = xp.sort(values[:, :_QUANTILE_ROWS], axis=1)
    reach = -NORMAL.inv_cdf(min(0.1, max(0.002, 4 / values.shape[1])))
    shares = xp.asarray([NORMAL.cdf(z) for z in np.linspace(-reach, reach, N_CUTS)])
    last = xp.full(len(values), sample.shape[1] - 1)
    if has_missing.any():
        last = xp.maximum(last - xp.isnan(sample).sum(axis=1), 0)
    edges = xp.take_along_axis(sample, (last[:, None] * shares + 0.5).astype(np.int64), axis=1)
    lowest, highest = sample[:, :1], xp.take_along_axis(sample, last[:, None], axis=1)
    if device.is_gpu:  # CuPy flushes float32 denormals, so "just below zero" would be zero. Rows split the same.
        edges, lowest, highest = (part.astype(np.float64) for part in (edges, lowest, highest))

    # Upper cuts fall just below their value and lower cuts just above, so both sides of a common value get
    # one. Cuts that would then leave a side empty move inward, unless the sample saw a single value.
    down = xp.full(1, -np.inf, edges.dtype)
    edges[:, N_CUTS // 2 + 1 :] = xp.nextafter(edges[:, N_CUTS // 2 + 1 :], down)
    inward = xp.minimum(xp.maximum(edges, lowest), xp.nextafter(highest, down))
    edges = xp.sort(xp.where(lowest < highest, inward, edges), axis=1)

    beyond = xp.isnan(edges) | (has_missing[:, None] & (xp.arange(N_CUTS) == N_CUTS - 1))
    return xp.where(beyond, -down, edges)


def write_cuts(values: Array, n_levels: np.ndarray, has_missing: Array, out: Array) -> None:
    """Fill `out`, of shape (k, N_CUTS, n_stored_words), from values of shape (k, n_rows)."""
    device = device_of(values)
    xp, tile = device.xp, device.tile // 2
    n_rows, edges = values.shape[1], find_edges(values, has_missing)
    for words in spans(out.shape[2], tile // 64):
        start, stop = 64 * words.start, 64 * words.stop
        wrapped = xp.arange(max(start, n_rows), max(stop, n_rows)) % n_rows
        for columns in spans(len(values), tile // (stop - start)):
            part, cuts = values[columns, start:stop], out[columns, :, words]
            if len(wrapped):
                part = xp.concatenate([part, values[columns].take(wrapped, axis=1)], axis=1)
            unordered = is_unordered(n_levels[columns])
            if not unordered.all():
                cuts[...] = ~pack(part[:, None, :] <= edges[columns, :, None])
            if unordered.any():
                chosen = xp.asarray(np.flatnonzero(unordered))
                cuts[chosen] = _subset_cuts(xp.fmin(part[chosen], N_CUTS).astype(np.uint8))


def is_unordered(n_levels: np.ndarray) -> np.ndarray:
    """Two levels have only one split, so they need no subsets."""
    return n_levels > 2


def _subset_cuts(bins: Array) -> Array:
    """A Walsh function is the exclusive or of some of a bin number's bits."""
    cuts: list[Array] = []
    for bit in range(4):
        plane = pack(bins & (1 << bit) > 0)
        cuts += [plane, *(plane ^ cut for cut in cuts)]
    return device_of(bins).xp.stack(cuts, axis=1)


def to_nested(sums: Array) -> Array:
    """From sums over all rows and each subset to sums over all rows and above each bin, along axis -2."""
    xp = device_of(sums).xp
    return xp.einsum("ij,...jk->...ik", xp.asarray(_TO_NESTED), sums.astype(np.float64))
