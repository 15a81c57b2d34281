"""What gradient boosters share: total gain or SHAP values, early stopping, and their own missing values."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from gpuboruta.data.target import Target
from gpuboruta.errors import InputError
from gpuboruta.forests.base import GINI, SHAP
from gpuboruta.forests.estimators.generic import EstimatorLibrary, Parameters
from gpuboruta.forests.estimators.library import RoundData
from gpuboruta.runtime.device import Array
from gpuboruta.runtime.pool import spans

MAX_EXPLAINED_ROWS = 2048
"""Explaining a row costs far more than fitting it, and a mean over this many is steady."""
_BATCH_VALUES = 1 << 24


class BoosterLibrary(EstimatorLibrary):
    importances = (GINI, SHAP)
    takes_categories = True
    column_share: str
    """The parameter for the share of the columns that a split tries."""
    column_parameters: tuple[str, ...]
    """The parameters that point at columns. They would point at the wrong ones in a round's matrix."""

    def __init__(self, estimator: Any = None, n_threads: int | None = None, shuffles_columns: bool = True) -> None:
        super().__init__(estimator, n_threads, shuffles_columns)
        for name in self.column_parameters:
            if self.users_parameters.get(name) is not None:
                raise InputError(
                    f"{self.name}'s {name} refers to columns, but these are mixed with shadows in a new order each "
                    "round. Leave it unset for the selection. To mark a category, give its column that dtype."
                )

    @abstractmethod
    def stops_early(self) -> bool:
        """Whether the user's estimator needs a validation set."""

    @abstractmethod
    def validation_options(self, held: RoundData) -> Parameters:
        """The arguments of `fit` that make these rows the validation set."""

    @abstractmethod
    def contributions(self, model: Any, data: RoundData) -> np.ndarray:
        """SHAP values of shape (n_samples, n_outputs, width + 1), the last being the base value."""

    def takes_missing(self) -> bool:
        return True

    def adapt_target(self, target: Target) -> Target:
        """Boosters weigh their limits and penalties against sums of weights, so the weights get a mean of 1."""
        target = super().adapt_target(target)
        if target.weights is None:
            return target
        weights = target.weights / target.weights.max()
        return replace(target, weights=weights / weights.mean())

    def sizes(self, data: RoundData) -> Parameters:
        sizes = super().sizes(data)
        if sizes.pop("max_features", None) is not None:
            width = data.X.shape[1]
            sizes[self.column_share] = data.settings.candidates(width, width) / width
        return sizes

    def measure(self, data: RoundData) -> Array:
        wants_gain = data.settings.importance == GINI
        if wants_gain and not self.stops_early():
            return super().measure(data)
        training, held = _split_for_validation(data)
        with self.naming_errors():
            model = self.fit_model(training, **(self.validation_options(held) if self.stops_early() else {}))
            return model.feature_importances_ if wants_gain else self._mean_contributions(model, held)

    def _mean_contributions(self, model: object, held: RoundData) -> np.ndarray:
        """Each column's absolute SHAP values, summed over classes and averaged over rows by their weights."""
        target, width = held.target, held.X.shape[1]
        rows = target.design.random_order(np.random.default_rng(held.seed))[:MAX_EXPLAINED_ROWS]
        weights = np.ones(len(rows)) if target.weights is None else target.weights[rows]
        totals = np.zeros(width)
        for batch in spans(len(rows), _BATCH_VALUES // (width * target.layout.n_outputs)):
            by_class = self.contributions(model, held.take(rows[batch]))[:, :, :-1]
            totals += weights[batch] @ np.abs(by_class).sum(axis=1)
        return totals / weights.sum()


def _split_for_validation(data: RoundData) -> tuple[RoundData, RoundData]:
    """Training rows and held-out rows. A class that would be held out whole is trained on: boosters need them all."""
    held, strata = data.hold_out(), data.target.strata
    held = held & np.isin(strata, strata[~held])
    if not held.any():
        raise InputError("There are too few rows to hold some out for SHAP values or early stopping.")
    return data.take(np.flatnonzero(~held)), data.take(np.flatnonzero(held))
