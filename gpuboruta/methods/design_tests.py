"""Adds to what Boruta measured on filtered rows the tests of what filters weaken: slow movements, and group means."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.design.filtered import FilteredColumns
from gpuboruta.data.design.minor_parts import minor_part_p_values
from gpuboruta.data.design.rotations import rotation_p_values
from gpuboruta.data.table import Table
from gpuboruta.methods.measured import Measured
from gpuboruta.runtime.pool import count_threads
from gpuboruta.stats.p_values import any_of

_SHARE = 0.15
_CLEAR = 1e-12


def with_design_tests(measured: Measured, table: Table, is_evidence: bool, n_jobs: int | None) -> Measured:
    """Evidence is on the scale of p-values, so it can show the gain. Other scores stay as they are."""
    p_values = []
    if table.series is not None:
        p_values.append(rotation_p_values(table.series, measured.p_values > _CLEAR, count_threads(n_jobs)))
    if isinstance(table.container, FilteredColumns) and table.container.minor_parts:
        p_values.append(minor_part_p_values(table.container)[: len(measured.p_values)])
    if not p_values:
        return measured
    own = any_of(measured.p_values, 1 / (1 - _SHARE))
    further = any_of(np.min(p_values, axis=0), len(p_values) / _SHARE)
    measured = measured._replace(p_values=np.minimum(own, further))
    if not is_evidence:
        return measured
    evidence = np.where(further < own, np.round(-np.log(np.maximum(further, 1e-300)), 3), -np.inf)
    history = np.maximum(measured.history, evidence.astype(np.float32))
    return measured._replace(importance=history.max(axis=0), history=history)
