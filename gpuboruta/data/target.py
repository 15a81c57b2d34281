"""The kinds of target. Each says for itself what forests need to know of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from gpuboruta.data import outputs
from gpuboruta.data.edges import NORMAL, ROWS_NEAR_EDGES, normal_score_edges
from gpuboruta.data.outputs import LEVEL_BITS, N_LEVELS, N_QUESTIONS, EncodedTarget, OutputLayout, Outputs, Score
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.taming import tame
from gpuboruta.data.weights import sampling_chances

_CUTS_BY_RANK = np.repeat(np.arange(N_LEVELS - 1), ROWS_NEAR_EDGES)
"""The cut of each question about a number. A cut is asked about in proportion to the rows near it."""
_COMMONEST_CLASSES = 15


class Contrast(NamedTuple):
    """One way in which a set of rows can stand out: by a high mean of these numbers."""

    values: np.ndarray
    """A whole number a row."""
    spread: float
    """About the root of their sum of squares, which puts the contrasts of a target on one scale."""


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """What is known of each row besides its columns, as host arrays."""

    task: ClassVar[str]

    values: np.ndarray
    design: RowDesign
    weights: np.ndarray | None = None

    @property
    def n_rows(self) -> int:
        return len(self.values)

    @property
    def n_classes(self) -> int:
        """For reports: zero if the target is not made of classes."""
        return 0

    @property
    def detail(self) -> str:
        """For reports: what the task and the number of classes leave unsaid, in a few words."""
        return ""

    @property
    @abstractmethod
    def layout(self) -> OutputLayout:
        """The sizes of what `encode` gives."""

    @abstractmethod
    def encode(self, seed: int) -> EncodedTarget:
        """The target as bit planes. The rows must stand in random order."""

    @property
    @abstractmethod
    def ordinal(self) -> np.ndarray:
        """A whole number a row, by whose mean the levels of a category can be put in order."""

    def contrasts(self) -> Iterator[Contrast]:
        """The main ways in which rows differ. A target that has an order needs only `ordinal`."""
        yield Contrast(self.ordinal, float(self.ordinal.std()) * self.n_rows**0.5)

    def residual(self, fitted: np.ndarray, residual: np.ndarray) -> Outputs:
        """The outputs of what a fit leaves. Both have shape (k, n_rows), and add up to the scores that were fitted."""
        return outputs.as_outputs(residual)

    def period(self, number: int) -> Outputs:
        """The outputs for one of the layout's stretches of time."""
        raise NotImplementedError

    def nuisance(self) -> Outputs:
        """The outputs of whatever sets how much of an effect a row can show, if the layout has such a thing."""
        raise NotImplementedError

    @property
    def strata(self) -> np.ndarray:
        """A number a row, from 0, for the sets of rows that sampling must not lose."""
        return np.zeros(self.n_rows, int)

    def sort_keys(self) -> list[np.ndarray]:
        """What a table may be sorted by, if the target is made of several things."""
        return []

    def amounts(self) -> np.ndarray:
        """Shape (n_rows, k): numbers whose means say how a set of rows differs in its targets."""
        return tame(self.ordinal[:, None].astype(np.float64))

    def for_model(self, seed: int, as_classes: bool) -> Target:
        """The target that another library's model is fitted to in one round."""
        return self

    def take(self, rows: np.ndarray) -> Self:
        """These rows, in this order."""
        weights = None if self.weights is None else self.weights.take(rows)
        return replace(self, values=self.values.take(rows, axis=0), design=self.design.take(rows), weights=weights)

    def shuffled(self, seed: int | None) -> Self:
        """The target under a fair shuffle, or itself for None. Weights travel with their values."""
        if seed is None:
            return self
        return replace(self.take(self.design.shuffle(seed)), design=self.design)

    def sample_rows(self, rng: np.random.Generator) -> np.ndarray:
        """Rows in random order that stand for the weighted rows, for forests that can only count."""
        return self.design.sample(rng, self._chances)

    @property
    def n_effective_rows(self) -> int:
        """About how many rows of equal weight would tell as much."""
        return self.n_rows if self._chances is None else round(self._chances.sum())

    @cached_property
    def _chances(self) -> np.ndarray | None:
        return None if self.weights is None else sampling_chances(self.weights, self.strata)


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassTarget(Target):
    """Classes without an order. `values` are their numbers from 0, as int32."""

    task = "classification"

    labels: np.ndarray
    """The user's label for each class."""
    sizes: np.ndarray
    """The rows of each class in the whole table. `take` keeps them, so that shards rank the classes alike."""

    @property
    def n_classes(self) -> int:
        return len(self.labels)

    @property
    def layout(self) -> OutputLayout:
        if self.n_classes == 2:
            return OutputLayout(n_outputs=1, n_planes=1, has_score=True)
        return OutputLayout(n_outputs=self.n_classes, n_planes=self.n_classes, has_score=False)

    def encode(self, seed: int) -> EncodedTarget:
        """With many classes, each question is "in this random half of the classes?".

        Averaged over such halves, Gini impurity is the usual one for many classes.
        """
        if self.n_classes == 2:
            bins = self.values.astype(np.uint8)
            planes = outputs.pack_planes(bins[None, :])
            questions, score = planes, Score(bins, np.array([0.0, 1.0]))
        else:
            planes = outputs.planes_by_class(self.values, self.n_classes)
            orders = np.random.default_rng(seed).random((N_QUESTIONS, self.n_classes)).argsort(axis=1)
            halves = orders[:, : self.n_classes // 2]
            questions, score = np.stack([np.bitwise_or.reduce(planes[half], axis=0) for half in halves]), None
        return EncodedTarget(questions, outputs.indicator_outputs(planes, self.n_rows), score, self.layout)

    def amounts(self) -> np.ndarray:
        classes = np.arange(self.n_classes) if self.n_classes > 2 else 1
        return (self.values[:, None] == classes).astype(np.float64)

    @property
    def ordinal(self) -> np.ndarray:
        return self.values

    def contrasts(self) -> Iterator[Contrast]:
        if self.n_classes == 2:
            yield Contrast(self.values, float(np.sqrt(self.sizes.prod(dtype=float) / self.sizes.sum())))
            return
        for label in np.argsort(-self.sizes, kind="stable")[:_COMMONEST_CLASSES]:
            yield Contrast(self.values == label, float(np.sqrt(max(self.sizes[label], 1))))

    @property
    def strata(self) -> np.ndarray:
        return self.values


@dataclass(frozen=True, eq=False)
class NumberTarget(Target):
    """An amount. `values` are finite float64."""

    task = "regression"

    @property
    def layout(self) -> OutputLayout:
        return amount_layout(with_spread=True)

    def encode(self, seed: int) -> EncodedTarget:
        return encode_amounts(self.values, with_spread=True)

    def amounts(self) -> np.ndarray:
        return tame(self.values[:, None])

    @cached_property
    def ordinal(self) -> np.ndarray:
        """Twice each value's mid-rank."""
        _, inverse, counts = np.unique(self.values, return_inverse=True, return_counts=True)
        return (2 * np.cumsum(counts) - counts)[inverse]


def amount_layout(with_spread: bool) -> OutputLayout:
    return OutputLayout(n_outputs=1 + with_spread, n_planes=(1 + with_spread) * LEVEL_BITS, has_score=True)


def encode_amounts(values: np.ndarray, with_spread: bool) -> EncodedTarget:
    """Each question is "above this cut?". The outputs are the level of the row's bin and, if asked, its spread."""
    layout = amount_layout(with_spread)
    above, bins = outputs.cut_at(values, normal_score_edges(values))
    every_row = outputs.pack_planes(np.ones((1, len(values)), bool))
    bin_planes = np.concatenate([every_row, above])
    bin_planes[:-1] &= ~above
    level, spread = _level_and_spread(outputs.count_ones(bin_planes) / len(values))
    own = outputs.binned_outputs(np.stack([level, spread][: layout.n_outputs]), bin_planes)
    return EncodedTarget(above[_CUTS_BY_RANK], own, Score(bins, level), layout)


def _level_and_spread(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per bin, the normal score of its middle rank, and the part of its square that the score does not explain.

    The second is the distance from the middle for a smooth target, and the amount for one that is mostly zero.
    """
    middles = np.clip(np.cumsum(shares) - shares / 2, 1e-3, 1 - 1e-3)
    level = np.array([NORMAL.inv_cdf(share) for share in middles])
    level -= shares @ level
    spread = level**2 - level * (shares @ level**3) / max(shares @ level**2, 1e-30)
    return level, np.round(spread, 9)
