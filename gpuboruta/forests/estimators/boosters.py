"""XGBoost and LightGBM: total gain, with their own handling of missing values and categories."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuboruta.data.target import Target
from gpuboruta.forests.estimators.dense import Fit
from gpuboruta.forests.estimators.generic import Estimator
from gpuboruta.runtime.device import Array, is_on_gpu


class _Booster(Estimator):
    column_share = "colsample_bynode"

    def __init__(self, prototype: Any) -> None:
        self.prototype = prototype
        self.takes_missing = self.takes_categories = True

    def parameters(self, fit: Fit, current: dict[str, Any]) -> dict[str, Any]:
        parameters = super().parameters(fit, current | {"max_features": None})
        if parameters.pop("max_features", None) is not None:
            width = fit.X.shape[1]
            parameters[self.column_share] = fit.settings.candidates(width, width) / width
        return parameters


class XGBoost(_Booster):
    def parameters(self, fit: Fit, current: dict[str, Any]) -> dict[str, Any]:
        parameters = super().parameters(fit, current)
        # XGBoost's plain "gain" is the mean over splits, which rewards a single lucky one.
        parameters["importance_type"] = "total_gain"
        parameters["device"] = f"cuda:{fit.X.device.id}" if is_on_gpu(fit.X) else "cpu"
        if fit.n_levels.any():
            kinds = np.where(fit.n_levels > 0, "c", "q").tolist()
            parameters |= {"enable_categorical": True, "feature_types": kinds}
        return parameters

    def labels(self, target: Target) -> Array:
        return target.values


class LightGBM(_Booster):
    column_share = "feature_fraction_bynode"

    def parameters(self, fit: Fit, current: dict[str, Any]) -> dict[str, Any]:
        quiet = {} if {"verbose", "verbosity"} & current.keys() else {"verbose": -1}
        return super().parameters(fit, current) | quiet | {"importance_type": "gain"}

    def fit_options(self, fit: Fit) -> dict[str, Any]:
        return super().fit_options(fit) | {"categorical_feature": np.flatnonzero(fit.n_levels).tolist()}
