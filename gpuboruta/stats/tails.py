"""From scores to p-values, by a null that was measured on shadows.

A p-value is the share of shadows that scored as high. Past the best shadows, the *champions*, that share runs
out long before a correction for many columns is met, so there it continues along an exponential tail.
"""

from __future__ import annotations

import numpy as np

_CHAMPIONS = 25
_FEW_CHAMPIONS = 10
_GUESSES = 3
"""With few champions, the guessed scale of the tail counts for this many more."""


def counted_p_values(scores: np.ndarray, ascending_null: np.ndarray) -> np.ndarray:
    """The score counts as one more draw from the null, which makes the test exact."""
    n_at_least = len(ascending_null) - np.searchsorted(ascending_null, scores)
    return (n_at_least + 1) / (len(ascending_null) + 1)


def evidence_p_values(evidence: np.ndarray, null: np.ndarray) -> np.ndarray:
    """For scores that are minus the log of a rough p-value: the tail falls by e for each unit, so only its
    height is measured, on enough champions that it hardly depends on the seed."""
    null = np.sort(null)
    n_champions = min(len(null) // 16, 400)
    start = null[-n_champions - 1]
    beyond = evidence > start
    p_values = counted_p_values(evidence, null)
    p_values[beyond] = (n_champions + 1) / (len(null) + 1) * np.exp(np.float64(start) - evidence[beyond])
    return p_values


def p_values_by_kind(importance: np.ndarray, kinds: np.ndarray, null: np.ndarray, null_kinds: np.ndarray) -> np.ndarray:
    """Compare each column with the shadows of its kind alone. `null` has a row for each set of shadows."""
    p_values, guessed_scale = np.empty(len(importance)), _guess_scale(importance, null.ravel())
    for kind in np.unique(kinds):
        alike = kinds == kind
        p_values[alike] = _importance_p_values(importance[alike], null[:, null_kinds == kind].ravel(), guessed_scale)
    return p_values


def _importance_p_values(importance: np.ndarray, null: np.ndarray, guessed_scale: float) -> np.ndarray:
    """For scores in any unit. The tail is exponential in the root of the score, which is heavier than forests'
    nulls are, and the uncertainty of its scale is integrated out.

    `guessed_scale` is in that root's units, and stands in when nearly every shadow scored the same.
    """
    null = np.sort(null)
    start, excess = _champions(null)
    count, total = len(excess), excess.sum()
    share = (count + 1) / (len(null) + 1)
    if count < _FEW_CHAMPIONS:
        count, total = count + _GUESSES, total + _GUESSES * guessed_scale
    beyond = importance > start
    p_values = counted_p_values(importance, null)
    p_values[beyond] = share * (1 + (_root(importance[beyond]) - _root(start)) / total) ** -count
    return p_values


def _guess_scale(importance: np.ndarray, null: np.ndarray) -> float:
    """The scale of the tail of all shadows together; failing that, a small part of the highest score."""
    _, excess = _champions(np.sort(null))
    if len(excess) >= _GUESSES:
        return float(excess.mean())
    return max(0.02 * float(_root(max(importance.max(), null.max()))), 1e-150)


def _champions(ascending_null: np.ndarray) -> tuple[float, np.ndarray]:
    """Where the tail starts, and how far each champion lies beyond."""
    start = max(ascending_null[-min(_CHAMPIONS, len(ascending_null) // 4) - 1], 0.0)
    return start, _root(ascending_null[ascending_null > start]) - _root(start)


def _root(scores: np.ndarray | float) -> np.ndarray:
    return np.sqrt(np.maximum(scores, 0.0), dtype=np.float64)
