"""LightGBM."""

from __future__ import annotations

import numpy as np

from gpuboruta.forests.estimators.boosters import BoosterLibrary
from gpuboruta.forests.estimators.generic import Parameters
from gpuboruta.forests.estimators.library import RoundData


class LightGBMLibrary(BoosterLibrary):
    package = "lightgbm"
    model_prefix = "LGBM"
    column_share = "feature_fraction_bynode"

    def parameters(self, data: RoundData, current: Parameters) -> Parameters:
        quiet = {} if {"verbose", "verbosity"} & current.keys() else {"verbose": -1}
        return super().parameters(data, current) | quiet | {"importance_type": "gain"}

    def fit_options(self, data: RoundData) -> Parameters:
        return super().fit_options(data) | {"categorical_feature": np.flatnonzero(data.n_levels).tolist()}
