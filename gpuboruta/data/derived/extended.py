"""A user's table with derived columns after its own."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpuboruta.data.base_container import Container
from gpuboruta.runtime.device import Array, device_of

if TYPE_CHECKING:
    from scipy.sparse import csc_array


class Derivation(NamedTuple):
    """How a derived column was made."""

    source: int
    grouping: str
    """A name from `groupings.py`."""
    partner: int | None = None
    """None if the column holds the grouping's levels. Else it holds this column's slope in each level."""


class DerivedColumn(NamedTuple):
    derivation: Derivation
    values: np.ndarray
    """float32, for all the container's rows."""
    n_levels: int


class Derived(NamedTuple):
    """What a method needs to credit derived columns to their sources."""

    derivations: list[Derivation]
    n_tries: np.ndarray
    """For each of the user's columns, how many derived columns were considered, made or not."""


class ExtendedContainer(Container):
    def __init__(self, own: Container, derived: list[DerivedColumn]) -> None:
        super().__init__(np.broadcast_to(0, (own.n_rows, own.n_columns + len(derived))))
        self.device = own.device
        self._own = own
        self._derived = derived

    @property
    def is_read_in_place(self) -> bool:
        return self._own.is_read_in_place

    def read_sparse(self, columns: slice) -> csc_array | None:
        return self._own.read_sparse(columns) if columns.stop <= self._own.n_columns else None

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        (start, stop, _), n_own = columns.indices(self.n_columns), self._own.n_columns
        if stop <= n_own:
            return self._own.read(columns)
        derived = self._derived[max(start - n_own, 0) : stop - n_own]
        block = np.stack([column.values for column in derived]).T
        n_levels = np.array([column.n_levels for column in derived])
        if start >= n_own:
            return block, n_levels
        own, own_levels = self._own.read(slice(start, n_own))
        home = device_of(own)
        with home.active():
            joined = home.xp.empty((stop - start, self.n_rows), own.dtype)
            joined[: n_own - start], joined[n_own - start :] = own.T, home.put(block.T.astype(own.dtype))
        return joined.T, np.concatenate([own_levels, n_levels])
