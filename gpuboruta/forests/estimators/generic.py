"""Any estimator with `feature_importances_`."""

from __future__ import annotations

import contextlib
import importlib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from gpuboruta.data.target import ClassTarget, NumberTarget, Target
from gpuboruta.errors import GpuBorutaError, InputError
from gpuboruta.forests.estimators.library import DenseLibrary, RoundData
from gpuboruta.forests.estimators.units import in_safe_units
from gpuboruta.runtime.device import Array

Parameters = dict[str, object]

_OUT_OF_MEMORY = re.compile("out of memory|bad_alloc|cudaErrorMemoryAllocation|Memory allocation error", re.IGNORECASE)
"""XGBoost reports it as a ValueError, and the CUDA runtime under cuML as a RuntimeError."""


class EstimatorLibrary(DenseLibrary):
    """Fits a fresh clone each round, with a new integer seed. The user's own object is never touched.

    Subclasses serve one package each. They also take `estimator=None`, and then make that package's model.
    """

    package = ""
    """The module that holds the package's models."""
    model_prefix = ""
    """Their names, less "Classifier" or "Regressor"."""
    loss_parameters: tuple[str, ...] = ("loss", "criterion")
    """The parameters that may name the loss. The first that is set counts."""

    def __init__(self, estimator: Any = None, n_threads: int | None = None, shuffles_columns: bool = True) -> None:
        super().__init__(n_threads, shuffles_columns)
        self.estimator = estimator
        self.name = self.package.partition(".")[0] if estimator is None else type(estimator).__name__
        self.task = _task_of(estimator)
        self.users_parameters: Parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
        losses = (self.users_parameters.get(name) for name in self.loss_parameters)
        default_loss = "squared_error" if self.package else "unknown"
        self.loss = str(next((loss for loss in losses if loss is not None), default_loss)).lower()

    def takes_missing(self) -> bool:
        return isinstance(self.estimator, BaseEstimator) and get_tags(self.estimator).input_tags.allow_nan

    def adapt_target(self, target: Target) -> Target:
        if not isinstance(target, NumberTarget):
            return target
        return replace(target, values=in_safe_units(target.values, self.loss))

    def measure(self, data: RoundData) -> Array:
        with self.naming_errors():
            importances = getattr(self.fit_model(data), "feature_importances_", None)
        if importances is None:
            raise InputError(f"{self.name} has no feature_importances_, so it cannot be a forest.")
        return importances

    @contextlib.contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Turn the package's errors into ours. A lack of memory must be MemoryError, for the CPU to take over."""
        try:
            yield
        except (MemoryError, GpuBorutaError):
            raise
        except Exception as error:
            if _OUT_OF_MEMORY.search(str(error)):
                raise MemoryError(str(error).splitlines()[0]) from error
            raise InputError(f"{self.name} cannot be fitted to this table: {error}") from error

    def fit_model(self, data: RoundData, **more_options: object) -> Any:
        model = self.round_model(data)
        options = self.fit_options(data) | more_options
        if "sample_weight" in options and not has_fit_parameter(model, "sample_weight"):
            raise InputError(f"{self.name} takes no sample weights. Use forest='fast' for weights.")
        model.fit(self.features(data), self.labels(data.target), **options)
        return model

    def round_model(self, data: RoundData) -> Any:
        """An unfitted model with this round's parameters."""
        model = self.new_model(data.target)
        if hasattr(model, "set_params"):
            model.set_params(**self.parameters(data, model.get_params()))
        return model

    def new_model(self, target: Target) -> Any:
        if self.estimator is not None:
            return clone(self.estimator, safe=False)
        role = "Classifier" if isinstance(target, ClassTarget) else "Regressor"
        return getattr(importlib.import_module(self.package), self.model_prefix + role)()

    def parameters(self, data: RoundData, current: Parameters) -> Parameters:
        """The parameters to set for this round, given those that the model has."""
        parameters = self.sizes(data)
        if unknown := [name for name in parameters if name not in current]:
            raise InputError(f"{self.name} has no parameter {unknown[0]}.")
        parameters |= {name: data.seed for name in current if name.rpartition("__")[2] == "random_state"}
        if "n_jobs" in current and self.n_threads:
            parameters["n_jobs"] = self.n_threads
        return parameters

    def sizes(self, data: RoundData) -> Parameters:
        """The selector's options that shape the trees, where they were given."""
        settings = data.settings
        asked = {"n_estimators": data.n_trees, "max_depth": settings.max_depth, "max_features": settings.max_features}
        return {name: value for name, value in asked.items() if value is not None}

    def fit_options(self, data: RoundData) -> Parameters:
        return {} if data.target.weights is None else {"sample_weight": data.target.weights}

    def features(self, data: RoundData) -> Array:
        return data.X

    def labels(self, target: Target) -> np.ndarray:
        """The user's own labels where scikit-learn takes them, so that a `class_weight` keyed on them works."""
        if not isinstance(target, ClassTarget):
            return target.values
        labels = target.labels.tolist()
        usable = all(isinstance(label, str | int) for label in labels)
        return np.array(labels)[target.values] if usable else target.values

    def numbered_class_weight(self, target: Target) -> Parameters:
        """The estimator's `class_weight`, for a subclass whose `labels` number the classes that are present."""
        by_label = self.users_parameters.get("class_weight")
        if not isinstance(by_label, dict) or not isinstance(target, ClassTarget):
            return {}
        present = target.labels[np.unique(target.values)].tolist()
        return {"class_weight": {k: by_label.get(label, 1.0) for k, label in enumerate(present)}}


def _task_of(estimator: object) -> str:
    """By the names of its ancestors, since cuML has mixins of its own."""
    ancestors = {cls.__name__ for cls in type(estimator).__mro__}
    if "ClassifierMixin" in ancestors:
        return "classification"
    return "regression" if "RegressorMixin" in ancestors else "auto"
