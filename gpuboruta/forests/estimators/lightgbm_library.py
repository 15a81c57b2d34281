"""LightGBM. It takes host arrays, even when it is set to train on a GPU."""

from __future__ import annotations

import lightgbm
import numpy as np
from sklearn.utils.validation import has_fit_parameter

from gpuboruta.data.target import Target
from gpuboruta.forests.estimators.boosters import BoosterLibrary
from gpuboruta.forests.estimators.generic import Parameters
from gpuboruta.forests.estimators.library import RoundData

_EARLY_STOPPING = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")


class LightGBMLibrary(BoosterLibrary):
    package = "lightgbm"
    model_prefix = "LGBM"
    loss_parameters = ("loss", "application", "app", "objective_type", "objective")
    column_share = "feature_fraction_bynode"
    column_parameters = (
        *("monotone_constraints", "monotone_constraint", "mc", "interaction_constraints", "feature_contri"),
        *("categorical_feature", "categorical_column", "cat_feature", "cat_column"),
    )

    def parameters(self, data: RoundData, current: Parameters) -> Parameters:
        parameters = super().parameters(data, current | {self.column_share: None})
        parameters["importance_type"] = "gain"
        if self.estimator is None:  # With its usual 20 rows a leaf, thirty pairs would get no split at all.
            parameters["min_child_samples"] = min(20, max(2, data.target.n_rows // 6))
        if not {"verbose", "verbosity"} & current.keys():
            parameters["verbose"] = -1
        return parameters | self.numbered_class_weight(data.target)

    def labels(self, target: Target) -> np.ndarray:
        """Class numbers, since LightGBM 4.7 does not encode the labels of `eval_y`."""
        return target.values

    def fit_options(self, data: RoundData) -> Parameters:
        return super().fit_options(data) | {"categorical_feature": np.flatnonzero(data.n_levels).tolist()}

    def stops_early(self) -> bool:
        return any(self.users_parameters.get(name) for name in _EARLY_STOPPING)

    def validation_options(self, held: RoundData) -> Parameters:
        X, y = held.X, self.labels(held.target)
        weights = None if held.target.weights is None else [held.target.weights]
        if has_fit_parameter(self.estimator, "eval_X"):  # LightGBM 4.7 deprecates eval_set.
            return {"eval_X": X, "eval_y": y, "eval_sample_weight": weights}
        return {"eval_set": [(X, y)], "eval_sample_weight": weights}

    def contributions(self, model: lightgbm.LGBMModel, data: RoundData) -> np.ndarray:
        n_rows, width = data.X.shape
        booster = model.booster_
        side_by_side = booster.predict(data.X, pred_contrib=True, num_threads=booster.params["num_threads"])
        return np.asarray(side_by_side).reshape(n_rows, -1, width + 1)
