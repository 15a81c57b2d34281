"""The design of the rows: which of them are independent of which.

Shadows, bins, halves, target encodings and shards all need rows in an order that means nothing, or rows that a
model has not seen. They ask this one object, and never shuffle or split rows themselves.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuboruta.runtime.pool import spans


@dataclass(frozen=True, eq=False)
class RowDesign:
    """Rows that are independent of each other."""

    n_rows: int

    @property
    def units(self) -> np.ndarray | None:
        """Each row's unit, from 0: rows of different units are independent. None if every row is its own."""
        return None

    def take(self, rows: np.ndarray) -> RowDesign:
        """The design of these rows, in this order."""
        return RowDesign(len(rows))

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
        return (np.arange(self.n_rows) if order is None else order) % n_folds

    def half(self, which: int, order: np.ndarray | None = None) -> np.ndarray:
        """The mask of half 0 or half 1 of the rows. `order` is as for `folds`."""
        return self.folds(2, order) == which

    def hold_out(self, rng: np.random.Generator, one_in: int) -> np.ndarray:
        """A random mask of one row in `one_in`, to be kept from a model and to measure it on."""
        return self.folds(one_in, self.random_order(rng)) == 1

    def deal(self, n_shards: int) -> list[slice]:
        """Cut rows that stand in random order into at most `n_shards` shards, each a fair sample."""
        return spans(self.n_rows, -(-self.n_rows // n_shards))
