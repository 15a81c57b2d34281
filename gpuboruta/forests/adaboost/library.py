"""AdaBoost as a `ForestLibrary`."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.target import ClassTarget
from gpuboruta.errors import InputError
from gpuboruta.forests.adaboost.boosting import AdaBoostSettings, boost
from gpuboruta.forests.estimators.library import DenseLibrary, RoundData


class AdaBoostLibrary(DenseLibrary):
    """adabag's defaults, with `n_estimators` as `mfinal` and `max_depth` as `maxdepth`."""

    name = "adaboost"
    takes_categories = True

    def takes_missing(self) -> bool:
        """rpart scores a split on the rows that have a value, so it cannot see that being missing matters."""
        return False

    @property
    def needs_classes(self) -> bool:
        return True

    def measure(self, data: RoundData) -> np.ndarray:
        target = data.target
        if not isinstance(target, ClassTarget):
            raise InputError("AdaBoost importance needs classes, but the task is regression.")
        if data.settings.max_features is not None:
            raise InputError("AdaBoost tries every column at every node; leave max_features unset.")
        settings = AdaBoostSettings(
            mfinal=data.n_trees or AdaBoostSettings.mfinal,
            maxdepth=data.settings.max_depth or AdaBoostSettings.maxdepth,
        )
        rng = np.random.default_rng(data.seed)
        boosted = boost(data.X.T, data.n_levels, target.values, target.n_classes, settings, rng, target.weights)
        return boosted.importance
