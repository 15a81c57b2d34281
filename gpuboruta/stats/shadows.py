"""Shadows: shuffled copies of columns, which show what chance alone can score.

The rows are put in a random order once. Rotating a column within that order is then a shuffle, so a shadow
is just two integers, its source column and its shift. The fast forest reads shadows in place; for the other
forests `build_matrix` writes them out.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from gpuboruta.runtime.device import Array, device_of
from gpuboruta.runtime.pool import spans

MIN_SHADOWS = 5
POOLED_ROUNDS = 2
"""With the champions of one round, about 0.4 noise columns a run are confirmed; with two, about 0.2.
More would cost the faintest real effects."""


class Columns(NamedTuple):
    """Columns of the table, each real (shift 0) or a shadow. Both arrays are int32."""

    sources: Array
    shifts: Array

    @classmethod
    def real(cls, sources: np.ndarray) -> Columns:
        return cls(sources.astype(np.int32), np.zeros(len(sources), np.int32))

    def take(self, index: Array) -> Columns:
        return Columns(self.sources[index], self.shifts[index])

    def join(self, other: Columns) -> Columns:
        return Columns(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


class ClassicShadows:
    """The published scheme: a fresh shadow for each column still in play, doubled until there are five."""

    fewest = MIN_SHADOWS

    def __init__(self, max_shift: int, rng: np.random.Generator) -> None:
        self._max_shift = max_shift
        self._rng = rng

    def draw(self, in_play: np.ndarray) -> Columns:
        sources = in_play.astype(np.int32)
        while len(sources) < self.fewest:
            sources = np.tile(sources, 2)
        return Columns(sources, self._rng.integers(1, self._max_shift + 1, len(sources), dtype=np.int32))

    def remember(self, shadows: Columns, scores: np.ndarray) -> None:
        """Learn how a round's shadows scored."""


class ChampionShadows(ClassicShadows):
    """Shadows that went through the same selection as the real columns.

    The columns that survive are the luckiest of all, so a handful of fresh shadows is no match for them.
    While the table is whole, each round's shadows are remembered with their scores. Once it has narrowed,
    each round faces the best shadows of two remembered rounds, in turn. The bar is then the best of more
    nulls than there were columns, at a narrow round's cost.
    """

    fewest = 24
    """The best of only a handful of nulls is so low a bar that a narrow table's noise would often pass it."""

    def __init__(self, max_shift: int, rng: np.random.Generator, n_columns: int) -> None:
        super().__init__(max_shift, rng)
        self._n_columns = n_columns
        self._rounds: list[tuple[Columns, np.ndarray]] = []
        self._n_narrow = 0

    def draw(self, in_play: np.ndarray) -> Columns:
        if len(in_play) == self._n_columns:
            return super().draw(in_play)
        count = max(len(in_play), MIN_SHADOWS)
        if self._n_narrow == 0:
            self._pool_rounds(count)
        shadows, _ = self._rounds[self._n_narrow % len(self._rounds)]
        self._n_narrow += 1
        return shadows.take(slice(count))

    def _pool_rounds(self, count: int) -> None:
        """Replace each remembered round by the best shadows of it and of the next, going round at the end."""
        champions = [_best([remembered], count) for remembered in self._rounds]
        self._rounds = []
        for first in range(len(champions)):
            from_first = champions[first:] + champions[:first]
            self._rounds.append(_best(from_first[:POOLED_ROUNDS], count))

    def remember(self, shadows: Columns, scores: np.ndarray) -> None:
        if self._n_narrow == 0:
            self._rounds.append((shadows, scores.copy()))


def _best(rounds: list[tuple[Columns, np.ndarray]], count: int) -> tuple[Columns, np.ndarray]:
    """The `count` highest shadows of these rounds, best first. Ties go to the earlier shadow."""
    shadows = functools.reduce(Columns.join, (shadows for shadows, _ in rounds))
    scores = np.concatenate([scores for _, scores in rounds])
    finalists = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    order = finalists[np.argsort(-scores[finalists], kind="stable")[:count]]
    return shadows.take(order), scores[order]


def build_matrix(values: Array, columns: Columns, shuffled_rows: Array) -> Array:
    """Write out real columns and shadows, on the device that holds `values`.

    Parameters
    ----------
    values : array of shape (n_features, n_samples)
    columns : Columns, on the host
    shuffled_rows : array of shape (n_samples,)
        The random row order that shadows rotate.

    Returns
    -------
    array of shape (n_samples, n_columns), in Fortran order
    """
    device = device_of(values)
    xp = device.xp
    n_samples = values.shape[1]
    matrix = values[xp.asarray(columns.sources)]
    twice = xp.concatenate([shuffled_rows, shuffled_rows])  # A rotation is a stretch of this.
    steps = xp.arange(n_samples)
    where = np.flatnonzero(columns.shifts)
    for span in spans(len(where), device.tile // n_samples):
        sources, shifts = (xp.asarray(part, dtype=np.int64)[:, None] for part in columns.take(where[span]))
        rows = twice.take(shifts + steps)
        matrix[xp.asarray(where[span])] = values.take(sources * n_samples + rows)
    return matrix.T
