"""How the columns of a partitioned table are read, settled once so that every shard reads them alike.

The tests of single columns add up the shards bin by bin, so a bin must mean the same in all of them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.base_container import Container
from gpuboruta.data.categories import MAX_PLAIN_LEVELS
from gpuboruta.data.columns import EXACT_INTEGERS, encode, to_arrow
from gpuboruta.data.containers import wrap
from gpuboruta.data.edges import NORMAL
from gpuboruta.runtime.device import Array

_MISSING = 255
_SHARES = [NORMAL.cdf(z) for z in np.linspace(-3.2, 3.2, 126)]
"""Each quantile and each gap between two gets a code, 253 in all."""
_MOST_LISTED = 1000


class Survey(NamedTuple):
    """What one partition tells the client."""

    n_rows: int
    sample: pd.DataFrame
    distinct: dict[int, pd.Series]
    """By position, all the values of each column that is not plain numbers and has few of them."""


class Piece(NamedTuple):
    """Some rows, reduced by a codebook."""

    codes: np.ndarray
    """uint8 (n_plain_columns, n_rows)."""
    others: pd.DataFrame
    """The columns that are not plain numbers, named by position."""

    def take(self, rows: np.ndarray) -> Piece:
        return Piece(self.codes.take(rows, axis=1), self.others.iloc[rows].reset_index(drop=True))


def survey(partition: pd.DataFrame, n_sampled: int) -> Survey:
    n_rows = len(partition)
    rows = np.random.default_rng(0).choice(n_rows, min(n_sampled, n_rows), replace=False)
    sample, distinct = partition.iloc[rows], {}
    for j, dtype in enumerate(partition.dtypes):
        if not _is_plain_type(dtype) and n_rows:
            try:
                values = partition.iloc[:, j].dropna().drop_duplicates()
            except (TypeError, NotImplementedError):  # Lists, say. Reading the sample will name them.
                continue
            if len(values) <= _MOST_LISTED:
                distinct[j] = values
    return Survey(n_rows, sample, distinct)


def _is_plain_type(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


class Codebook:
    """A column is plain numbers, cut at quantiles; or has few values, each listed; or is kept as it came."""

    def __init__(self, surveys: list[Survey]) -> None:
        surveys = [each for each in surveys if each.n_rows]
        sample = pd.concat([each.sample for each in surveys], ignore_index=True)
        self.names = sample.columns
        self.n_levels = np.zeros(sample.shape[1], int)
        self.quantiles: dict[int, np.ndarray] = {}
        self.listed: dict[int, tuple[pd.Index, np.ndarray]] = {}
        for j, dtype in enumerate(surveys[0].sample.dtypes):
            column = sample.iloc[:, j]
            is_category = isinstance(dtype, pd.CategoricalDtype)
            if not is_category and (quantiles := _find_quantiles(column)) is not None:
                self.quantiles[j] = quantiles
            elif all(j in each.distinct for each in surveys):
                self._list_values(j, [each.distinct[j] for each in surveys], is_category)
            elif _read(column, is_category)[1]:
                self.n_levels[j] = MAX_PLAIN_LEVELS + 1  # Too many to list, however few of them a shard meets.

    def _list_values(self, j: int, by_partition: list[pd.Series], is_category: bool) -> None:
        filled = [values for values in by_partition if len(values)] or by_partition[:1]
        values = pd.concat(filled, ignore_index=True).drop_duplicates()
        numbers, self.n_levels[j] = _read(values, is_category) if len(values) else (np.empty(0), 0)
        self.listed[j] = _as_keys(values), np.append(numbers, np.nan)

    def reduce(self, partition: pd.DataFrame) -> Piece:
        """A byte for each plain number, and a number for each listed value."""
        codes = np.empty((len(self.quantiles), len(partition)), np.uint8)
        for row, (j, quantiles) in zip(codes, self.quantiles.items(), strict=True):
            values = partition.iloc[:, j].to_numpy(np.float64)
            n_below = np.searchsorted(quantiles, values)
            is_on_one = quantiles.take(n_below, mode="clip") == values
            row[:] = np.where(np.isnan(values), _MISSING, 2 * n_below + is_on_one)
        positions = [j for j in range(partition.shape[1]) if j not in self.quantiles]
        others = {j: self._look_up(j, partition.iloc[:, j]) for j in positions}
        return Piece(codes, pd.DataFrame(others, pd.RangeIndex(len(partition))))

    def _look_up(self, j: int, column: pd.Series) -> pd.Series:
        if j not in self.listed:
            return column.reset_index(drop=True)
        listed, numbers = self.listed[j]
        codes, present = pd.factorize(column)
        places = listed.get_indexer(_as_keys(present))
        return pd.Series(numbers[np.append(places, -1)[codes]])


def _as_keys(values: pd.Series | pd.Index) -> pd.Index:
    """As plain objects, which match whatever type each partition holds them in."""
    return pd.Index(values.to_numpy(object), dtype="object")


def _read(column: pd.Series, is_category: bool) -> tuple[np.ndarray, int]:
    """Partitions may each know other categories, and joining those gives plain text or numbers."""
    return encode(to_arrow(column.astype("category") if is_category else column), column.name)


def _find_quantiles(sample: pd.Series) -> np.ndarray | None:
    """The distinct quantiles of a column of plain numbers, or None for any other."""
    if not _is_plain_type(sample.dtype):
        return None
    values = sample.dropna().to_numpy(np.float64)
    if len(values) == 0 or (sample.dtype.kind != "f" and np.abs(values).max() >= EXACT_INTEGERS):
        return None
    return np.unique(np.quantile(values, _SHARES, method="nearest"))


class Shard(Container):
    """Pieces of every partition, read as one table."""

    def __init__(self, pieces: list[Piece], codebook: Codebook) -> None:
        self._codes = np.concatenate([piece.codes for piece in pieces], axis=1)
        others = pd.concat([piece.others for piece in pieces if len(piece.others)], ignore_index=True)
        for j in others.columns.difference(list(codebook.listed)):
            if codebook.n_levels[j]:
                others[j] = others[j].astype("category")
        self._others = wrap(others.rename(columns=dict(enumerate(codebook.names))))
        self._n_levels = codebook.n_levels
        self._is_plain = np.isin(np.arange(len(codebook.names)), list(codebook.quantiles))
        super().__init__(np.broadcast_to(0, (self._codes.shape[1], len(self._is_plain))))

    def read(self, columns: slice) -> tuple[Array, np.ndarray]:
        is_plain = self._is_plain[columns]
        first_plain = int(self._is_plain[: columns.start].sum())
        codes = self._codes[first_plain : first_plain + is_plain.sum()]
        values = np.empty((len(is_plain), self.n_rows))
        values[is_plain] = np.where(codes == _MISSING, np.nan, codes)
        if not is_plain.all():
            first_other = columns.start - first_plain
            block, _ = self._others.read(slice(first_other, first_other + (~is_plain).sum()))
            values[~is_plain] = block.T
        return values.T, self._n_levels[columns].copy()
