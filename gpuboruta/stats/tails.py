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


def chi2_neg_log_sf(chi_square: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    """About minus the log of a chi-square's p-value: Chernoff's bound, with the factor that makes it tight far out."""
    if isinstance(freedom, int) and freedom == 1:
        return 0.5 * (chi_square + np.log1p(np.pi / 2 * chi_square))
    rise = np.maximum(chi_square / freedom - 1, 0)
    return 0.5 * (freedom * (rise - np.log1p(rise)) + np.log1p(np.pi * (freedom + 0.4) * rise**2))


def counted_p_values(scores: np.ndarray, ascending_null: np.ndarray) -> np.ndarray:
    """The score counts as one more draw from the null, which makes the test exact."""
    order, n_at_least = np.argsort(scores), np.empty(len(scores), int)  # Sorted scores are found several times faster.
    n_at_least[order] = len(ascending_null) - np.searchsorted(ascending_null, scores[order])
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


def p_values_by_kind(
    importance: np.ndarray, kinds: np.ndarray, null: np.ndarray, null_kinds: np.ndarray, root: float = 0.5
) -> np.ndarray:
    """For scores in any unit. Each column is compared with the shadows of its kind alone.

    `null` has a row for each set of shadows. Its tail is taken as exponential in the score to the power `root`.
    """
    importance, null = (np.sign(scores) * np.abs(scores, dtype=np.float64) ** root for scores in (importance, null))
    p_values, guessed_scale = np.empty(len(importance)), _guess_scale(importance, null.ravel())
    for kind in np.unique(kinds):
        alike = kinds == kind
        p_values[alike] = _exponential_p_values(importance[alike], null[:, null_kinds == kind].ravel(), guessed_scale)
    return p_values


def _exponential_p_values(scores: np.ndarray, null: np.ndarray, guessed_scale: float) -> np.ndarray:
    """The uncertainty of the tail's scale is integrated out. The guess stands in when nearly all shadows tie."""
    null = np.sort(null)
    start, excess = _champions(null)
    count, total = len(excess), excess.sum()
    share = (count + 1) / (len(null) + 1)
    if count < _FEW_CHAMPIONS:
        count, total = count + _GUESSES, total + _GUESSES * guessed_scale
    beyond = scores > start
    p_values = counted_p_values(scores, null)
    p_values[beyond] = share * (1 + (scores[beyond] - start) / total) ** -count
    return p_values


def _guess_scale(scores: np.ndarray, null: np.ndarray) -> float:
    """The scale of the tail of all shadows together; failing that, a small part of the highest score."""
    _, excess = _champions(np.sort(null))
    if len(excess) >= _GUESSES:
        return float(excess.mean())
    return max(0.02 * float(max(scores.max(), null.max())), 1e-150)


def _champions(ascending_null: np.ndarray) -> tuple[float, np.ndarray]:
    """Where the tail starts, and how far each champion lies beyond."""
    start = max(ascending_null[-min(_CHAMPIONS, len(ascending_null) // 4) - 1], 0.0)
    return start, ascending_null[ascending_null > start] - start
