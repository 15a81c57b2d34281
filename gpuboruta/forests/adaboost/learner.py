"""AdaBoost as a source of importances for the selectors."""

from __future__ import annotations

import numpy as np

from gpuboruta.errors import InputError
from gpuboruta.forests.adaboost.boosting import AdaBoostSettings, boost
from gpuboruta.forests.estimators.dense import Fit, Learner


class AdaBoost(Learner):
    """adabag's defaults, with `n_estimators` as `mfinal` and `max_depth` as `maxdepth`."""

    takes_categories = True
    takes_missing = False
    """rpart scores a split on the rows that have a value, so it cannot see that being missing matters."""

    def measure(self, fit: Fit) -> np.ndarray:
        target, asked = fit.target, fit.settings
        if not target.n_classes:
            raise InputError("AdaBoost importance needs classes, but the task is regression.")
        if asked.max_features is not None:
            raise InputError("AdaBoost tries every column at every node; leave max_features unset.")
        given = {"mfinal": asked.n_estimators, "maxdepth": asked.max_depth}
        settings = AdaBoostSettings(**{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
        rng = np.random.default_rng(fit.seed)
        return boost(fit.X.T, fit.n_levels, target.values, target.n_classes, settings, rng, target.weights).importance
