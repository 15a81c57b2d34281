"""Tests the columns again, against what is left of the target when a few of them explain most of it.

Large effects are noise to small ones. The tests of single columns take out straight trends themselves, but
neither curves nor interactions, and the trees and pairs gain nothing from that. Here the booster takes out the
dominant columns, whatever their form, and every test runs on the rest.
"""

from __future__ import annotations

import heapq
import math

import numpy as np

from gpuboruta.data.design.neighbours import column_follows_order
from gpuboruta.data.residual_target import ResidualTarget
from gpuboruta.forests.base import EVIDENCE, PairEvidence, Settings
from gpuboruta.forests.booster.residuals import explained_shares, open_part
from gpuboruta.forests.fast.guarded_tests import RELATED
from gpuboruta.forests.fast.layout import COMBINED, SLOPE
from gpuboruta.forests.fast.marginal_tests import MarginalTests, has_many_bystanders
from gpuboruta.forests.fast.packed import TargetView
from gpuboruta.forests.interface import Workspace
from gpuboruta.methods.champions import measure_against_shadows
from gpuboruta.methods.measured import Measured
from gpuboruta.stats.p_values import any_of

_SHARE = 0.25
"""Of the level. What the second look finds is mostly far beyond doubt."""
_FEWEST_ROWS = 400
_LARGE, _FOUR_LARGEST = 0.04, 0.4
"""Shares of the target, as evidence puts them, that make a column dominant, and the first four worth a fit."""
_MOST_DOMINANT = 16
_EXPLAINED = 0.65
"""The share of an output that they must explain. Below it, small effects gain little."""
_MOST_OUTPUTS = 3
_CENSORING = 3.0
"""Evidence from which a column counts as related to the censoring. One unrelated column in 30 reaches it."""
_LIKELY = 2.0
"""Log odds."""
_TRENDING = 2.5
"""A Z-score."""
_NOTABLE = 0.01
"""Below this p-value a column is checked for following the order of the rows. Dominant effects can mask that the
target does too, so the rows were never filtered for it."""
_NOTE = "The strongest columns explain most of the target, so the others were also tested against what they leave."


def look_again(
    first: Measured, workspace: Workspace, settings: Settings, all_pairs: bool | None, rng: np.random.Generator
) -> tuple[Measured, tuple[str, ...]]:
    """The first measurement and the second together, and a note if there was a second."""
    n_rows = workspace.extent.n_rows * workspace.pool.n_shards
    if settings.importance != EVIDENCE or n_rows < _FEWEST_ROWS:
        return first, ()
    if isinstance(workspace.table.target, ResidualTarget):  # Only linear functions of it are fair.
        return first, ()
    dominant = _dominant_columns(first, n_rows)
    if not dominant:
        return first, ()
    shares = explained_shares(workspace, dominant)
    parts = [part for part in heapq.nlargest(_MOST_OUTPUTS, shares, shares.__getitem__) if shares[part] >= _EXPLAINED]
    if not parts:
        return first, ()

    combined = first._replace(p_values=any_of(first.p_values, 1 / (1 - _SHARE)))
    n_rounds = -(-len(first.history) // len(parts))
    for part in parts:
        rest, fit = open_part(workspace, part), open_part(workspace, part._replace(fitted=True))
        may_gain = _are_no_bystanders(rest, fit, dominant, shares[part])
        if workspace.extent.layout.is_censored:
            may_gain &= ~_drive_censoring(workspace)
        if may_gain.any():
            second = measure_against_shadows(rest.open_forest(settings), rest, n_rounds, all_pairs, rng, _unseen)
            for column in np.flatnonzero(may_gain & (second.p_values < np.minimum(first.p_values, _NOTABLE))).tolist():
                may_gain[column] = not column_follows_order(workspace.table, column)
            combined = _take_better(combined, second, may_gain, n_tries=len(parts) / _SHARE)
    # The dominant columns cannot gain. In the ranking they rise by the most that another column did.
    history = combined.history.copy()
    history[:, dominant] += np.max(combined.importance - first.importance)
    return combined._replace(importance=history.max(axis=0), history=history), (_NOTE,)


def _take_better(first: Measured, second: Measured, may_gain: np.ndarray, n_tries: float) -> Measured:
    p_values = np.minimum(first.p_values, np.where(may_gain, any_of(second.p_values, n_tries), 1))
    history = np.maximum(first.history, np.where(may_gain, second.importance - math.log(n_tries), -np.inf))
    pairs = first.pairs
    if pairs and second.pairs:
        evidence = second.pairs.evidence - math.log(n_tries)
        better = may_gain & (evidence > pairs.evidence)
        partners = np.where(better, second.pairs.partners, pairs.partners)
        pairs = PairEvidence(np.where(better, evidence, pairs.evidence), partners)
    return first._replace(p_values=p_values, importance=history.max(axis=0), history=history, pairs=pairs)


def _unseen(n_done: int, n_in_all: int, note: str) -> None:
    """The progress bar has reached its end."""


def _dominant_columns(first: Measured, n_rows: int) -> tuple[int, ...]:
    """Strongest first, or none. Evidence is about half a chi-square, which is the rows times the share explained."""
    shares = 2 * first.importance / n_rows
    large = np.flatnonzero((shares >= _LARGE) & (first.p_values < 1e-3 / len(shares)))
    if len(large) > _MOST_DOMINANT and len(shares) > n_rows:  # A broad signature, as in a table of genes.
        return ()
    large = large[np.argsort(-shares[large], kind="stable")[:_MOST_DOMINANT]]
    return tuple(large.tolist()) if shares[large[:4]].sum() >= _FOUR_LARGEST else ()


def _are_no_bystanders(rest: Workspace, fit: Workspace, dominant: tuple[int, ...], explained: float) -> np.ndarray:
    """The columns that the rest may speak for. `marginal_tests.py` says why it cannot for all."""
    with_rest, with_fit = _test_alone(rest, TargetView()), _test_alone(fit, TargetView())
    others = np.ones(rest.extent.n_columns, bool)
    others[list(dominant)] = False
    if has_many_bystanders(with_fit[SLOPE, others], with_rest[SLOPE, others]):
        return np.zeros_like(others)
    # A bystander has no trend in the target, and a column that the rest may speak for has none in the fit.
    with_target = math.sqrt(explained) * with_fit[SLOPE] + math.sqrt(1 - explained) * with_rest[SLOPE]
    log_odds = (with_fit[SLOPE] ** 2 - with_target**2) / 2
    is_doubtful = log_odds > _LIKELY
    if (others & (log_odds > math.log(len(others)) + RELATED) & (np.abs(with_target) < _TRENDING)).any():
        # Where there is one plain bystander, there will be faint ones.
        is_doubtful |= (np.abs(with_rest[SLOPE]) > _TRENDING) & (log_odds > -_LIKELY)
    return others & (with_fit[COMBINED] <= RELATED) & ~is_doubtful


def _drive_censoring(workspace: Workspace) -> np.ndarray:
    """Such a column sets how much of the dominant effects is seen, so it would seem to interact with them."""
    return _test_alone(workspace, TargetView(nuisance=True))[COMBINED] > _CENSORING


def _test_alone(workspace: Workspace, view: TargetView) -> np.ndarray:
    n_rows, n_columns, layout = workspace.extent
    with workspace.pool.device.active():
        tests = MarginalTests(workspace.pool, n_columns, layout, n_rows, for_error_rate=True)
        return np.round(tests.unadjusted(view), 3)
