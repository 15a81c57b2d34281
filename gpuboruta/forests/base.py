"""The interface between methods and forests."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from gpuboruta.runtime import sorting
from gpuboruta.runtime.device import Array, device_of
from gpuboruta.stats.shadows import Columns

EVIDENCE, GINI, Z_SCORE, RAW_PERMUTATION = "evidence", "gini", "permutation", "raw_permutation"
SHAP = "shap"
BOOSTER_GAIN = "booster_gain"
TREES_SHARE = 0.2
"""The trees' share of the evidence. The tests of single columns have the rest."""
PERMUTATIONS = (Z_SCORE, RAW_PERMUTATION)
IMPORTANCE_NAMES = {
    EVIDENCE: "evidence",
    GINI: "impurity gain",
    Z_SCORE: "permutation Z-score",
    RAW_PERMUTATION: "permutation loss",
    SHAP: "mean absolute SHAP value",
    BOOSTER_GAIN: "added gain",
}
FEW_CANDIDATES = ("sqrt", "log2")
"""The values of `max_features` with which a node tries a small share of a wide table's columns."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to grow a forest. None leaves the choice to the forest."""

    importance: str
    n_estimators: int | Callable[[int], int] | None = None
    """A number, or a function of the number of real columns in a round."""
    max_depth: int | None = None
    max_features: int | float | str | None = None
    for_error_rate: bool = False
    """The evidence is to carry a stated error rate, and not only to count hits as the published rules do."""

    def trees(self, columns: Columns) -> int | None:
        rule = self.n_estimators
        return rule(int(np.count_nonzero(columns.shifts == 0))) if callable(rule) else rule

    def candidates(self, width: int, default: float) -> int:
        """How many of `width` columns a node tries."""
        rule = self.max_features
        if rule is None or isinstance(rule, str):
            count = {None: default, "sqrt": width**0.5, "log2": np.log2(width)}[rule]
        else:
            count = rule if isinstance(rule, int | np.integer) else rule * width
        return max(1, min(int(count), width))


class Round(NamedTuple):
    """One forest to grow."""

    columns: Columns
    seed: int
    """From 0 to 2**31 - 1."""
    held_half: int | None = None
    """Grow on one half of the rows and measure permutation loss on the other, 0 or 1."""
    target_seed: int | None = None
    """Shuffle the target with this seed first."""


ShadowBatch = tuple[Columns, int | None]
"""Shadows, and perhaps the seed of a shuffle of the target that the forest may test them against."""


class Forest(Protocol):
    """A source of importances for one table."""

    settings: Settings
    n_columns: int
    max_shift: int
    """The largest shift a shadow may have."""

    def importances(self, rounds: Iterable[Round]) -> Iterator[np.ndarray]:
        """A finite host vector per round, in order. The rounds are of one width and may be run ahead."""


class PairEvidence(NamedTuple):
    """For each column, the best pair that it is in."""

    evidence: np.ndarray
    """Minus the log of that pair's p-value, less the log of the number of pairs that it was the best of."""
    partners: np.ndarray
    """The other column, or -1 if no pair stood out."""


@runtime_checkable
class EvidenceForest(Forest, Protocol):
    """A forest whose evidence can be had in its two parts, each about minus the log of a p-value."""

    def marginal_evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """Each real column's evidence on its own, and the same made fair for ranking the columns."""

    def marginal_null(self, batches: Sequence[ShadowBatch]) -> np.ndarray:
        """The same evidence for shadows, batch after batch."""

    def joint_evidence(self, rounds: Iterable[Round]) -> Iterator[np.ndarray]:
        """Like `importances`, for what each column tells together with others."""

    def pair_evidence(self, at_any_cost: bool) -> PairEvidence | None:
        """Test all pairs of columns on all rows, or give None for a table that is too large for that."""


def default_trees(importance: str, width: int) -> int:
    """Enough that each column is a candidate for the root many times, however wide the table."""
    if importance == GINI:
        return max(100, int(14 * width**0.5))
    return max(500, int((32 if importance == RAW_PERMUTATION else 8) * width**0.5))


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31 - 1))


def sum_by(keys: Array, *values: Array) -> tuple[Array, ...]:
    """The distinct keys, which must come sorted, and each integer array's sum for each.

    Integers make the sums the same in any order, hence on any device.
    """
    xp = device_of(keys).xp
    ends = xp.flatnonzero(xp.concatenate([keys[1:] != keys[:-1], xp.ones(min(1, len(keys)), bool)]))
    totals = (xp.cumsum(part)[ends] for part in values)
    return keys[ends], *(xp.concatenate([total[:1], total[1:] - total[:-1]]) for total in totals)


LOSS_UNIT = 2**24
"""Losses per row are at most about 1, and are summed as integers in this unit."""


def loss_moments(columns: Array, trees: Array, losses: Array, n_columns: int) -> Array:
    """Shape (2, n_columns): the sum over trees of each column's loss in that tree, and of its square."""
    xp = device_of(columns).xp
    keys = (columns.astype(np.int64) << 32) | trees
    order = sorting.argsort(keys)
    keys, per_tree = sum_by(keys[order], losses[order])
    wide = per_tree.astype(np.float64)  # Squared by a product, since a card's pow is not exact.
    columns, total, squares = sum_by(keys >> 32, per_tree, (wide * wide / 256).astype(np.int64))
    moments = xp.zeros((2, n_columns), np.int64)
    moments[0, columns], moments[1, columns] = total, squares
    return moments


def permutation_score(moments: Array, n_trees: int, importance: str) -> Array:
    """The mean loss over all trees, or that mean over its standard error (0 where there is no spread)."""
    mean = moments[0] / n_trees
    if importance == RAW_PERMUTATION:
        return mean / LOSS_UNIT
    xp = device_of(moments).xp
    variance = moments[1] * 256.0 / n_trees - mean * mean
    return xp.where(variance > 0, mean / xp.sqrt(xp.maximum(variance, 1.0) / n_trees), 0.0)
