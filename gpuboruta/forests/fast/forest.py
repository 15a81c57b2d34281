"""The fast forest: plans each round's work, shares it out and combines the results."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from gpuboruta.data.outputs import LEVEL_BITS, OutputLayout
from gpuboruta.forests.base import (
    EVIDENCE,
    GINI,
    PERMUTATIONS,
    Round,
    Settings,
    default_trees,
    permutation_score,
)
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.evidence import marginal_evidence, pooled_evidence, tally_shard, with_trees
from gpuboruta.forests.fast.growing import TreeParams, measure_trees
from gpuboruta.forests.fast.layout import COMBINED, GAIN_UNIT, MAX_DEPTH, N_CUTS, TREND
from gpuboruta.forests.fast.packed import TargetView
from gpuboruta.runtime.device import Array, to_host
from gpuboruta.runtime.memo import Memo
from gpuboruta.runtime.pool import Pool, spans
from gpuboruta.stats.shadows import Columns

_JOB_WORDS = 1 << 27
"""Words that a job reads at most: about a tenth of a second on one core, so Ctrl-C is felt at once."""
_SMALL_JOB_WORDS = 1 << 20
"""Less than this is not worth handing to another thread."""
_GROUP_COLUMNS = 1 << 20
_MAX_ADJUSTED = 64
_STRONG = 4
"""Evidence, beyond what the luckiest column would have, that a trend needs for the target to be adjusted for it."""


class FastForest:
    """Importances from a packed table that a pool holds, whole or in shards of rows."""

    def __init__(self, pool: Pool, settings: Settings, n_columns: int, layout: OutputLayout, n_rows: int) -> None:
        """`n_rows` is that of the smallest shard."""
        self.settings = settings
        self.n_columns = n_columns
        self.max_shift = bits.max_shift(n_rows)
        self._pool = pool
        self._layout = layout
        self._n_rows = n_rows
        self._memo = Memo()
        # A card is a few hundred cores' worth, and wants its work in as few launches as possible.
        self._job_words = _JOB_WORDS << (8 if pool.device.is_gpu else 0)

    def tree_params(self, columns: Columns) -> TreeParams:
        """The trees of a round with these columns."""
        settings, width, n_words = self.settings, len(columns.sources), bits.count_words(self._n_rows)
        # Past 4,096 rows a tree takes a block that grows as the root of the rows: its work stays in cache.
        block = spans(n_words, max(64, int((64 * n_words * self._pool.n_shards) ** 0.5)))[-1]
        levels: tuple[float, ...]
        if settings.importance == EVIDENCE:
            # The root only repeats what the tests of single columns know; pairs show best just below it.
            n_trees, min_node, levels = min(400, 4 * width), 100, (0.5, 3, 1, 1, 1, 0.5)
        else:
            # A candidate brings one random cut and not its best, so twice the usual number are tried.
            n_trees, min_node, levels = default_trees(settings.importance, width), 8, (2,) * 8
        levels = (levels + levels[-1:] * MAX_DEPTH)[: settings.max_depth or len(levels)]
        return TreeParams(
            settings.importance,
            settings.trees(columns) or n_trees,
            tuple(settings.candidates(width, share * width**0.5) for share in levels),
            min(min_node, max(2, self._n_rows // 4)),
            block.stop - block.start,
        )

    def importances(self, rounds: Iterable[Round]) -> Iterator[np.ndarray]:
        for view, alike in itertools.groupby(rounds, lambda r: TargetView(r.target_seed, r.held_half)):
            waiting = iter(alike)
            for first in waiting:
                params = self.tree_params(first.columns)
                group = [first, *itertools.islice(waiting, self._group_size(first.columns, params) - 1)]
                with self._pool.device.active():
                    scores = to_host(self._score(group, params, view))
                yield from scores

    def _score(self, group: list[Round], params: TreeParams, view: TargetView) -> Array:
        """TreeParams (n_rounds, width)."""
        sources = np.array([round_.columns.sources for round_ in group])
        shifts = np.array([round_.columns.shifts for round_ in group])
        columns, seeds = Columns(sources, shifts), np.array([round_.seed for round_ in group], np.int64)
        moments = self._grow(columns, seeds, params, view)
        if params.importance == GINI:
            return moments[0] / (GAIN_UNIT * params.n_trees)
        if params.importance != EVIDENCE:
            return permutation_score(moments, params.n_trees, params.importance)
        tries_per_column = params.n_trees * self._count_tries(params) / sources.shape[1]
        return with_trees(self._marginal(columns, view), moments[0], tries_per_column)

    def _marginal(self, columns: Columns, view: TargetView) -> Array:
        """Each column's evidence on its own. Every round has the same real columns, and its shadows after them."""
        view, by_source = self._memo.get("real", view, lambda: self._test_real_columns(view))
        device, n_rounds = self._pool.device, len(columns.sources)
        n_real = np.count_nonzero(columns.shifts[0] == 0)
        shadows = Columns(columns.sources[:, n_real:].ravel(), columns.shifts[:, n_real:].ravel())
        narrowed = n_real < self.n_columns
        marginal = np.empty(columns.sources.shape) if narrowed else device.xp.empty(columns.sources.shape)
        real = by_source[columns.sources[0, :n_real]]
        marginal[:, :n_real] = real if narrowed else device.put(real)
        if len(shadows.sources):
            found = self._recall(shadows, view) if narrowed else self._test(shadows, view)[COMBINED]
            marginal[:, n_real:] = found.reshape(n_rounds, -1)
        return device.put(marginal)

    def _recall(self, shadows: Columns, view: TargetView) -> np.ndarray:
        """The shadows' evidence on their own, computed once each, since champions return round after round."""
        known: dict[tuple[int, int], float] = self._memo.get("shadows", view, dict)
        keys = list(zip(shadows.sources.tolist(), shadows.shifts.tolist(), strict=True))
        if new := sorted(set(keys) - known.keys()):
            sources, shifts = np.array(new, np.int32).T.copy()
            evidence = to_host(self._test(Columns(sources, shifts), view))
            known.update(zip(new, evidence[COMBINED].tolist(), strict=True))
        return np.array([known[key] for key in keys])

    def _test_real_columns(self, view: TargetView) -> tuple[TargetView, np.ndarray]:
        """Find the columns to adjust the target for, and every real column's evidence on its own.

        Strong columns are noise to weak ones. Taking their trends out of the target, as a round of boosting
        would, lets the weak ones show; a column unrelated to the target is unrelated to what is left of it.
        """
        everything = Columns.real(np.arange(self.n_columns))
        evidence = to_host(self._test(everything, view))
        trend = np.round(evidence[TREND], 3)
        strong = np.flatnonzero(trend > np.log(self.n_columns) + _STRONG)
        if not self._layout.has_score or len(strong) == 0:
            return view, evidence[COMBINED]
        strongest = strong[np.argsort(-trend[strong], kind="stable")]
        view = view._replace(adjusted_for=tuple(strongest[: min(_MAX_ADJUSTED, self._n_rows // 8)].tolist()))
        return view, to_host(self._test(everything, view))[COMBINED]

    def _test(self, columns: Columns, view: TargetView) -> Array:
        """Share out `marginal_evidence`."""
        pool, count = self._pool, len(columns.sources)
        in_cache = pool.device.tile // (N_CUTS * max(self._layout.n_outputs - 1, 1))
        size = self._job_size(count, self._column_words(), in_cache)
        jobs = [(columns.take(span), view) for span in spans(count, size)]
        if pool.n_shards == 1:
            parts = pool.map(marginal_evidence, jobs)
        else:
            shards = range(pool.n_shards)
            tallies = pool.map(tally_shard, [job for job in jobs for _ in shards], [*shards] * len(jobs))
            parts = [pooled_evidence(tallies[job], self._layout) for job in spans(len(tallies), pool.n_shards)]
        return parts[0] if len(parts) == 1 else pool.device.xp.concatenate(parts, axis=1)

    def _grow(self, columns: Columns, seeds: np.ndarray, params: TreeParams, view: TargetView) -> Array:
        """Each job grows a span of the trees of every round, which shares the work evenly."""
        pool, xp = self._pool, self._pool.device.xp
        in_memory = (4 * pool.device.tile >> len(params.n_candidates)) // len(seeds)
        size = self._job_size(params.n_trees, len(seeds) * self._tree_words(params), in_memory)
        jobs, shards = [], []
        for shard, share in enumerate(spans(params.n_trees, -(-params.n_trees // pool.n_shards))):
            for span in spans(share.stop - share.start, size):
                jobs.append((columns, seeds, slice(share.start + span.start, share.start + span.stop), params, view))
                shards.append(shard)
        combine = xp.maximum if params.importance == EVIDENCE else xp.add
        return functools.reduce(combine, pool.map(measure_trees, jobs, shards))

    def _group_size(self, columns: Columns, params: TreeParams) -> int:
        """How many rounds like this one are run together: as many as fit memory and keep progress visible."""
        width = len(columns.sources)
        words = params.n_trees * self._tree_words(params) + width * self._column_words()
        return max(1, min(_GROUP_COLUMNS // width, 16 * self._pool.n_workers * self._job_words // words))

    def _job_size(self, count: int, words_each: int, most: int) -> int:
        """How many of `count` like items make a job: a whole number of jobs per worker, none too long."""
        most = max(1, min(most, self._job_words // words_each))
        n_jobs = self._pool.n_workers * -(-count // (most * self._pool.n_workers))
        return max(-(-count // n_jobs), min(most, _SMALL_JOB_WORDS // words_each))

    def _count_tries(self, params: TreeParams) -> int:
        """The candidates that one tree tries, each on a pair of nodes."""
        most_pairs = max(1, min(self._n_rows, 64 * params.block) // (2 * params.min_node))
        return sum(min(-(-(2**level) // 2), most_pairs) * count for level, count in enumerate(params.n_candidates))

    def _tree_words(self, params: TreeParams) -> int:
        """A tree's cost. Drawing and scoring a candidate costs about as much as reading 12 words."""
        return self._count_tries(params) * (params.block + 12) * (4 if params.importance in PERMUTATIONS else 2)

    def _column_words(self) -> int:
        n_planes = self._layout.n_planes + LEVEL_BITS * self._layout.has_score
        return N_CUTS * n_planes * (bits.count_words(self._n_rows) // 2 + 12)
