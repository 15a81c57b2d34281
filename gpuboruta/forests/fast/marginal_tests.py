"""Runs the tests of single columns, against the target and against what strong columns leave of it.

Strong columns are noise to weak ones. Taking their trends out of the target, as a round of boosting would, lets
the weak ones show. But a *bystander*, which correlates with the strong columns and not with the target,
correlates with that residual too. For an error rate, the residual therefore speaks only for columns that are
unrelated to what was taken out, and for none if the table as a whole is full of bystanders.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuboruta.data.outputs import LEVEL_BITS, OutputLayout
from gpuboruta.forests.base import ShadowBatch
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.evidence import marginal_evidence, pooled_evidence, tally_shard
from gpuboruta.forests.fast.job_sizes import job_size
from gpuboruta.forests.fast.layout import COMBINED, N_CUTS, SLOPE, TREND
from gpuboruta.forests.fast.packed import TargetView
from gpuboruta.runtime.device import Array, device_of, to_host
from gpuboruta.runtime.memo import Memo
from gpuboruta.runtime.pool import Pool, spans
from gpuboruta.stats.shadows import Columns

_MAX_ADJUSTED = 64
_STRONG = 4
"""Evidence, beyond what the luckiest column would have, that a trend needs for the target to be adjusted for it."""
_RELATED = 3.0
"""Evidence from which a column counts as related to what was taken out. One unrelated column in 30 reaches it."""
_MARKERS_SHARE = 0.1
_MARKERS = 0.6
"""The odds of the share that markers explain together are the sum of their own odds. This allows for chance."""
_SURVEYED = 4096
_MANY_BYSTANDERS = 3.0
"""Standard errors by which columns must, overall, lean one way with the fit and the other way with the residual."""


class RealEvidence(NamedTuple):
    """The real columns' evidence on their own, as host arrays."""

    view: TargetView
    """It names the columns adjusted for, if the residual had a say."""
    evidence: np.ndarray
    for_ranking: np.ndarray
    """Strong columns cannot gain from a residual that they were taken out of. Here they gain as much as any other."""
    residual_share: float = 0.0
    """Of the level."""


class MarginalTests:
    """The tests of single columns on a packed table that a pool holds. The pool's device must be current."""

    def __init__(self, pool: Pool, n_columns: int, layout: OutputLayout, n_rows: int, for_error_rate: bool) -> None:
        self._pool = pool
        self._n_columns = n_columns
        self._layout = layout
        self._n_rows = n_rows
        self._for_error_rate = for_error_rate
        self._memo = Memo()
        n_planes = layout.n_planes + LEVEL_BITS * layout.has_score
        self.column_words = N_CUTS * n_planes * (bits.count_words(n_rows) // 2 + 12)
        """What testing one column costs."""

    def real(self, target_seed: int | None) -> RealEvidence:
        return self._memo.get("real", target_seed, lambda: self._test_real_columns(TargetView(target_seed)))

    def unadjusted(self, view: TargetView) -> np.ndarray:
        """The rows of `marginal_evidence` for the real columns under just this view, on the host."""
        return to_host(self._test(Columns.real(np.arange(self._n_columns)), view))

    def muted(self) -> np.ndarray | None:
        """A mask of the columns whose interactions mean nothing, if the target can have any."""
        return None

    def shadows(self, shadows: Columns, view: TargetView) -> Array:
        """Their evidence under the view that `real` chose."""
        own = self._test(shadows, TargetView(view.target_seed))[COMBINED]
        if not view.adjusted_for:
            return own
        return _mix(own, self._test(shadows, view)[COMBINED], self.real(view.target_seed).residual_share)

    def null(self, batches: Sequence[ShadowBatch]) -> np.ndarray:
        """Like `shadows` for the real target. Shuffling it too adds variety, unless a residual must stay in step."""
        view = self.real(None).view
        if view.adjusted_for:
            return to_host(self.shadows(functools.reduce(Columns.join, (shadows for shadows, _ in batches)), view))
        return np.concatenate([to_host(self.shadows(shadows, TargetView(seed))) for shadows, seed in batches])

    def _test_real_columns(self, plain: TargetView) -> RealEvidence:
        everything = Columns.real(np.arange(self._n_columns))
        own = to_host(self._test(everything, plain))
        strong = self._strong_columns(own[TREND])
        unadjusted = RealEvidence(plain, own[COMBINED], own[COMBINED])
        if len(strong) == 0:
            return unadjusted
        view = plain._replace(adjusted_for=tuple(strong.tolist()))
        residual = to_host(self._test(everything, view))
        if self._for_error_rate:
            surveyed = np.zeros(self._n_columns, bool)
            surveyed[:: -(-self._n_columns // _SURVEYED)] = True
            gains = np.round(residual[COMBINED] - np.maximum(own[COMBINED], 2), 3) > 0
            surveyed[strong] = False
            asked = np.flatnonzero(surveyed | gains)
            if len(asked):
                fitted = np.round(to_host(self._test(Columns.real(asked), view._replace(fitted=True))), 3)
                if has_many_bystanders(fitted[SLOPE, surveyed[asked]], np.round(residual[SLOPE, surveyed], 3)):
                    return unadjusted
                related = asked[gains[asked] & (fitted[COMBINED] > _RELATED)]
                residual[COMBINED, related] = own[COMBINED, related]
        share = _MARKERS_SHARE if self._for_error_rate and self._are_markers(own[SLOPE, strong], view) else 0.5
        evidence = _mix(own[COMBINED], residual[COMBINED], share)
        for_ranking = evidence.copy()
        for_ranking[strong] += max(np.max(evidence - own[COMBINED]), 0) + math.log(2)
        return RealEvidence(view, evidence, for_ranking, share)

    def _are_markers(self, z_scores: np.ndarray, view: TargetView) -> bool:
        """Whether the strong columns resemble each other just as much as their link to the target explains.

        They then follow the target, as genes follow a disease. Weaker ones of their kind gain nothing from a residual,
        so it gets little of the level. Causes resemble each other less, and near copies more.
        """
        alone = np.minimum(np.round(z_scores, 3) ** 2 / (self._n_rows * self._pool.n_shards), 0.99)
        if alone.sum() < 1:
            return False
        with_fit = to_host(self._test(Columns.real(np.array(view.adjusted_for)), view._replace(fitted=True)))[SLOPE]
        together = min(np.square(np.round(z_scores, 3)).sum() / np.square(np.round(with_fit, 3)).sum(), 0.99)
        return bool(together / (1 - together) > _MARKERS * (alone / (1 - alone)).sum())

    def _strong_columns(self, trend: np.ndarray) -> np.ndarray:
        """The columns to adjust the target for, strongest first."""
        trend = np.round(trend, 3)
        strong = np.flatnonzero(trend > np.log(self._n_columns) + _STRONG)
        most = min(_MAX_ADJUSTED, self._n_rows // 8) if self._layout.has_score else 0
        return strong[np.argsort(-trend[strong], kind="stable")][:most]

    def _test(self, columns: Columns, view: TargetView) -> Array:
        """Share out `marginal_evidence`."""
        pool, count, exact_trend = self._pool, len(columns.sources), self._for_error_rate
        in_cache = pool.device.tile // (N_CUTS * max(self._layout.n_outputs - 1, 1))
        pieces = [columns.take(span) for span in spans(count, job_size(pool, count, self.column_words, in_cache))]
        if pool.n_shards == 1:
            parts = pool.map(marginal_evidence, [(piece, view, exact_trend) for piece in pieces])
        else:
            shards = range(pool.n_shards)
            tallies = pool.map(
                tally_shard, [(piece, view) for piece in pieces for _ in shards], [*shards] * len(pieces)
            )
            by_piece = (tallies[span] for span in spans(len(tallies), pool.n_shards))
            parts = [pooled_evidence(of_piece, exact_trend) for of_piece in by_piece]
        return parts[0] if len(parts) == 1 else pool.device.xp.concatenate(parts, axis=1)


def _mix(own: Array, residual: Array, residual_share: float) -> Array:
    return device_of(own).xp.logaddexp(own + math.log(1 - residual_share), residual + math.log(residual_share))


def has_many_bystanders(with_fit: np.ndarray, with_residual: np.ndarray) -> bool:
    """A bystander's trends in the fit and in the residual cancel. Any other column's are independent."""
    products = np.clip(with_fit, -3, 3) * np.clip(with_residual, -3, 3)
    return bool(products.sum() < -_MANY_BYSTANDERS * math.sqrt(np.square(products).sum()))
