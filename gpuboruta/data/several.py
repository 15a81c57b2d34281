"""Several targets at once, such as the labels of a multi-label problem. A column counts if it relates to any.

Each part is tested as it would be alone, with a share of the level. A faint effect that many parts have in common
would pass none of those tests, so the parts' sum and their principal components are tested too.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpuboruta.data import outputs
from gpuboruta.data.outputs import LEVEL_BITS, N_QUESTIONS, EncodedTarget, OutputGroup, OutputLayout
from gpuboruta.data.rows import RowDesign
from gpuboruta.data.target import Contrast, Target, encode_amounts
from gpuboruta.runtime.pool import spans

MOST_PARTS = 2000
PARTS_SHARE, SUM_SHARE, COMPONENTS_SHARE = 0.6, 0.2, 0.2
_MOST_COMPONENTS = 16
_MOST_SORT_KEYS = 16
_MOST_MIXED = 256
"""Contrasts that the components are made from."""
_LEAST_VARIANCE = 0.01
"""Of a component, where a part has one. Less is mostly rounding, or what classes that exclude each other lack."""
_REACH = 3.0
"""Components are drawn in to this many standard deviations."""
_SURVEYED_ROWS = 1 << 14


@dataclass(frozen=True, eq=False, kw_only=True)
class SeveralTarget(Target):
    """`values` are a key that is the same for rows that agree in every part."""

    task = "multi-output"

    parts: tuple[Target, ...]
    """They have the weights too, but not the design."""
    names: tuple[str, ...]
    mixtures: np.ndarray
    """uint8 (n_mixtures, n_rows), in 16 steps: the sum of the parts, then their principal components."""

    @property
    def detail(self) -> str:
        n_of_classes = sum(part.n_classes > 0 for part in self.parts)
        counts = {"classification": n_of_classes, "regression": len(self.parts) - n_of_classes}
        return f"{len(self.parts):,} targets: " + ", ".join(f"{n:,} for {task}" for task, n in counts.items() if n)

    @property
    def layout(self) -> OutputLayout:
        layouts, n_mixtures = [part.layout for part in self.parts], len(self.mixtures)
        n_outputs = n_mixtures + sum(layout.n_outputs for layout in layouts)
        n_planes = n_mixtures * LEVEL_BITS + sum(layout.n_planes for layout in layouts)
        return OutputLayout(n_outputs, n_planes, has_score=False)

    def encode(self, seed: int) -> EncodedTarget:
        """Each question is about one part, or about the sum."""
        parts = [part.encode(seed) for part in self.parts]
        total, components = self.mixtures[0].astype(np.float64), outputs.as_outputs(self.mixtures[1:])
        n_components = len(components.mean)
        together = OutputGroup(n_components, 1.0, exclusive=n_components > 2, trend_only=True)
        joint = [outputs.as_outputs(total[None]), components._replace(groups=(together,))]
        shares = [SUM_SHARE, COMPONENTS_SHARE, *[PARTS_SHARE / len(parts)] * len(parts)]
        tested = outputs.side_by_side([*joint, *(part.outputs for part in parts)], shares)

        per_part = -(-N_QUESTIONS // len(parts))
        of_total = _spread(encode_amounts(total, with_spread=False).questions, round(per_part * len(parts) * SUM_SHARE))
        questions = np.concatenate([of_total, *(_spread(part.questions, per_part) for part in parts)])
        return EncodedTarget(questions, tested, None, self.layout)

    @property
    def ordinal(self) -> np.ndarray:
        return self.mixtures[0].astype(np.int32)

    def sort_keys(self) -> list[np.ndarray]:
        return [part.values for part in self.parts[:_MOST_SORT_KEYS]]

    def amounts(self) -> np.ndarray:
        """What the parts have in common, then each part's own, all on one scale."""
        amounts = np.concatenate([super().amounts(), *(part.amounts() for part in self.parts)], axis=1)
        return amounts / np.maximum(amounts.std(axis=0), 1e-300)

    def contrasts(self) -> Iterator[Contrast]:
        yield from super().contrasts()
        for part in self.parts:
            yield from part.contrasts()

    def take(self, rows: np.ndarray) -> Self:
        parts = tuple(part.take(rows) for part in self.parts)
        return replace(super().take(rows), parts=parts, mixtures=self.mixtures.take(rows, axis=1))


def combine_targets(parts: Sequence[Target], names: Sequence[str]) -> SeveralTarget:
    """The mixtures are fixed here, so that shards and shuffles all see the same ones."""
    n_rows = parts[0].n_rows
    key, total = np.zeros(n_rows, np.uint64), np.zeros(n_rows)
    for part in parts:
        key = key * np.uint64(0x9E3779B97F4A7C15) + part.ordinal.astype(np.uint64)
        first = next(part.contrasts())
        total += first.values / first.spread
    contrasts = list(itertools.islice(itertools.chain.from_iterable(part.contrasts() for part in parts), _MOST_MIXED))
    mixtures = outputs.round_to_levels(np.vstack([total, _principal_components(contrasts)]))
    design, weights = RowDesign(n_rows), parts[0].weights
    return SeveralTarget(key.view(np.int64), design, weights, parts=tuple(parts), names=tuple(names), mixtures=mixtures)


def _principal_components(contrasts: Sequence[Contrast]) -> np.ndarray:
    """Shape (n_components, n_rows), the largest first."""
    n_rows = len(contrasts[0].values)

    def scaled(rows: slice) -> np.ndarray:
        return np.stack([contrast.values[rows] * (n_rows**0.5 / contrast.spread) for contrast in contrasts])

    surveyed = scaled(slice(None, None, -(-n_rows // _SURVEYED_ROWS)))
    variances, directions = np.linalg.eigh(np.cov(surveyed))
    n_components = np.clip(np.count_nonzero(variances > _LEAST_VARIANCE), 1, _MOST_COMPONENTS)
    largest = directions[:, ::-1][:, :n_components].T
    components = np.hstack([np.einsum("ck,kr->cr", largest, scaled(rows)) for rows in spans(n_rows, _SURVEYED_ROWS)])
    components -= components.mean(axis=1, keepdims=True)
    reach = _REACH * components.std(axis=1, keepdims=True)
    return components.clip(-reach, reach)


def _spread(questions: np.ndarray, count: int) -> np.ndarray:
    """This many of the questions, evenly spaced. They repeat if there are too few."""
    return questions[((np.arange(count) + 0.5) * len(questions) / count).astype(int)]
