"""The fast forest: plans each round's work, shares it out and combines the results."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from gpuboruta.data.outputs import OutputLayout
from gpuboruta.forests.base import (
    EVIDENCE,
    GINI,
    PERMUTATIONS,
    PairEvidence,
    Round,
    Settings,
    ShadowBatch,
    default_trees,
    permutation_score,
)
from gpuboruta.forests.fast import bits
from gpuboruta.forests.fast.all_pairs import count_affordable_questions, search_all_pairs
from gpuboruta.forests.fast.censored_tests import CensoredTests
from gpuboruta.forests.fast.evidence import rounded, tree_evidence, with_trees
from gpuboruta.forests.fast.growing import TreeParams, measure_trees
from gpuboruta.forests.fast.guarded_tests import GuardedTests
from gpuboruta.forests.fast.job_sizes import job_size, job_words
from gpuboruta.forests.fast.layout import GAIN_UNIT, MAX_DEPTH
from gpuboruta.forests.fast.marginal_tests import MarginalTests
from gpuboruta.forests.fast.packed import TargetView
from gpuboruta.runtime.device import Array, to_host
from gpuboruta.runtime.pool import Pool, spans
from gpuboruta.stats.shadows import Columns

_GROUP_COLUMNS = 1 << 20
_EVIDENCE_LEVELS = (0.5, 3, 1, 1, 1, 0.5)
"""Candidates at each level, in roots of the width. The root only repeats the tests of single columns."""
_LEAST_EVIDENCE = -0.7
"""Well below what the best sixteenth of the shadows reach, on which p-values rest."""
_Scorer = Callable[[Columns, Array, TreeParams, TargetView], Array]
"""Takes a group of rounds' columns and what their trees measured, and gives shape (n_rounds, width)."""


class FastForest:
    """Importances from a packed table that a pool holds, whole or in shards of rows."""

    def __init__(self, pool: Pool, settings: Settings, n_columns: int, layout: OutputLayout, n_rows: int) -> None:
        """`n_rows` is that of the smallest shard."""
        self.settings = settings
        self.n_columns = n_columns
        self.max_shift = bits.max_shift(n_rows)
        self._pool = pool
        self._n_rows = n_rows
        tests = CensoredTests if layout.is_censored else GuardedTests if layout.has_row_kinds else MarginalTests
        self._tests = tests(pool, n_columns, layout, n_rows, settings.for_error_rate)

    def tree_params(self, columns: Columns) -> TreeParams:
        """The trees of a round with these columns."""
        settings, width, n_words = self.settings, len(columns.sources), bits.count_words(self._n_rows)
        # Past 4,096 rows a tree takes a block that grows as the root of the rows: its work stays in cache.
        block = spans(n_words, max(64, int((64 * n_words * self._pool.n_shards) ** 0.5)))[-1]
        levels: tuple[float, ...]
        if settings.importance == EVIDENCE:
            n_trees, min_node, levels = min(400, 4 * width), 100, _EVIDENCE_LEVELS
        else:
            # A candidate brings one random cut and not its best, so twice the usual number are tried.
            n_trees, min_node, levels = default_trees(settings.importance, width), 8, (2,) * 8
        levels = (levels + levels[-1:] * MAX_DEPTH)[: settings.max_depth or len(levels)]
        params = TreeParams(
            settings.importance,
            settings.trees(columns) or n_trees,
            tuple(settings.candidates(width, share * width**0.5) for share in levels),
            min(min_node, max(2, self._n_rows // 4)),
            block.stop - block.start,
            interactions_only=settings.importance == EVIDENCE and settings.for_error_rate,
        )
        if not params.interactions_only:
            return params
        n_tries = params.n_trees * self._count_tries(params) / width
        return params._replace(floor=max(0, int(2 * GAIN_UNIT * (math.log(n_tries) + _LEAST_EVIDENCE))))

    def importances(self, rounds: Iterable[Round]) -> Iterator[np.ndarray]:
        return self._run(rounds, self._score)

    def marginal_evidence(self) -> tuple[np.ndarray, np.ndarray]:
        with self._pool.device.active():
            real = self._tests.real(None)
        return rounded(real.evidence), rounded(real.for_ranking)

    def marginal_null(self, batches: Sequence[ShadowBatch]) -> np.ndarray:
        with self._pool.device.active():
            return rounded(self._tests.null(batches))

    def joint_evidence(self, rounds: Iterable[Round]) -> Iterator[np.ndarray]:
        return self._run(rounds, lambda *grown: rounded(self._in_trees(*grown)))

    def pair_evidence(self, at_any_cost: bool) -> PairEvidence | None:
        n_questions = max(count_affordable_questions(self._n_rows, self.n_columns), at_any_cost)
        if n_questions == 0 or self._pool.n_shards > 1:
            return None
        with self._pool.device.active():
            pairs = search_all_pairs(self._pool, self._n_rows, self.n_columns, n_questions)
            muted = self._tests.muted()
        if muted is not None:
            is_void = muted | muted[pairs.partners]
            pairs.evidence[is_void], pairs.partners[is_void] = -np.log(self.n_columns), -1
        return pairs

    def _run(self, rounds: Iterable[Round], score: _Scorer) -> Iterator[np.ndarray]:
        """Grow the rounds a group at a time, and score each group on the device."""
        for view, alike in itertools.groupby(rounds, lambda r: TargetView(r.target_seed, r.held_half)):
            waiting = iter(alike)
            for first in waiting:
                params = self.tree_params(first.columns)
                group = [first, *itertools.islice(waiting, self._group_size(first.columns, params) - 1)]
                sources = np.array([round_.columns.sources for round_ in group])
                shifts = np.array([round_.columns.shifts for round_ in group])
                columns, seeds = Columns(sources, shifts), np.array([round_.seed for round_ in group], np.int64)
                with self._pool.device.active():
                    scores = to_host(score(columns, self._grow(columns, seeds, params, view), params, view))
                yield from scores

    def _score(self, columns: Columns, moments: Array, params: TreeParams, view: TargetView) -> Array:
        """Shape (n_rounds, width)."""
        if params.importance == GINI:
            return moments[0] / (GAIN_UNIT * params.n_trees)
        if params.importance != EVIDENCE:
            return permutation_score(moments, params.n_trees, params.importance)
        return with_trees(self._marginal(columns, view), self._in_trees(columns, moments, params, view))

    def _in_trees(self, columns: Columns, moments: Array, params: TreeParams, view: TargetView) -> Array:
        tries_per_column = params.n_trees * self._count_tries(params) / columns.sources.shape[1]
        return tree_evidence(moments[0], tries_per_column)

    def _marginal(self, columns: Columns, view: TargetView) -> Array:
        """Each column's evidence on its own. Every round has the same real columns, and its shadows after them."""
        device, real = self._pool.device, self._tests.real(view.target_seed)
        n_real = np.count_nonzero(columns.shifts[0] == 0)
        shadows = Columns(columns.sources[:, n_real:].ravel(), columns.shifts[:, n_real:].ravel())
        marginal = device.xp.empty(columns.sources.shape)
        marginal[:, :n_real] = device.put(real.evidence[columns.sources[0, :n_real]])
        if len(shadows.sources):
            marginal[:, n_real:] = self._tests.shadows(shadows, real.view).reshape(len(marginal), -1)
        return marginal

    def _grow(self, columns: Columns, seeds: np.ndarray, params: TreeParams, view: TargetView) -> Array:
        """Each job grows a span of the trees of every round, which shares the work evenly."""
        pool, xp = self._pool, self._pool.device.xp
        if view.target_seed is None and (muted := self._tests.muted()) is not None:  # Trees get their shadows instead.
            columns = columns._replace(shifts=np.maximum(columns.shifts, muted[columns.sources]))
        in_memory = (4 * pool.device.tile >> len(params.n_candidates)) // len(seeds)
        size = job_size(pool, params.n_trees, len(seeds) * self._tree_words(params), in_memory)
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
        words = params.n_trees * self._tree_words(params) + width * self._tests.column_words
        return max(1, min(_GROUP_COLUMNS // width, 16 * self._pool.n_workers * job_words(self._pool) // words))

    def _count_tries(self, params: TreeParams) -> int:
        """The candidates that one tree tries, each on a pair of nodes."""
        most_pairs = max(1, min(self._n_rows, 64 * params.block) // (2 * params.min_node))
        return sum(min(-(-(2**level) // 2), most_pairs) * count for level, count in enumerate(params.n_candidates))

    def _tree_words(self, params: TreeParams) -> int:
        """A tree's cost. Drawing and scoring a candidate costs about as much as reading 12 words."""
        return self._count_tries(params) * (params.block + 12) * (4 if params.importance in PERMUTATIONS else 2)
