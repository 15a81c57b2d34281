"""Signs that a selected column should not have been in the table: a leak of the target, or an identifier."""

from __future__ import annotations

import re
from collections.abc import Hashable

import numpy as np

from gpuboruta.effects.bins import Bins

WORTH_A_LOOK = 0.5
"""The share of variance that a column's bins must explain before it is checked for a leak."""
_LEAK = 0.9
_FEWEST_ROWS = 30
_MOST_ROWS = 4096
_NAMED_AS_ID = re.compile(
    r"(?i:(^|[^a-z])(id|uuid|guid)$|^id[^a-z]|^(index|idx|row|row.?(num|number|no)|unnamed: 0)$)|[a-z]I[Dd]$|^[A-Z]ID$"
)
_MANY_VALUES = 20


def find_leaks(
    bins: Bins, columns: np.ndarray, all_scores: list[np.ndarray], pooled: bool, rng: np.random.Generator
) -> list[int]:
    """Those of the columns in whose order neighbouring rows have nearly the same target.

    Unlike bins, neighbours also show a threshold that falls inside a bin. If `pooled`, the scores are classes, and
    all must be determined. Otherwise one is enough.
    """
    if len(columns) == 0 or bins.n_rows < _FEWEST_ROWS:
        return []
    rows = rng.permutation(bins.n_rows)[:_MOST_ROWS]  # Ties must not stay in the order of a table sorted by target.
    scores = np.stack([each[rows] for each in all_scores]).astype(np.float64)
    variances, leaks = scores.var(axis=1), []
    for column in columns.tolist():
        steps = np.diff(scores[:, np.argsort(bins.values[column, rows], kind="stable")])
        # From one class to the next there must be a step, however exact the column is.
        left = np.sort(steps * steps)[:, : -2 if pooled else None].sum(axis=1) / (2 * len(rows))
        allowed = (1 - _LEAK) * variances
        if (left.sum() < allowed.sum()) if pooled else (left < allowed).any():
            leaks.append(column)
    return leaks


def find_identifiers(bins: Bins, names: list[Hashable]) -> list[int]:
    """Whole numbers or labels that repeat too rarely to be measurements, or that have many values and an ID's name.

    Only the first columns, for which there are names, are looked at.
    """
    glance = bins.values[: len(names), :_FEWEST_ROWS]
    found = []
    for column in np.flatnonzero((np.floor(glance) == glance).all(axis=1)).tolist():
        is_named = _NAMED_AS_ID.search(str(names[column])) is not None
        if bins.n_rows >= _FEWEST_ROWS and (is_named or len(set(glance[column].tolist())) == _FEWEST_ROWS):
            values = np.sort(bins.values[column])
            n_distinct = 1 + np.count_nonzero(values[1:] > values[:-1])
            # By chance, n whole numbers from a range r would repeat about n^2 / 2r times.
            never_repeats = n_distinct == len(values) and len(values) ** 2 > 20 * (values[-1] - values[0])
            if never_repeats or (is_named and n_distinct > _MANY_VALUES):
                found.append(column)
    return found
