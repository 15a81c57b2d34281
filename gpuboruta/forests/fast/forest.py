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
from gpuboruta.forests.fast import bits, jobs
from gpuboruta.forests.fast.evidence import Effects, Tally, main_effects, with_trees
from gpuboruta.forests.fast.jobs import Shape, View
from gpuboruta.forests.fast.layout import GAIN_UNIT, MAX_DEPTH, N_CUTS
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

    def shape(self, columns: Columns) -> Shape:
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
        return Shape(
            settings.importance,
            settings.trees(columns) or n_trees,
            tuple(settings.candidates(width, share * width**0.5) for share in levels),
            min(min_node, max(2, self._n_rows // 4)),
            block.stop - block.start,
        )

    def importances(self, rounds: Iterable[Round]) -> Iterator[np.ndarray]:
        for view, alike in itertools.groupby(rounds, lambda r: View(r.target_seed, r.held_half)):
            waiting = iter(alike)
            for first in waiting:
                width = len(first.columns.sources)
                shape = self.shape(first.columns)
                words = shape.n_trees * self._tree_words(shape) + width * self._column_words()
                most = min(_GROUP_COLUMNS // width, 16 * self._pool.n_workers * self._job_words // words)
                group = [first, *itertools.islice(waiting, max(0, most - 1))]
                with self._pool.device.active():
                    scores = to_host(self._score(group, shape, view))
                yield from scores

    def _score(self, group: list[Round], shape: Shape, view: View) -> Array:
        columns = Columns(*map(np.stack, zip(*(r.columns for r in group), strict=True)))
        moments = self._grow(columns, np.array([r.seed for r in group], np.int64), shape, view)
        if shape.importance == GINI:
            return moments[0] / (GAIN_UNIT * shape.n_trees)
        if shape.importance != EVIDENCE:
            return permutation_score(moments, shape.n_trees, shape.importance)
        view, real = self._memo.get("real", view, lambda: self._real_effects(view))
        put = self._pool.device.put
        alone, is_shadow = real[put(columns.sources)], columns.shifts > 0
        if is_shadow.any():
            shadows, is_narrow = columns.take(is_shadow), np.count_nonzero(~is_shadow[0]) < self.n_columns
            effects = self._recalled(shadows, view) if is_narrow else self._effects(shadows, view).combined
            alone[put(is_shadow)] = effects
        n_tries = shape.n_trees * self._count_tries(shape) / alone.shape[1]
        return with_trees(alone, moments[0] / GAIN_UNIT, n_tries)

    def _recalled(self, shadows: Columns, view: View) -> Array:
        """The shadows' evidence on their own, computed once each, since champions return round after round."""
        known: dict[tuple[int, int], float] = self._memo.get("shadows", view, dict)
        keys = list(zip(shadows.sources.tolist(), shadows.shifts.tolist(), strict=True))
        if new := sorted(set(keys) - known.keys()):
            effects = self._effects(Columns(*np.array(new, np.int32).T.copy()), view).combined
            known.update(zip(new, to_host(effects).tolist(), strict=True))
        return self._pool.device.put(np.array([known[key] for key in keys]))

    def _real_effects(self, view: View) -> tuple[View, Array]:
        """Find the columns to adjust the target for, and every real column's evidence on its own.

        Strong columns are noise to weak ones. Taking their trends out of the target, as a round of boosting
        would, lets the weak ones show; a column unrelated to the target is unrelated to what is left of it.
        """
        everything = Columns.real(np.arange(self.n_columns))
        effects = self._effects(everything, view)
        trend = np.round(to_host(effects.trend), 3)
        strong = np.flatnonzero(trend > np.log(self.n_columns) + _STRONG)
        if not self._layout.has_score or len(strong) == 0:
            return view, effects.combined
        strongest = strong[np.argsort(-trend[strong], kind="stable")]
        view = view._replace(adjusted_for=tuple(strongest[: min(_MAX_ADJUSTED, self._n_rows // 8)].tolist()))
        return view, self._effects(everything, view).combined

    def _effects(self, columns: Columns, view: View) -> Effects:
        pool, count = self._pool, len(columns.sources)
        in_cache = pool.device.tile // (N_CUTS * max(self._layout.n_outputs - 1, 1))
        size = self._job_size(count, self._column_words(), in_cache)
        work = [(columns.take(span), view) for span in spans(count, size)]
        if pool.n_shards == 1:
            parts = pool.map(jobs.judge, work)
        else:
            shards = range(pool.n_shards)
            tallies = pool.map(jobs.tally, [job for job in work for _ in shards], [*shards] * len(work))
            totals = (Tally(*map(sum, zip(*tallies[s], strict=True))) for s in spans(len(tallies), pool.n_shards))
            parts = [main_effects(total, self._layout) for total in totals]
        return Effects(*map(pool.device.xp.concatenate, zip(*parts, strict=True)))

    def _grow(self, columns: Columns, seeds: np.ndarray, shape: Shape, view: View) -> Array:
        """Each job grows a span of the trees of every round, which shares the work evenly."""
        pool, xp = self._pool, self._pool.device.xp
        in_memory = (4 * pool.device.tile >> len(shape.n_candidates)) // len(seeds)
        size = self._job_size(shape.n_trees, len(seeds) * self._tree_words(shape), in_memory)
        work, shards = [], []
        for shard, share in enumerate(spans(shape.n_trees, -(-shape.n_trees // pool.n_shards))):
            for span in spans(share.stop - share.start, size):
                work.append((columns, seeds, slice(share.start + span.start, share.start + span.stop), shape, view))
                shards.append(shard)
        combine = xp.maximum if shape.importance == EVIDENCE else xp.add
        return functools.reduce(combine, pool.map(jobs.grow, work, shards))

    def _job_size(self, count: int, words_each: int, most: int) -> int:
        """How many of `count` like items make a job: a whole number of jobs per worker, none too long."""
        most = max(1, min(most, self._job_words // words_each))
        n_jobs = self._pool.n_workers * -(-count // (most * self._pool.n_workers))
        return max(-(-count // n_jobs), min(most, _SMALL_JOB_WORDS // words_each))

    def _count_tries(self, shape: Shape) -> int:
        """The candidates that one tree tries, each on a pair of nodes."""
        most_pairs = max(1, min(self._n_rows, 64 * shape.block) // (2 * shape.min_node))
        return sum(min(-(-(2**level) // 2), most_pairs) * count for level, count in enumerate(shape.n_candidates))

    def _tree_words(self, shape: Shape) -> int:
        """A tree's cost. Drawing and scoring a candidate costs about as much as reading 12 words."""
        return self._count_tries(shape) * (shape.block + 12) * (4 if shape.importance in PERMUTATIONS else 2)

    def _column_words(self) -> int:
        n_planes = self._layout.n_planes + LEVEL_BITS * self._layout.has_score
        return N_CUTS * n_planes * (bits.count_words(self._n_rows) // 2 + 12)
