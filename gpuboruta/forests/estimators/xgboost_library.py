"""XGBoost, on the CPU or a card."""

from __future__ import annotations

import numpy as np

from gpuboruta.data.target import Target
from gpuboruta.errors import DeviceError
from gpuboruta.forests.estimators.boosters import BoosterLibrary
from gpuboruta.forests.estimators.generic import Parameters
from gpuboruta.forests.estimators.library import RoundData
from gpuboruta.runtime.device import Device, device_of


class XGBoostLibrary(BoosterLibrary):
    package = "xgboost"
    model_prefix = "XGB"
    column_share = "colsample_bynode"

    def prefers_gpu(self, card: Device, n_cells: int) -> bool:
        return self._has_cuda() if self.estimator is None else "cuda" in str(self.estimator.device)

    def check_card(self, card: Device) -> None:
        if not self._has_cuda():
            raise DeviceError("this XGBoost was built without CUDA; run pip install xgboost")

    def _has_cuda(self) -> bool:
        return bool(self.import_package().build_info()["USE_CUDA"])

    def parameters(self, data: RoundData, current: Parameters) -> Parameters:
        parameters = super().parameters(data, current)
        # XGBoost's plain "gain" is the mean over splits, which rewards a single lucky one.
        parameters["importance_type"] = "total_gain"
        parameters["device"] = str(device_of(data.X))
        if data.n_levels.any():
            parameters["enable_categorical"] = True
            parameters["feature_types"] = np.where(data.n_levels > 0, "c", "q").tolist()
        return parameters

    def labels(self, target: Target) -> np.ndarray:
        return target.values
