"""What Boruta's rounds found of each column, before any is decided."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuboruta.forests.base import PairEvidence


class Measured(NamedTuple):
    p_values: np.ndarray
    importance: np.ndarray
    history: np.ndarray
    """Shape (n_rounds, n_columns). NaN once a column has left the rounds."""
    null_history: np.ndarray
    stop_reason: str
    pairs: PairEvidence | None = None
    """From the test of all pairs, if it ran."""
    alone: np.ndarray | None = None
    """For evidence: a mask of the columns that stand out in the tests of single columns."""


def join_batches(parts: list[Measured]) -> Measured:
    """Side by side. If there are several, they must have as many rounds each, and no test of pairs."""
    if len(parts) == 1:
        return parts[0]
    p_values, importance, history, nulls, reasons, _, alone = zip(*parts, strict=True)
    null_history = np.column_stack([np.min(nulls, 0)[:, 0], np.mean(nulls, 0)[:, 1], np.max(nulls, 0)[:, 2]])
    joined = Measured(np.hstack(p_values), np.hstack(importance), np.hstack(history), null_history, reasons[0])
    return joined._replace(alone=np.hstack(alone))


def stop_reason(n_rounds: int, wanted: int) -> str:
    return "the null was measured" if n_rounds == wanted else f"the limit of {n_rounds} rounds was reached"
