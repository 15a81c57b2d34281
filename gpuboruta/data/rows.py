"""The design of the rows: which of them are independent of which.

Shadows, bins, halves, target encodings and shards all need rows in an order that means nothing, or rows that a
model has not seen. They ask this one object, and never shuffle or split rows themselves.

Folds and hold-outs keep dependent rows together. Shuffles are fair for independent rows only, so a method that
shuffles gets its table through `data/design`, which makes them so.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuboruta.runtime.pool import spans

_TIME_BLOCKS = 40


@dataclass(frozen=True, eq=False)
class RowDesign:
    """Rows that are independent of each other, except within a group or close in time."""

    n_rows: int
    groups: np.ndarray | None = None
    time: np.ndarray | None = None
    """Each row's group, and the rank of its time, both from 0."""

    @property
    def is_plain(self) -> bool:
        return self.groups is None and self.time is None

    @cached_property
    def units(self) -> np.ndarray | None:
        """Each row's unit, from 0: rows of different units are independent. None if every row is its own.

        A unit is a group, or a block of time. A panel takes whichever it has more of.
        """
        labels = [] if self.groups is None else [self.groups]
        if self.time is not None:
            labels.append(np.searchsorted(np.sort(self.time), self.time) * _TIME_BLOCKS // self.n_rows)
        return max((np.unique(each, return_inverse=True)[1] for each in labels), key=np.max, default=None)

    def take(self, rows: np.ndarray) -> RowDesign:
        """The design of these rows, in this order."""
        return RowDesign(len(rows), *(None if labels is None else labels[rows] for labels in (self.groups, self.time)))

    def random_order(self, rng: np.random.Generator) -> np.ndarray:
        """The rows in an order that means nothing: any stretch is a fair sample, and a rotation a fair shuffle."""
        return rng.permutation(self.n_rows)

    def sample(self, rng: np.random.Generator, chances: np.ndarray | None = None) -> np.ndarray:
        """Like `random_order`, but each row is kept only with its chance. At least two rows are kept."""
        order = self.random_order(rng)
        if chances is None:
            return order
        kept = order[rng.random(self.n_rows) < chances[order]]
        return kept if len(kept) >= 2 else np.argsort(chances, kind="stable")[-2:]

    def shuffle(self, seed: int) -> np.ndarray:
        """For each row, the row whose target it gets when the target is to relate to nothing."""
        return np.random.default_rng(seed).permutation(self.n_rows)

    def folds(self, n_folds: int, order: np.ndarray | None = None) -> np.ndarray:
        """Each row's fold, from 0. A model that is fitted to the other folds has not seen the row.

        `order` comes from `random_order`. Leave it out if the rows already stand in such an order.
        """
        places, units = np.arange(self.n_rows) if order is None else order, self.units
        if units is None:
            return places % n_folds
        place_of_one_row = np.empty(units.max() + 1, int)
        place_of_one_row[units] = places
        return np.argsort(np.argsort(place_of_one_row))[units] % n_folds

    def half(self, which: int, order: np.ndarray | None = None) -> np.ndarray:
        """The mask of half 0 or half 1 of the rows. `order` is as for `folds`."""
        return self.folds(2, order) == which

    def hold_out(self, rng: np.random.Generator, one_in: int) -> np.ndarray:
        """A random mask of one row in `one_in`, to be kept from a model and to measure it on."""
        return self.folds(one_in, self.random_order(rng)) == 1

    def deal(self, n_shards: int) -> list[slice]:
        """Cut rows that stand in random order into at most `n_shards` shards, each a fair sample."""
        return spans(self.n_rows, -(-self.n_rows // n_shards))
