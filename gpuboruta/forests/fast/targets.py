"""The target as bit planes: yes/no questions for the trees, and small integers for the tests of single columns."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.data.target import Target
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.layout import N_CUTS
from gpuboruta.runtime.device import Array, Device, device_of

_LEVEL_BITS = 4
_N_GROUPINGS = 64


class Outputs(NamedTuple):
    """Numbers derived from the target, each a small integer per row."""

    planes: Array
    """uint64 (n_planes, n_words): the bits of every output."""
    places: Array
    """int32 (n_planes, 2): the output that a plane belongs to, and which bit of it it is."""
    mean: Array
    scale: Array
    """One over the standard deviation, or zero for a constant."""
    third: Array
    """The sum of cubes once standardised."""

    def join(self, other: Outputs) -> Outputs:
        xp = device_of(self.planes).xp
        other = other._replace(places=other.places + xp.asarray([len(self.mean), 0], dtype=np.int32))
        return Outputs(*(xp.concatenate(pair) for pair in zip(self, other, strict=True)))


class Aim(NamedTuple):
    """One ordering of the target, ready for the kernels."""

    questions: Array
    """uint64 (n_questions, n_words). A tree predicts one of them."""
    outputs: Outputs
    score: Array | None
    """The target as one number per row, where it has an order or two classes."""


def take_aim(target: Target, device: Device, seed: int) -> Aim:
    """Every tree answers a yes/no question, so its cost is the same for any task.

    For regression it is "above this cut?"; for many classes, "in this random half of the classes?". Averaged
    over such halves, Gini impurity is the usual one for many classes.
    """
    xp = device.xp
    if target.n_classes:
        labels = device.put(target.values)
        classes = [1] if target.n_classes == 2 else range(target.n_classes)
        planes = xp.stack([bits.pack(labels == label) for label in classes])
        shares = np.bincount(target.values, minlength=target.n_classes)[classes] / len(labels)
        variance = shares * (1 - shares)
        moments = shares, variance, variance * (1 - 2 * shares)
        outputs = _standardised(planes[:, None, :], len(labels), *map(device.put, moments))
        if target.n_classes == 2:
            return Aim(planes, outputs, labels)
        groups = np.random.default_rng(seed).random((_N_GROUPINGS, target.n_classes)).argsort(axis=1)
        questions = xp.zeros((_N_GROUPINGS, planes.shape[1]), np.uint64)
        for members in groups.T[: target.n_classes // 2]:
            questions |= planes[xp.asarray(members)]
        return Aim(questions, outputs, None)

    values = target.values[None, :]
    edges = bits.find_edges(values, np.zeros(1, bool))[0]
    codes = np.searchsorted(edges, target.values)
    level, spread = (device.put(table)[device.put(codes)] for table in _level_and_spread(codes))
    questions = bits.pack(device.put(codes.astype(np.uint8)) > xp.arange(N_CUTS, dtype=np.uint8)[:, None])
    return Aim(questions[xp.asarray(bits.BY_RANK[0])], as_outputs(xp.stack([level, spread])), level)


def _level_and_spread(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per bin, the normal score of its middle rank, and the part of its square that the score does not explain.

    The second is the distance from the middle for a smooth target, and the amount for one that is mostly zero.
    """
    shares = np.bincount(codes, minlength=N_CUTS + 1) / len(codes)
    middles = np.clip(np.cumsum(shares) - shares / 2, 1e-3, 1 - 1e-3)
    level = np.array([bits.NORMAL.inv_cdf(share) for share in middles])
    level -= shares @ level
    spread = level**2 - level * (shares @ level**3) / max(shares @ level**2, 1e-30)
    return level, np.round(spread, 9)


def as_outputs(values: Array) -> Outputs:
    """Round each row of floats to 16 equal steps."""
    xp = device_of(values).xp
    low = values.min(axis=1, keepdims=True)
    step = xp.maximum(values.max(axis=1, keepdims=True) - low, 1e-30) / (2**_LEVEL_BITS - 1)
    levels = xp.rint((values - low) / step).astype(np.uint8)
    planes = bits.pack((levels[:, None, :] >> xp.arange(_LEVEL_BITS, dtype=np.uint8)[:, None]) & 1 > 0)
    shares = xp.stack([xp.bincount(row, minlength=2**_LEVEL_BITS) for row in levels]) / values.shape[1]
    steps = xp.arange(2**_LEVEL_BITS)
    mean = (shares * steps).sum(axis=1)
    variance, third = ((shares * (steps - mean[:, None]) ** power).sum(axis=1) for power in (2, 3))
    return _standardised(planes, values.shape[1], mean, variance, third)


def _standardised(planes: Array, n_rows: int, mean: Array, variance: Array, third: Array) -> Outputs:
    xp = device_of(planes).xp
    scale = (variance > 0) / xp.sqrt(xp.maximum(variance, 1e-30))
    places = xp.asarray(list(np.ndindex(planes.shape[:2])), dtype=np.int32)
    return Outputs(
        xp.ascontiguousarray(planes).reshape(len(places), -1), places, mean, scale, n_rows * third * scale**3
    )
