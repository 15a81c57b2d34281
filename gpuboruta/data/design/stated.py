"""The design that a user states: groups, time and covariates, checked and turned into numbers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.columns import encode, to_arrow
from gpuboruta.data.containers import Partitioned
from gpuboruta.data.table import Table
from gpuboruta.errors import InputError


class StatedDesign(NamedTuple):
    """As they were passed to `fit`. `time=False` says that the order of the rows means nothing."""

    groups: object = None
    time: object = None
    covariates: object = None


class Covariate(NamedTuple):
    name: str
    values: np.ndarray
    """float64, for each row of the container."""
    n_levels: int
    """0 for a number."""


def read_design(table: Table, stated: StatedDesign) -> tuple[Table, list[Covariate]]:
    """The table with its rows' groups and times in its design, and the covariates."""
    index, rows = table.container.row_index, table.container_rows()
    groups = time = None
    given = [name for name, value in stated._asdict().items() if value is not None and value is not False]
    if given and isinstance(table.container, Partitioned):
        raise InputError(
            f"{given[0]}= does not work on a Dask collection, whose rows are never in one place. Compute the table "
            "first; client= can still share out the work."
        )
    if "groups" in given:
        groups = _number_groups(_complete(index.read_column(stated.groups, "groups").iloc[rows], "groups"))
        groups = groups if groups.max() + 1 < len(groups) else None  # Groups of one row say nothing.
    if stated.time is True:
        time = np.arange(table.n_rows)
    elif "time" in given:
        time = _rank_times(_complete(index.read_column(stated.time, "time").iloc[rows], "time"))
    covariates = []
    if "covariates" in given:
        frame = index.read_frame(stated.covariates, "covariates")
        covariates = [_read_covariate(column, str(name), rows) for name, column in frame.items()]
    return table.with_design(groups, time), covariates


def _complete(column: pd.Series, name: str) -> pd.Series:
    if n_missing := int(column.isna().sum()):
        raise InputError(f"{name} is missing in {n_missing:,} of {len(column):,} rows. Fill them or leave them out.")
    return column


def _number_groups(column: pd.Series) -> np.ndarray:
    groups, labels = pd.factorize(column)
    if len(labels) < 2:
        raise InputError("groups holds a single group. Leave it out, or pass the label of each row's own group.")
    return groups


def _rank_times(column: pd.Series) -> np.ndarray:
    """Labels that are neither numbers nor dates are taken in the order of their text."""
    values, n_levels = encode(to_arrow(column), "time")
    if np.isnan(values).any():
        _complete(pd.Series(values), "time")
    time, distinct = pd.factorize(column.astype(str) if n_levels else values, sort=True)
    if len(distinct) < 2:
        raise InputError("time holds a single value. Pass time=False if the order of the rows means nothing.")
    return time


def _read_covariate(column: pd.Series, name: str, rows: np.ndarray) -> Covariate:
    values, n_levels = encode(to_arrow(column), name)
    _complete(pd.Series(values[rows]), f"The column {name!r} of covariates")
    if np.isinf(values[rows]).any():
        raise InputError(f"The column {name!r} of covariates holds infinity.")
    return Covariate(name, values.astype(np.float64), n_levels)
