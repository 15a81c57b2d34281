"""scikit-learn's random forests and extra trees."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr
from sklearn.ensemble import BaseEnsemble

from gpuboruta.data.table import Table
from gpuboruta.forests.base import GINI
from gpuboruta.forests.estimators.bagging import bagged_importance, is_plain_bagging
from gpuboruta.forests.estimators.library import DenseTable, RoundData
from gpuboruta.forests.estimators.random_forests import RandomForestLibrary
from gpuboruta.forests.estimators.tree_losses import Tree
from gpuboruta.runtime.device import Array, Device
from gpuboruta.runtime.pool import Threads

MAX_EXACT_VALUES = 1024
"""A column with more distinct values is rounded."""
_KEPT_QUANTILES = np.append(ndtr(np.linspace(-3.9, 3.9, 127)), 1)
"""Evenly spaced normal scores: 2.5% of the rows apart in the middle, and far closer in the tails."""


class SklearnLibrary(RandomForestLibrary):
    package = "sklearn.ensemble"

    def takes_missing(self) -> bool:
        return self.estimator is None or super().takes_missing()

    def prepare(
        self, table: Table, device: Device, threads: Threads, rng: np.random.Generator, runs_on: Device
    ) -> DenseTable:
        """A search for the best cut is mostly sorting, which is twice as fast with few distinct values."""
        prepared = super().prepare(table, device, threads, rng, runs_on)
        searches_cuts = self.estimator is None or getattr(self.estimator.estimator, "splitter", None) == "best"
        if searches_cuts and table.n_rows > MAX_EXACT_VALUES:
            threads.starmap(round_to_quantiles, [(column,) for column in prepared.values])
        return prepared

    def measure(self, data: RoundData) -> Array:
        forest = self.round_model(data)
        if data.settings.importance != GINI or not is_plain_bagging(forest, data.X):
            return super().measure(data)
        with self.naming_errors():
            return bagged_importance(forest, data.X, self.labels(data.target), data.target.weights)

    def has_bags(self) -> bool:
        return self.estimator is None or bool(self.estimator.bootstrap)

    def trees(self, model: BaseEnsemble) -> Iterator[Tree]:
        for member in model.estimators_:
            tree = member.tree_
            yield Tree(
                left=tree.children_left,
                right=tree.children_right,
                column=tree.feature,
                threshold=tree.threshold,
                missing_left=tree.missing_go_to_left > 0,
                prediction=tree.value[:, 0],
            )


def round_to_quantiles(column: np.ndarray) -> None:
    """Raise each value to the next of the `_KEPT_QUANTILES`, in place, if there are many distinct values."""
    present = ~np.isnan(column)
    ordered = np.sort(column[present])
    if np.count_nonzero(ordered[1:] > ordered[:-1]) < MAX_EXACT_VALUES:
        return
    kept = ordered[np.rint(_KEPT_QUANTILES * (len(ordered) - 1)).astype(int)]
    # A common value, such as a code for "none", must not absorb the rarer ones below it.
    starts, stops = np.searchsorted(ordered, kept), np.searchsorted(ordered, kept, "right")
    is_common = (stops - starts > len(ordered) // 100) & (starts > 0)
    kept = np.union1d(kept, ordered[starts[is_common] - 1])
    column[present] = kept[np.searchsorted(kept, column[present])]
