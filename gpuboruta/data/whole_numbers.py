"""Targets that may be labels or amounts, such as scores, counts and ordered categories. They are read both ways.

Each reading has a share of the level, so the wrong one costs the right one little. Libraries that fit a model
take only the reading that the target's `task` names.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpuboruta.data.outputs import N_QUESTIONS, EncodedTarget, OutputLayout, side_by_side
from gpuboruta.data.taming import tame
from gpuboruta.data.target import ClassTarget, Contrast, NumberTarget, Target, amount_layout, encode_amounts

LIKELY, PLAUSIBLE, UNSURE = 0.75, 0.6, 0.4
"""The share of the reading as amounts."""
_FEWEST_IN_A_HUMP = 4
_STEEP = 2.0
"""A step between the roots of two counts that chance seldom gives: nearly three standard errors."""


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderedClassTarget(ClassTarget):
    """Three or more classes whose order may mean something."""

    amount_share: float

    @property
    def is_likely_amount(self) -> bool:
        """A design then leaves the classes out, since their indicators would blur its filters."""
        return self.amount_share == LIKELY

    @property
    def leans_to_amounts(self) -> bool:
        """Where only one reading can be taken, it is then that as amounts."""
        return self.amount_share > 0.5

    @property
    def detail(self) -> str:
        return "also read as amounts"

    @property
    def layout(self) -> OutputLayout:
        return _layout_both_ways(self.n_classes)

    def encode(self, seed: int) -> EncodedTarget:
        return _encode_both_ways(self.values, super().encode(seed), self.amount_share)

    def amounts(self) -> np.ndarray:
        ranks = tame(self.values[:, None].astype(np.float64))
        return ranks if self.is_likely_amount else np.c_[ranks / (2 * ranks.std()), super().amounts()]

    def contrasts(self) -> Iterator[Contrast]:
        if self.leans_to_amounts:
            yield Contrast(self.values, float(self.values.std()) * self.n_rows**0.5)
        else:
            yield from super().contrasts()


@dataclass(frozen=True, eq=False, kw_only=True)
class CodeTarget(NumberTarget):
    """Amounts that may be codes, since they are few whole numbers and lie as no count would."""

    labels: np.ndarray
    """The distinct values, ascending."""
    sizes: np.ndarray

    @property
    def detail(self) -> str:
        return f"also read as {len(self.labels)} classes"

    @property
    def layout(self) -> OutputLayout:
        return _layout_both_ways(len(self.labels))

    def encode(self, seed: int) -> EncodedTarget:
        return _encode_both_ways(self.values, self.as_classes().encode(seed), PLAUSIBLE)

    def as_classes(self) -> ClassTarget:
        classes = np.searchsorted(self.labels, self.values).astype(np.int32)
        return ClassTarget(classes, self.design, self.weights, labels=self.labels, sizes=self.sizes)


def is_score(target: Target) -> bool:
    """Whether these are classes that are taken as amounts where only one reading can be."""
    return isinstance(target, OrderedClassTarget) and target.leans_to_amounts


def is_labels(target: Target) -> bool:
    """Whether these are classes that stay classes where only one reading can be taken."""
    return isinstance(target, ClassTarget) and not is_score(target)


def share_as_amounts(values: np.ndarray, counts: np.ndarray) -> float:
    """For classes that are whole numbers. If the first is the commonest, they may be labels numbered by size."""
    if not lie_like_amounts(values, counts):
        return UNSURE
    return PLAUSIBLE if counts.argmax() == 0 else LIKELY


def lie_like_amounts(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the rows of these ascending whole numbers form one hump that thins out, as counts and scores do.

    The ends are left out of the hump, since zeros and capped values pile up there. No column is looked at, so
    the answer cannot harm an error rate.
    """
    if len(values) < _FEWEST_IN_A_HUMP:
        return False
    steps = np.diff(values[1:-1])
    with_gaps = np.insert(counts[1:-1], np.flatnonzero(steps > steps.min()) + 1, 0)
    rises = np.diff(np.sqrt(with_gaps))
    has_valley = (np.diff(np.sign(rises[np.abs(rises) > _STEEP])) > 0).any()
    return bool(not has_valley and 4 * counts.min() < counts.max())


def _layout_both_ways(n_classes: int) -> OutputLayout:
    amounts = amount_layout(with_spread=False)
    return OutputLayout(amounts.n_outputs + n_classes, amounts.n_planes + n_classes, has_score=True)


def _encode_both_ways(values: np.ndarray, as_classes: EncodedTarget, amount_share: float) -> EncodedTarget:
    """The classes show any difference in spread, so the amounts need only their level."""
    as_amounts = encode_amounts(values.astype(np.float64, copy=False), with_spread=False)
    about_amounts = np.diff(np.floor(np.arange(N_QUESTIONS + 1) * amount_share)) > 0
    questions = np.where(about_amounts[:, None], as_amounts.questions, as_classes.questions)
    outputs = side_by_side([as_amounts.outputs, as_classes.outputs], [amount_share, 1 - amount_share])
    return EncodedTarget(questions, outputs, as_amounts.score, _layout_both_ways(as_classes.layout.n_outputs))
