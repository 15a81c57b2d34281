"""The target as the bitset forests see it, whatever its kind. Everything here is a host array.

A bit plane has one bit a row, packed into uint64 words and padded with zeros. A tree predicts one plane, a
*question*. The tests of single columns look at *outputs*: small whole numbers a row, each held as the planes of
its binary digits, so that its sum over any set of rows takes a few population counts.
"""

from __future__ import annotations

from collections.abc import Sequence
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
    """For the cost of a test. An exposure's planes are estimated."""
    has_score: bool
    is_censored: bool = False
    n_periods: int = 0
    """Into how many stretches of time the target can be cut."""
    has_row_kinds: bool = False
    """Whether a design has left rows of several kinds. Like censoring, they are a nuisance."""


class OutputGroup(NamedTuple):
    """Neighbouring outputs that are tested together. Their chi-squares are added, so they must not correlate.

    Groups may overlap in any way: their p-values are mixed by a weighted harmonic mean.
    """

    n_outputs: int
    share: float
    """Its weight in that mean."""
    exclusive: bool = False
    """Whether the outputs are tested as classes are: their trends count together too, with one degree of freedom
    fewer than there are outputs."""
    trend_only: bool = False
    """For outputs with long tails on both sides. A few such rows would rule a test of a small bin or a rare flag."""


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
    groups: tuple[OutputGroup, ...]
    exposure: int = 0
    """If not zero, rows are not alike: a last output, which has no moments, says how many trials each stands for.
    This is their total, and the moments are those of a trial."""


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


def side_by_side(parts: Sequence[Outputs], shares: Sequence[float]) -> Outputs:
    """All these outputs, each part with its share of the level. None may have an exposure."""
    places, groups, n_outputs = [], [], 0
    for part, share in zip(parts, shares, strict=True):
        places.append(part.places + np.array([n_outputs, 0], np.int32))
        groups += [group._replace(share=share * group.share) for group in part.groups]
        n_outputs += len(part.mean)
    mean, scale, third = np.concatenate([(part.mean, part.scale, part.third) for part in parts], axis=1)
    planes = np.concatenate([part.planes for part in parts])
    return Outputs(planes, np.concatenate(places), mean, scale, third, tuple(groups))


def indicator_outputs(planes: np.ndarray, n_rows: int) -> Outputs:
    """Each plane as an output of zeros and ones: a single one, or one for each class."""
    shares = count_ones(planes) / n_rows
    variance = shares * (1 - shares)
    outputs = _standardised(planes[:, None, :], n_rows, shares, variance, variance * (1 - 2 * shares))
    return outputs._replace(groups=(OutputGroup(len(planes), 1.0, exclusive=len(planes) > 1),))


def count_outputs(counts: np.ndarray, trials: np.ndarray, variance: float, jump: float = 1.0) -> Outputs:
    """Whole numbers, of which each row should have a share in proportion to its whole number of `trials`.

    Their total has this `variance`, and is as lopsided as a Poisson count that moves in steps of `jump`.
    """
    planes, places = [], []
    for output, numbers in enumerate((counts, trials)):
        for bit in range(int(numbers.max()).bit_length()):
            planes.append(pack_planes(numbers & (1 << bit) > 0))
            places.append((output, bit))
    exposure = int(trials.sum())
    mean = np.array([counts.sum() / exposure])
    scale = np.array([(exposure / variance) ** 0.5 if variance else 0.0])
    groups = (OutputGroup(1, 1.0),)
    return Outputs(np.stack(planes), np.array(places, np.int32), mean, scale, exposure * scale * jump, groups, exposure)


def as_outputs(values: np.ndarray, n_bits: int = LEVEL_BITS) -> Outputs:
    """Round floats of shape (n_outputs, n_rows) to equal steps: 16, or up to 256 with more bits.

    Each output is a group of its own.
    """
    levels = round_to_levels(values, n_bits)
    planes = pack_planes(_binary_digits(levels, n_bits))
    counts = np.stack([np.bincount(row, minlength=2**n_bits) for row in levels])
    return _level_outputs(planes, counts)._replace(groups=(OutputGroup(1, 1 / len(values)),) * len(values))


def binned_outputs(by_bin: np.ndarray, bin_planes: np.ndarray) -> Outputs:
    """Like `as_outputs` for floats that depend on a row's bin alone, but as one group and with no pass over the rows.

    `by_bin` has shape (n_outputs, n_bins), and `bin_planes` (n_bins, n_words).
    """
    sizes = count_ones(bin_planes)
    filled = sizes > 0
    levels = round_to_levels(by_bin[:, filled])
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


def round_to_levels(values: np.ndarray, n_bits: int = LEVEL_BITS) -> np.ndarray:
    """Each row of floats in equal steps, as uint8."""
    low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    step = np.maximum(high - low, 1e-30) / (2**n_bits - 1)
    return np.rint((values - low) / step).astype(np.uint8)


def round_in_turn(values: np.ndarray) -> np.ndarray:
    """Each row passes its rounding error on to the next, so that a set of small values keeps its sum on average."""
    return np.diff(np.rint(np.cumsum(values)).astype(np.int64), prepend=0)


def _binary_digits(levels: np.ndarray, n_bits: int = LEVEL_BITS) -> np.ndarray:
    """From shape (n_outputs, n) to booleans of shape (n_outputs, n_bits, n)."""
    masks = 1 << np.arange(n_bits, dtype=np.uint8)
    return levels[:, None, :] & masks[:, None] > 0


def _level_outputs(planes: np.ndarray, counts: np.ndarray) -> Outputs:
    """`counts` has the number of rows at each level of each output."""
    n_rows = int(counts[0].sum())
    shares, steps = counts / n_rows, np.arange(counts.shape[1])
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
    return Outputs(flat, places, mean, scale, n_rows * third * scale**3, (OutputGroup(len(mean), 1.0),))
