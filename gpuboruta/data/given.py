"""Columns that are not up for selection: those the user keeps, and covariates that a model starts from."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from numbers import Integral

import numpy as np
import pandas as pd

from gpuboruta.data.base_container import Container
from gpuboruta.data.design.stated import Covariate
from gpuboruta.data.table import Table
from gpuboruta.errors import InputError
from gpuboruta.runtime.device import Array, to_host


def find_kept(table: Table, keep: Iterable[Hashable] | str | int | None) -> np.ndarray:
    """The numbers of the columns that `keep` names. An integer that is no column's name is a position."""
    if keep is None:
        return np.empty(0, int)
    names, found = table.names, []
    for name in keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]:
        is_plain = isinstance(name, Hashable) and not isinstance(name, bool | np.bool_)
        if is_plain and name in names:
            found.append(names.get_loc(name))
        elif is_plain and isinstance(name, Integral) and 0 <= int(name) < len(names):
            found.append(int(name))
        else:
            raise InputError(f"keep must list names or positions of columns, but X has no column {name!r}.")
    return np.unique(np.array(found, int))


def with_given_last(table: Table, kept: np.ndarray, covariates: list[Covariate]) -> Table:
    """The table with the other columns first, then the kept ones, then the covariates."""
    if len(kept) == 0 and not covariates:
        return table
    if len(kept) == table.n_columns:
        raise InputError("keep lists every column, so none is left to choose from.")
    container = _GivenLast(table, kept, covariates)
    return Table(container, table.target, table.rows, n_given=len(kept) + len(covariates))


class _GivenLast(Container):
    def __init__(self, table: Table, kept: np.ndarray, covariates: list[Covariate]) -> None:
        self._source, self._covariates = table.container, covariates
        self._order = np.r_[np.delete(np.arange(table.n_columns), kept), kept]
        super().__init__(np.broadcast_to(0, (self._source.n_rows, table.n_columns + len(covariates))))
        self.names = pd.Index([*table.names[self._order], *(each.name for each in covariates)], tupleize_cols=False)

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        numbers = np.arange(self.n_columns)[columns]
        own = self._order[numbers[numbers < len(self._order)]]
        blocks, n_levels = [], []
        for run in np.split(own, np.flatnonzero(np.diff(own) != 1) + 1) if len(own) else ():
            block, levels = self._source.read(slice(int(run[0]), int(run[-1]) + 1))
            with self._source.device.active():
                blocks.append(to_host(block))
            n_levels += levels.tolist()
        for number in numbers[len(own) :] - len(self._order):
            blocks.append(self._covariates[number].values[:, None])
            n_levels.append(self._covariates[number].n_levels)
        return np.concatenate(blocks, axis=1), np.array(n_levels)
