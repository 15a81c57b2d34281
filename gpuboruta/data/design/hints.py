"""Names the likely cause when rows depend on each other in a way that cannot be undone without the user's word."""

from __future__ import annotations

import functools

import numpy as np
import pandas as pd

from gpuboruta.data.containers import Partitioned
from gpuboruta.data.design.filters import Runs, subtract_means
from gpuboruta.data.table import Table
from gpuboruta.data.taming import tame
from gpuboruta.data.target import ClassTarget
from gpuboruta.runtime.pool import spans

_SUSPICIOUS_SHARE = 0.08
"""With fewer columns confirmed than this, hidden dependence has done little harm, and nothing is looked for."""
_SAMPLED_ROWS = 2048
_PROBED_COLUMNS = 64
_FEWEST_SUBJECTS, _GLANCE = 8, 128
_CLUSTERED = 0.1


def suspect_dependence(table: Table, confirmed: np.ndarray) -> list[str]:
    """Notes for a run that confirmed these columns."""
    if confirmed.sum() < max(5, _SUSPICIOUS_SHARE * len(confirmed)) or table.n_rows < 40:
        return []
    if isinstance(table.container, Partitioned):
        return []
    rows = np.sort(np.random.default_rng(0).choice(table.n_rows, min(table.n_rows, _SAMPLED_ROWS), replace=False))
    block, n_levels = table.peek(rows, table.spread_columns(_PROBED_COLUMNS))
    numbers = block[:, n_levels == 0]
    if numbers.shape[1] < 4:
        return []
    notes = []
    time = table.design.time
    may_have_subjects = table.design.groups is None and (time is None or time.max() < table.n_rows // 2)
    if may_have_subjects and (column := _find_subjects(table, rows, numbers)) is not None:
        notes.append(
            f"Rows with the same {table.names[column]!r} resemble each other in the target and in most columns. If it "
            "names a subject or a site, pass it as groups= (--group); until then, columns may be confirmed by chance."
        )
    if isinstance(table.target, ClassTarget) and _looks_interpolated(table.target.values[rows], numbers):
        notes.append(
            "One class varies less than the others in nearly every column, as after SMOTE. Synthetic rows make noise "
            "look relevant: select before oversampling, or use class_weight= in its place."
        )
    return notes


def _find_subjects(table: Table, rows: np.ndarray, numbers: np.ndarray) -> int | None:
    """The column of repeated labels or whole numbers whose rows are most alike, if they are alike enough."""
    target = next(table.target.take(rows).contrasts()).values[:, None].astype(np.float64)
    best, most_alike, tamed = None, _CLUSTERED, functools.cache(lambda: tame(numbers[:, :24]))
    for columns in spans(min(table.n_columns, 16 * _PROBED_COLUMNS), 2 * _PROBED_COLUMNS):
        glance, n_levels = table.peek(rows[:: -(-len(rows) // _GLANCE)], columns)
        for j in _list_labels(glance, n_levels)[:_PROBED_COLUMNS].tolist():
            block, _ = table.peek(rows, slice(columns.start + j, columns.start + j + 1))
            labels, distinct = pd.factorize(block[:, 0], sort=True, use_na_sentinel=False)
            if not _FEWEST_SUBJECTS <= len(distinct) <= len(rows) * 0.9:
                continue
            if _intraclass_correlations(target, labels, is_ordered=not n_levels[j])[0] > _CLUSTERED / 2:
                alike = _intraclass_correlations(tamed(), labels, is_ordered=not n_levels[j])
                if (lower_quartile := float(np.quantile(alike, 0.25))) > most_alike:
                    best, most_alike = columns.start + j, lower_quartile
    return best


def _list_labels(block: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    """Categories and whole numbers. Numbers with a common value, as ratings and counts have, name no subjects."""
    glance = np.sort(block, axis=0)
    n_distinct = 1 + np.count_nonzero(glance[1:] > glance[:-1], axis=0)
    common = len(glance) // 6
    is_peaked = (glance[common:] == glance[:-common]).any(axis=0) & (n_levels == 0)
    return np.flatnonzero(~(np.floor(glance) < glance).any(axis=0) & (n_distinct >= _FEWEST_SUBJECTS) & ~is_peaked)


def _intraclass_correlations(values: np.ndarray, labels: np.ndarray, is_ordered: bool) -> np.ndarray:
    """How much closer rows with one label lie than rows with neighbouring numbers, or than any two categories."""
    coarse = labels // 4 if is_ordered else np.zeros_like(labels)
    within, around = (
        np.square(subtract_means(values, strata)).sum(axis=0) / (len(labels) - strata.max() - 1)
        for strata in (labels, coarse)
    )
    return (around - within) / np.maximum(values.var(axis=0), 1e-300)


def _looks_interpolated(classes: np.ndarray, numbers: np.ndarray) -> bool:
    """Points on lines between a class's rows have about four fifths of its variance."""
    sizes = np.bincount(classes)
    if len(sizes) < 2 or sizes.min() < max(0.25 * sizes.max(), 10) or numbers.shape[1] < 8:
        return False
    by_class = Runs.by_label(np.arange(len(classes)), classes)
    listed = tame(numbers, ranks=False)[by_class.rows]
    variances = by_class.means(np.square(listed - by_class.spread(by_class.means(listed))))
    ratios = variances / np.maximum(variances[variances.sum(axis=1).argmax()], 1e-300)
    return bool((((ratios < 0.97) & (ratios > 0.4)).mean(axis=1) >= 0.8).any())
