"""What the random forests of scikit-learn and cuML share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuboruta.data.target import ClassTarget, Target
from gpuboruta.forests.base import FEW_CANDIDATES, GINI, PERMUTATIONS, default_trees
from gpuboruta.forests.estimators.generic import EstimatorLibrary, Parameters
from gpuboruta.forests.estimators.library import RoundData
from gpuboruta.forests.estimators.tree_losses import Tree, permutation_importance
from gpuboruta.forests.estimators.units import standardise
from gpuboruta.runtime.device import Array


class RandomForestLibrary(EstimatorLibrary):
    """Sizes the forest unless it is the user's own, and can read its trees for permutation importance."""

    importances = (GINI, *PERMUTATIONS)
    model_prefix = "RandomForest"
    loss_parameters = ("split_criterion", "criterion")

    def __init__(self, estimator: Any = None, n_threads: int | None = None, shuffles_columns: bool = True) -> None:
        super().__init__(estimator, n_threads, shuffles_columns)
        self.samples_columns = self.users_parameters.get("max_features", "sqrt") in FEW_CANDIDATES

    @abstractmethod
    def trees(self, model: Any) -> Iterator[Tree]:
        """The trees of a fitted model."""

    def training_rows(self, data: RoundData) -> RoundData:
        """The part of `data` that the model is fitted to."""
        return data

    def has_bags(self) -> bool:
        """Whether a fitted model tells each tree's rows. If not, rows are held out of the whole forest."""
        return False

    def measure(self, data: RoundData) -> Array:
        if data.settings.importance == GINI:
            return super().measure(self.training_rows(data))
        with self.naming_errors():
            model, training, unseen = self._fit_leaving_rows_out(data)
        y, trees = data.target.values, self.trees(model)
        if isinstance(data.target, ClassTarget):
            # The training rows may lack a class, which then gets a last share of zero.
            learned = np.unique(training.target.values)
            y = np.where(np.isin(y, learned), np.searchsorted(learned, y), len(learned))
            trees = (tree._replace(prediction=np.pad(tree.prediction, ((0, 0), (0, 1)))) for tree in trees)
        else:
            y = standardise(y, training.target.values, self.loss)
        return permutation_importance(data, y, zip(trees, unseen, strict=True))

    def _fit_leaving_rows_out(self, data: RoundData) -> tuple[object, RoundData, list[np.ndarray]]:
        """A model, what it was fitted to, and for each of its trees the rows of `data` that the tree has not seen."""
        if data.held is None and self.has_bags():
            model = self.fit_model(data)
            times_drawn = (np.bincount(bag, minlength=len(data.X)) for bag in model.estimators_samples_)
            return model, data, [np.flatnonzero(counts == 0) for counts in times_drawn]
        held = data.hold_out()
        training = self.training_rows(data.take(np.flatnonzero(~held)))
        model = self.fit_model(training)
        return model, training, [np.flatnonzero(held)] * model.n_estimators

    def parameters(self, data: RoundData, current: Parameters) -> Parameters:
        defaults = _default_sizes(data) if self.estimator is None else {}
        return defaults | super().parameters(data, current) | self.numbered_class_weight(data.target)

    def labels(self, target: Target) -> np.ndarray:
        if isinstance(target, ClassTarget):
            return np.unique(target.values, return_inverse=True)[1].astype(np.int32)
        return standardise(target.values, target.values, self.loss)


def _default_sizes(data: RoundData) -> Parameters:
    width, importance = data.X.shape[1], data.settings.importance
    return {
        "n_estimators": default_trees(importance, width),
        "max_depth": 7 if importance == GINI else 16,
        "max_features": data.settings.candidates(width, width**0.5),
        "min_samples_split": 2 if isinstance(data.target, ClassTarget) else 6,
    }
