"""Boruta with a measured null: a fixed number of rounds, whose shadows turn each column's score into a p-value."""

from __future__ import annotations

import math

import numpy as np

from gpuboruta.forests.base import EVIDENCE, TREES_SHARE, EvidenceForest, Forest, PairEvidence, Round, draw_seed
from gpuboruta.forests.interface import Workspace
from gpuboruta.methods.base import min_mean_max
from gpuboruta.methods.importance_rounds import measure_importance
from gpuboruta.methods.measured import Measured, stop_reason
from gpuboruta.methods.testing import least_p_value
from gpuboruta.runtime.progress import Show
from gpuboruta.stats.p_values import any_of
from gpuboruta.stats.shadows import Columns, draw_shadows
from gpuboruta.stats.tails import evidence_p_values

EVIDENCE_ROUNDS = 10
PAIRS_SHARE = 0.05
"""Of the level, for the test of all pairs. It comes out of the trees' share."""
_OPEN_ROUNDS = 6
_FOUND = 3
"""Evidence, beyond what the luckiest column would have, that makes a column a leader."""
_MOST_LEADERS = 32
_STANDS_OUT = 0.05
_FEWEST_SHADOWS = 16
_SHADOWS_PER_SHUFFLE = 1024


def measure_against_shadows(
    forest: Forest, workspace: Workspace, max_rounds: int, all_pairs: bool | None, rng: np.random.Generator, show: Show
) -> Measured:
    """Each column's chance of scoring as it did if it had nothing to do with the target."""
    if forest.settings.importance == EVIDENCE and isinstance(forest, EvidenceForest):
        measured = _measure_evidence(forest, workspace.extent.n_rows, max_rounds, all_pairs, rng, show)
    else:
        measured = measure_importance(forest, workspace, max_rounds, rng, show)
    return measured._replace(p_values=np.maximum(measured.p_values, least_p_value(workspace.table.target)))


def _measure_evidence(
    forest: EvidenceForest, n_rows: int, max_rounds: int, all_pairs: bool | None, rng: np.random.Generator, show: Show
) -> Measured:
    """The tests of single columns run once. The rounds only search for what columns tell together."""
    n_columns, n_rounds = forest.n_columns, min(EVIDENCE_ROUNDS, max_rounds)
    marginal, for_ranking = forest.marginal_evidence()
    marginal_null = _marginal_null(forest, n_rows, rng)

    joint, joint_null = _search_together(forest, marginal, n_rounds, rng, show)
    pairs = None if all_pairs is False else forest.pair_evidence(at_any_cost=bool(all_pairs))
    trees_share = TREES_SHARE - (PAIRS_SHARE if pairs else 0)

    best_joint = joint.max(axis=0)
    # Each test has its share of the level, and the trees' is shared among the rounds.
    p_marginal = any_of(evidence_p_values(marginal, marginal_null), 1 / (1 - TREES_SHARE))
    p_joint = any_of(evidence_p_values(best_joint, joint_null.ravel()), n_rounds / trees_share)
    p_values = np.minimum(p_marginal, p_joint)

    # The plots show each round against as many shadows as there are columns, where that many were tested.
    shown = np.resize(marginal_null, (n_rounds, min(max(n_columns, _FEWEST_SHADOWS), len(marginal_null))))
    null_history = np.array([min_mean_max(row) for row in shown])
    discount = math.log(trees_share / (1 - TREES_SHARE) / n_rounds)
    null_history[:, 2] = np.maximum(null_history[:, 2], joint_null.max(axis=1) + discount)
    history = np.maximum(joint + np.float32(discount), for_ranking)
    if pairs:
        p_values = np.minimum(p_values, _pair_p_values(pairs))
        np.maximum(history, pairs.evidence + np.float32(math.log(PAIRS_SHARE / (1 - TREES_SHARE))), out=history)
    reason = stop_reason(n_rounds, EVIDENCE_ROUNDS)
    return Measured(
        p_values, history.max(axis=0), history, null_history, reason, pairs, p_marginal * n_columns < _STANDS_OUT
    )


def _pair_p_values(pairs: PairEvidence) -> np.ndarray:
    """The statistic's null is known, so it needs no shadows."""
    n_expected = np.exp(-pairs.evidence, dtype=np.float64) / PAIRS_SHARE
    return -np.expm1(-n_expected)


def _search_together(
    forest: EvidenceForest, marginal: np.ndarray, n_rounds: int, rng: np.random.Generator, show: Show
) -> tuple[np.ndarray, np.ndarray]:
    """The trees' evidence in each round, for the real columns and for the shadows.

    Every shadow makes a pair of real columns less likely to meet, so they are few. In the last rounds the columns
    found so far are entered many times, so that trees often split on them and meet their partners.
    """
    n_columns = forest.n_columns
    n_shadows = min(max(_FEWEST_SHADOWS, n_columns // 16), _SHADOWS_PER_SHUFFLE)
    joint = np.empty((n_rounds, n_columns + n_shadows), np.float32)
    real, best = Columns.real(np.arange(n_columns)), marginal.copy()
    for stage in np.split(np.arange(n_rounds), [_OPEN_ROUNDS]):
        found = np.flatnonzero(best > math.log(n_columns) + _FOUND)
        leaders = found[np.argsort(-best[found], kind="stable")[:_MOST_LEADERS]]
        repeats = Columns.real(np.resize(leaders, n_columns // 2) if len(leaders) and 0 not in stage else leaders[:0])
        drawn = [draw_shadows(n_columns, n_shadows, forest.max_shift, rng) for _ in stage]
        rounds = [Round(real.join(shadows).join(repeats), draw_seed(rng)) for shadows in drawn]
        for number, scores in zip(stage.tolist(), forest.joint_evidence(rounds), strict=True):
            joint[number] = scores[: joint.shape[1]]
            np.maximum(best, scores[:n_columns] - math.log(n_rounds), out=best)
            show(number + 1, n_rounds, "")
    return joint[:, :n_columns], joint[:, n_columns:]


def _marginal_null(forest: EvidenceForest, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Many shadows where the correction is severe or the rows are few, and few where each is costly.

    A table has at most 255 shifts, and correlated columns' shadows with one shift score alike. So each further
    batch of shadows meets its own shuffle of the target.
    """
    wanted = min(max(4 * forest.n_columns, _SHADOWS_PER_SHUFFLE), 16 * _SHADOWS_PER_SHUFFLE)
    count = max(min(wanted, (1 << 23) // n_rows), 256)
    n_batches = max(count // _SHADOWS_PER_SHUFFLE, 1)
    batches = []
    for batch in range(n_batches):
        shadows = draw_shadows(forest.n_columns, count // n_batches, forest.max_shift, rng)
        batches.append((shadows, draw_seed(rng) if batch else None))
    return forest.marginal_null(batches)
