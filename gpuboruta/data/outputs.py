"""The target as the bitset forests see it, whatever its kind. Everything here is a host array.

A bit plane has one bit a row, packed into uint64 words and padded with zeros. A tree predicts one plane, a
*question*. The tests of single columns look at *outputs*: small whole numbers a row, each held as the planes of
its binary digits, so that its sum over any set of rows takes a few population counts.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.runtime.pool import spans

LEVEL_BITS = 4
"""The planes of an output that stands for a number."""
N_LEVELS = 2**LEVEL_BITS
N_QUESTIONS = 64
"""How many questions a target has if it has more than one."""
_WORDS_IN_CACHE = 1 << 10


class OutputLayout(NamedTuple):
    """What a target's encoding will hold. It is known without reading a row."""

    n_outputs: int
    n_planes: int
    exclusive: bool
    """Whether the outputs are classes, so that each row has a one in exactly one of them."""
    has_score: bool


class Outputs(NamedTuple):
    """Numbers derived from the target, each a small integer per row."""

    planes: np.ndarray
    """uint64 (n_planes, n_words): the bits of every output."""
    places: np.ndarray
    """int32 (n_planes, 2): the output that a plane belongs to, and which bit of it it is."""
    mean: np.ndarray
    """float64 (n_outputs,), as are the next two."""
    scale: np.ndarray
    """One over the standard deviation, or zero for a constant."""
    third: np.ndarray
    """The sum of cubes once standardised."""

    def join(self, other: Outputs) -> Outputs:
        """These outputs, then the other's."""
        places = other.places + np.array([len(self.mean), 0], np.int32)
        pairs = zip(self, other._replace(places=places), strict=True)
        return Outputs(*map(np.concatenate, pairs))


class Score(NamedTuple):
    """The target as one number a row, in a byte a row."""

    bins: np.ndarray
    """uint8 (n_rows,)."""
    by_bin: np.ndarray
    """float64: the number that each bin stands for."""

    def per_row(self) -> np.ndarray:
        return self.by_bin.take(self.bins)


class EncodedTarget(NamedTuple):
    """One ordering of the target, ready for the kernels."""

    questions: np.ndarray
    """uint64 (n_questions, n_words). A tree predicts one, so its cost is the same for any kind of target."""
    outputs: Outputs
    score: Score | None
    """Present where the target has an order or two classes."""
    layout: OutputLayout


def pack_planes(flags: np.ndarray) -> np.ndarray:
    """Booleans as bit planes along the last axis. Any non-zero number counts as true."""
    packed = np.packbits(flags, axis=-1, bitorder="little")
    words = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64)), np.uint64)
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return words


def count_ones(planes: np.ndarray) -> np.ndarray:
    return np.bitwise_count(planes).sum(axis=-1, dtype=np.int64)


def planes_by_class(classes: np.ndarray, n_classes: int) -> np.ndarray:
    """A plane for each class. The rows are read once for each binary digit, not once for each class."""
    classes = classes.astype(np.min_scalar_type(n_classes - 1))
    planes = pack_planes(np.ones((1, len(classes)), bool))
    for bit in range((n_classes - 1).bit_length()):
        digit = pack_planes(classes & (1 << bit) > 0)
        planes = np.concatenate([planes & ~digit, planes[: n_classes - len(planes)] & digit])
    return planes


def indicator_outputs(planes: np.ndarray, n_rows: int) -> Outputs:
    """Each plane as an output of zeros and ones."""
    shares = count_ones(planes) / n_rows
    variance = shares * (1 - shares)
    return _standardised(planes[:, None, :], n_rows, shares, variance, variance * (1 - 2 * shares))


def as_outputs(values: np.ndarray) -> Outputs:
    """Round floats of shape (n_outputs, n_rows) to 16 equal steps."""
    levels = _round_to_levels(values)
    planes = pack_planes(_binary_digits(levels))
    counts = np.stack([np.bincount(row, minlength=N_LEVELS) for row in levels])
    return _level_outputs(planes, counts)


def binned_outputs(by_bin: np.ndarray, bin_planes: np.ndarray) -> Outputs:
    """What `as_outputs` gives for floats that depend on a row's bin alone, without a pass over the rows.

    `by_bin` has shape (n_outputs, n_bins), and `bin_planes` (n_bins, n_words).
    """
    sizes = count_ones(bin_planes)
    filled = sizes > 0
    levels = _round_to_levels(by_bin[:, filled])
    digits, bin_planes = _binary_digits(levels), bin_planes[filled]
    planes = np.empty((len(levels), LEVEL_BITS, bin_planes.shape[1]), np.uint64)
    for place in np.ndindex(planes.shape[:2]):
        planes[place] = np.bitwise_or.reduce(bin_planes[digits[place]], axis=0)
    counts = np.stack([np.bincount(row, sizes[filled], minlength=N_LEVELS) for row in levels])
    return _level_outputs(planes, counts)


def cut_at(values: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A plane of the rows above each edge, and each row's bin as uint8."""
    above = np.empty((len(edges), -(-len(values) // 64)), np.uint64)
    bins = np.empty(len(values), np.uint8)
    for words in spans(above.shape[1], _WORDS_IN_CACHE):
        rows = slice(64 * words.start, 64 * words.stop)
        flags = values[rows] > edges[:, None]
        above[:, words] = pack_planes(flags)
        flags.view(np.uint8).sum(axis=0, dtype=np.uint8, out=bins[rows])
    return above, bins


def _round_to_levels(values: np.ndarray) -> np.ndarray:
    low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    step = np.maximum(high - low, 1e-30) / (N_LEVELS - 1)
    return np.rint((values - low) / step).astype(np.uint8)


def _binary_digits(levels: np.ndarray) -> np.ndarray:
    """From shape (n_outputs, n) to booleans of shape (n_outputs, LEVEL_BITS, n)."""
    masks = 1 << np.arange(LEVEL_BITS, dtype=np.uint8)
    return levels[:, None, :] & masks[:, None] > 0


def _level_outputs(planes: np.ndarray, counts: np.ndarray) -> Outputs:
    """`counts` has the number of rows at each level of each output."""
    n_rows = int(counts[0].sum())
    shares, steps = counts / n_rows, np.arange(N_LEVELS)
    mean = (shares * steps).sum(axis=1)
    deviations = steps - mean[:, None]
    variance = (shares * deviations**2).sum(axis=1)
    third = (shares * deviations**3).sum(axis=1)
    return _standardised(planes, n_rows, mean, variance, third)


def _standardised(
    planes: np.ndarray, n_rows: int, mean: np.ndarray, variance: np.ndarray, third: np.ndarray
) -> Outputs:
    """`planes` has shape (n_outputs, n_bits, n_words); the moments are per row."""
    scale = (variance > 0) / np.sqrt(np.maximum(variance, 1e-30))
    places = np.array(list(np.ndindex(planes.shape[:2])), np.int32)
    flat = np.ascontiguousarray(planes).reshape(len(places), -1)
    return Outputs(flat, places, mean, scale, n_rows * third * scale**3)
