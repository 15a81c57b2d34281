"""P-values for any forest's importances, by comparing each column with the shadows of columns of its kind.

The tail of the null takes a few hundred shadows to measure. They usually take turns in the rounds. A wide table has
that many at once, so its rounds can be heats.
"""

from __future__ import annotations

import numpy as np

from gpuboruta.data.kinds import column_kinds
from gpuboruta.forests.base import FEW_CANDIDATES, GINI, Forest, Round, draw_seed
from gpuboruta.forests.interface import ForestLibrary, Workspace
from gpuboruta.methods.base import min_mean_max
from gpuboruta.methods.measured import Measured, stop_reason
from gpuboruta.runtime.progress import Show
from gpuboruta.stats.shadows import Columns
from gpuboruta.stats.tails import p_values_by_kind

SHADOW_SETS, ROUNDS_PER_SHADOW = 8, 3
"""For turns. A shadow serves in several rounds, so that its mean is nearly as steady as a real column's."""
_HEATS = ((6, 256), (6, 64), (12, 64))
"""The rounds of each heat, and the shadows that go on to the next."""
_FEWEST_FOR_HEATS = 200
_ROOT_IN_HEATS = 1 / 3
"""With the square root, which suits turns, up to a tenth of runs confirm noise."""
_FEWEST_GOING_ON = 48
"""Of a kind. The tail is fitted to the best of them, who must have been in every round."""
_FEWEST_SHADOWS, _FEWEST_OF_A_KIND = 16, 4
_CLEARLY_IN, _CLEARLY_OUT = 0.05, 0.5
"""While some p-value times the number of columns lies between these, more rounds could change a decision."""


def measure_importance(
    forest: Forest, workspace: Workspace, max_rounds: int, rng: np.random.Generator, show: Show
) -> Measured:
    """Each column's chance of scoring as it did if it had nothing to do with the target."""
    measure = _measure_in_heats if _suits_heats(forest, workspace.library) else _measure_in_turns
    return measure(forest, column_kinds(workspace.table), max_rounds, rng, show)


def _suits_heats(forest: Forest, library: ForestLibrary) -> bool:
    """Where nodes try most columns, as in a booster, the luckiest noise wins in tree after tree. Its score then has
    a heavier tail than heats can measure. Permutation scores find fewer columns in heats."""
    settings = forest.settings
    tries_few = library.samples_columns and settings.max_features in (None, *FEW_CANDIDATES)
    return tries_few and settings.importance == GINI and forest.n_columns >= _FEWEST_FOR_HEATS


def _measure_in_turns(
    forest: Forest, kinds: np.ndarray, max_rounds: int, rng: np.random.Generator, show: Show
) -> Measured:
    """Several sets of shadows take turns beside the real columns."""
    n_columns, n_sets = forest.n_columns, min(SHADOW_SETS, max_rounds)
    n_passes = min(ROUNDS_PER_SHADOW, max_rounds // n_sets)
    fewest = max(_FEWEST_OF_A_KIND, -(-_FEWEST_SHADOWS // (kinds.max() + 1)))
    real, sources = Columns.real(np.arange(n_columns)), _shadow_sources(kinds, fewest)
    shifts = rng.integers(1, forest.max_shift + 1, (n_sets, len(sources)), dtype=np.int32)
    sets, slots = np.broadcast_to(np.arange(n_sets)[:, None], shifts.shape), np.arange(len(sources))
    history, null_history, null_sums = [], [], np.zeros(shifts.shape)
    for n_done in range(1, n_passes + 1):
        # In each pass the shadows are dealt to the rounds anew, so that no two rounds fit the same table.
        deals = rng.permuted(sets, axis=0)
        rounds = [Round(real.join(Columns(sources, shifts[deal, slots])), draw_seed(rng)) for deal in deals]
        for deal, scores in zip(deals, forest.importances(rounds), strict=True):
            history.append(scores[:n_columns].astype(np.float64))
            null_sums[deal, slots] += scores[n_columns:]
            null_history.append(min_mean_max(scores[n_columns:]))
            show(len(history), n_sets * n_passes, "")
        importance = np.mean(history, axis=0)
        p_values = p_values_by_kind(importance, kinds, null_sums / n_done, kinds[sources])
        is_clear = not ((p_values * n_columns > _CLEARLY_IN) & (p_values < min(_CLEARLY_OUT / n_columns, 0.1))).any()
        if is_clear:
            break
    wanted = len(history) if is_clear and n_sets == SHADOW_SETS else SHADOW_SETS * ROUNDS_PER_SHADOW
    return Measured(p_values, importance, np.array(history), np.array(null_history), stop_reason(len(history), wanted))


def _measure_in_heats(
    forest: Forest, kinds: np.ndarray, max_rounds: int, rng: np.random.Generator, show: Show
) -> Measured:
    """One set of shadows stays, and after each heat the low scorers leave, real columns and shadows alike.

    A forest scores a few columns faster and more steadily than thousands. The luckiest noise goes on, but so do the
    luckiest shadows, which keeps the comparison fair.
    """
    n_columns, sources = forest.n_columns, _shadow_sources(kinds, SHADOW_SETS * _FEWEST_OF_A_KIND)
    shadows = Columns(sources, rng.integers(1, forest.max_shift + 1, len(sources), dtype=np.int32))
    entrants = Columns.real(np.arange(n_columns)).join(shadows)
    totals, in_play = np.zeros(len(entrants.sources)), np.arange(len(entrants.sources))
    wanted = sum(n_rounds for n_rounds, _ in _HEATS)
    history: list[np.ndarray] = []
    null_history = []
    for n_rounds, n_going_on in _HEATS:
        columns, n_real = entrants.take(in_play), np.count_nonzero(in_play < n_columns)
        rounds = [Round(columns, draw_seed(rng)) for _ in range(n_rounds)]
        for scores in forest.importances(rounds[: max_rounds - len(history)]):
            totals[in_play] += scores
            history.append(np.full(n_columns, np.nan))
            history[-1][in_play[:n_real]] = scores[:n_real]
            null_history.append(min_mean_max(scores[n_real:]))
            show(len(history), min(wanted, max_rounds), "")
        bars = _bars_by_kind(totals[n_columns:], kinds[sources], n_going_on)
        in_play = in_play[totals[in_play] >= bars[kinds[entrants.sources[in_play]]]]
    p_values = p_values_by_kind(totals[:n_columns], kinds, totals[None, n_columns:], kinds[sources], _ROOT_IN_HEATS)
    importance = np.nanmean(history, axis=0)
    return Measured(p_values, importance, np.array(history), np.array(null_history), stop_reason(len(history), wanted))


def _bars_by_kind(null: np.ndarray, null_kinds: np.ndarray, n_going_on: int) -> np.ndarray:
    """For each kind, the lowest score of the shadows that go on."""
    n_kinds = null_kinds.max() + 1
    count = max(n_going_on // n_kinds, _FEWEST_GOING_ON)
    return np.array([np.sort(null[null_kinds == kind])[-count:][0] for kind in range(n_kinds)])


def _shadow_sources(kinds: np.ndarray, fewest: int) -> np.ndarray:
    """Every column once, and several times where its kind would have fewer shadows than this."""
    sizes = np.bincount(kinds)
    return np.repeat(np.arange(len(kinds), dtype=np.int32), -(-fewest // sizes[kinds]))
