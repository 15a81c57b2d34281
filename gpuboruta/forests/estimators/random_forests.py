"""What the random forests of scikit-learn and cuML share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuboruta.data.target import ClassTarget, Target
from gpuboruta.forests.base import GINI, PERMUTATIONS, default_trees
from gpuboruta.forests.estimators.generic import EstimatorLibrary, Parameters
from gpuboruta.forests.estimators.library import RoundData
from gpuboruta.forests.estimators.tree_losses import Tree, permutation_importance
from gpuboruta.runtime.device import Array

_POSITIVE_LOSSES = {"poisson", "gamma", "inverse_gaussian", "4", "5", "6"}
"""The criteria that need a target above zero, by name and by cuML's numbers."""


class RandomForestLibrary(EstimatorLibrary):
    """Sizes the forest unless it is the user's own, and can read its trees for permutation importance."""

    importances = (GINI, *PERMUTATIONS)
    model_prefix = "RandomForest"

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
        if data.held is None and self.has_bags():
            training = data
            model = self.fit_model(training)
            times_drawn = (np.bincount(bag, minlength=len(data.X)) for bag in model.estimators_samples_)
            unseen = [np.flatnonzero(counts == 0) for counts in times_drawn]
        else:
            held = data.hold_out()
            training = self.training_rows(data.take(np.flatnonzero(~held)))
            model = self.fit_model(training)
            unseen = [np.flatnonzero(held)] * model.n_estimators
        y, trees = data.target.values, self.trees(model)
        if isinstance(data.target, ClassTarget):
            # The training rows may lack a class, which then gets a last share of zero.
            learned = np.unique(training.target.values)
            y = np.where(np.isin(y, learned), np.searchsorted(learned, y), len(learned))
            trees = (tree._replace(prediction=np.pad(tree.prediction, ((0, 0), (0, 1)))) for tree in trees)
        else:
            y = self._standardise(y, training.target.values)
        return permutation_importance(data, y, zip(trees, unseen, strict=True))

    def parameters(self, data: RoundData, current: Parameters) -> Parameters:
        target = data.target
        parameters = super().parameters(data, current)
        if self.estimator is None:
            parameters = _default_sizes(data) | parameters
        by_label = current.get("class_weight")
        if isinstance(by_label, dict) and isinstance(target, ClassTarget):
            present = target.labels[np.unique(target.values)].tolist()
            parameters["class_weight"] = {k: by_label.get(label, 1.0) for k, label in enumerate(present)}
        return parameters

    def labels(self, target: Target) -> np.ndarray:
        if isinstance(target, ClassTarget):
            return np.unique(target.values, return_inverse=True)[1].astype(np.int32)
        return self._standardise(target.values, target.values)

    def _standardise(self, y: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """A regression target at unit scale, and centred for squared error: gains would drown in an offset."""
        losses = {str(getattr(self.estimator, name, None)) for name in ("criterion", "split_criterion")}
        largest = np.abs(seen).max() or 1  # Squares must not overflow.
        y, seen = y / largest, seen / largest
        offset = 0 if losses & _POSITIVE_LOSSES else seen.mean()
        return (y - offset) / (seen.std() or 1)


def _default_sizes(data: RoundData) -> Parameters:
    width, importance = data.X.shape[1], data.settings.importance
    return {
        "n_estimators": default_trees(importance, width),
        "max_depth": 7 if importance == GINI else 16,
        "max_features": data.settings.candidates(width, width**0.5),
        "min_samples_split": 2 if isinstance(data.target, ClassTarget) else 6,
    }
