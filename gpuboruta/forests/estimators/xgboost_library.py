"""XGBoost, on the CPU or a card."""

from __future__ import annotations

import copy

import numpy as np
import xgboost
from xgboost.callback import EarlyStopping, TrainingCallback

from gpuboruta.data.target import Target
from gpuboruta.errors import DeviceError
from gpuboruta.forests.estimators.boosters import BoosterLibrary
from gpuboruta.forests.estimators.generic import Parameters
from gpuboruta.forests.estimators.library import RoundData
from gpuboruta.forests.estimators.units import DIFFERENCE_LOSSES, POSITIVE_LOSSES
from gpuboruta.runtime.device import Array, Device, device_of
from gpuboruta.runtime.signals import deliver_signals, hold_signals


class XGBoostLibrary(BoosterLibrary):
    package = "xgboost"
    model_prefix = "XGB"
    loss_parameters = ("objective",)
    column_share = "colsample_bynode"
    column_parameters = ("monotone_constraints", "interaction_constraints", "feature_weights", "feature_types")

    def __init__(self, estimator: object = None, n_threads: int | None = None, shuffles_columns: bool = True) -> None:
        super().__init__(estimator, n_threads, shuffles_columns)
        device_type, _, number = str(self.users_parameters.get("device")).partition(":")
        self._asks_for_card = device_type in ("cuda", "gpu")
        self.card_index = int(number) if self._asks_for_card and number.isdecimal() else None

    def prefers_gpu(self, n_rows: int, n_columns: int, on_card: bool) -> bool:
        return _has_cuda() if self.estimator is None else self._asks_for_card

    def check_card(self, card: Device) -> None:
        if not _has_cuda():
            raise DeviceError("this XGBoost was built without CUDA; run pip install xgboost")

    def measure(self, data: RoundData) -> Array:
        """An exception in one of XGBoost's calls back into Python is lost, and can corrupt its memory."""
        with hold_signals():
            return super().measure(data)

    def parameters(self, data: RoundData, current: Parameters) -> Parameters:
        parameters = super().parameters(data, current)
        # XGBoost's plain "gain" is the mean over splits, which rewards a single lucky one.
        parameters["importance_type"] = "total_gain"
        parameters["device"] = str(device_of(data.X))
        if data.n_levels.any():
            parameters["enable_categorical"] = True
            parameters["feature_types"] = np.where(data.n_levels > 0, "c", "q").tolist()
        if self.loss in DIFFERENCE_LOSSES | POSITIVE_LOSSES:
            parameters["base_score"] = None  # The target's units may have changed.
        is_forest = any(cls.__name__.startswith("XGBRF") for cls in type(self.estimator).__mro__)
        if not is_forest:  # Its random forests take no callbacks.
            parameters["callbacks"] = [*self._callbacks(), _SafePoint()]
            parameters["early_stopping_rounds"] = None
        return parameters

    def _callbacks(self) -> list[TrainingCallback]:
        """The user's, with early stopping made to drop the trees after the best one, which only fit noise."""
        if self.estimator is None:
            return []
        callbacks = copy.deepcopy(list(self.estimator.callbacks or ()))
        if self.estimator.early_stopping_rounds:
            callbacks.append(EarlyStopping(rounds=self.estimator.early_stopping_rounds))
        for callback in callbacks:
            if isinstance(callback, EarlyStopping):
                callback.save_best = True
        return callbacks

    def labels(self, target: Target) -> np.ndarray:
        return target.values

    def stops_early(self) -> bool:
        return any(isinstance(callback, EarlyStopping) for callback in self._callbacks())

    def validation_options(self, held: RoundData) -> Parameters:
        options: Parameters = {"eval_set": [(held.X, self.labels(held.target))], "verbose": False}
        if held.target.weights is not None:
            options["sample_weight_eval_set"] = [held.target.weights]
        return options

    def contributions(self, model: xgboost.XGBModel, data: RoundData) -> np.ndarray:
        """A booster that was fitted on a card computes them there."""
        matrix = xgboost.DMatrix(
            data.X,
            missing=model.missing,
            feature_types=model.feature_types,
            enable_categorical=model.enable_categorical,
            nthread=model.n_jobs,
        )
        return model.get_booster().predict(matrix, pred_contribs=True, strict_shape=True)


class _SafePoint(TrainingCallback):
    """Lets a held Ctrl-C through between two trees."""

    def after_iteration(self, model: object, epoch: int, evals_log: TrainingCallback.EvalsLog) -> bool:
        deliver_signals()
        return False


def _has_cuda() -> bool:
    return bool(xgboost.build_info()["USE_CUDA"])
