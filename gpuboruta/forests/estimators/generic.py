"""Any estimator with `feature_importances_`."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from gpuboruta.data.target import ClassTarget, Target
from gpuboruta.errors import InputError
from gpuboruta.forests.estimators.dense import Fit, Learner
from gpuboruta.runtime.device import Array


class Estimator(Learner):
    """Fits a fresh clone each round, with a new integer seed. The user's own object is never touched."""

    def __init__(self, prototype: Any) -> None:
        self.prototype = prototype
        self.takes_missing = isinstance(prototype, BaseEstimator) and get_tags(prototype).input_tags.allow_nan

    def measure(self, fit: Fit) -> Array:
        model = self.fitted(fit)
        importances = getattr(model, "feature_importances_", None)
        if importances is None:
            raise InputError(f"{type(model).__name__} has no feature_importances_, so it cannot be a forest.")
        return importances

    def fitted(self, fit: Fit) -> Any:
        model = clone(self.prototype, safe=False)
        if hasattr(model, "set_params"):
            model.set_params(**self.parameters(fit, model.get_params()))
        options = self.fit_options(fit)
        if "sample_weight" in options and not has_fit_parameter(model, "sample_weight"):
            raise InputError(f"{type(model).__name__} takes no sample weights. Use forest='fast' for weights.")
        try:
            model.fit(fit.X, self.labels(fit.target), **options)
        except MemoryError:
            raise
        except Exception as error:
            raise InputError(f"{type(model).__name__} cannot be fitted to this table: {error}") from error
        return model

    def parameters(self, fit: Fit, current: dict[str, Any]) -> dict[str, Any]:
        """The parameters to set for this round, given those that the estimator has."""
        settings = fit.settings
        asked = {
            "n_estimators": settings.n_estimators,
            "max_depth": settings.max_depth,
            "max_features": settings.max_features,
        }
        parameters = {name: value for name, value in asked.items() if value is not None}
        if unknown := [name for name in parameters if name not in current]:
            raise InputError(f"{type(self.prototype).__name__} has no parameter {unknown[0]}.")
        parameters |= {name: fit.seed for name in current if name.rpartition("__")[2] == "random_state"}
        if "n_jobs" in current and self.n_threads:
            parameters["n_jobs"] = self.n_threads
        return parameters

    def fit_options(self, fit: Fit) -> dict[str, Any]:
        return {} if fit.target.weights is None else {"sample_weight": fit.target.weights}

    def labels(self, target: Target) -> Array:
        """The user's own labels where scikit-learn takes them, so that a `class_weight` keyed on them works."""
        if not isinstance(target, ClassTarget):
            return target.values
        usable = all(isinstance(label, str | int) for label in target.labels.tolist())
        return np.array(target.labels.tolist())[target.values] if usable else target.values
