"""Adds the test of a series' slow movements to what Boruta measured on its filtered rows."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.design.rotations import rotation_p_values
from gpuboruta.data.table import Table
from gpuboruta.methods.champions import Measured
from gpuboruta.stats.p_values import any_of

_SHARE = 0.15
_CLEAR = 1e-12


def with_slow_relations(measured: Measured, series: Table | None, is_evidence: bool) -> Measured:
    """Evidence is on the scale of p-values, so it can show the gain. Other scores stay as they are."""
    if series is None:
        return measured
    own = any_of(measured.p_values, 1 / (1 - _SHARE))
    slow = any_of(rotation_p_values(series, own > _CLEAR), 1 / _SHARE)
    measured = measured._replace(p_values=np.minimum(own, slow))
    if not is_evidence:
        return measured
    evidence = np.where(slow < own, np.round(-np.log(np.maximum(slow, 1e-300)), 3), -np.inf)
    history = np.maximum(measured.history, evidence.astype(np.float32))
    return measured._replace(importance=history.max(axis=0), history=history)
