"""CatBoost. It takes host arrays, even when it is set to train on a GPU."""

from __future__ import annotations

from numbers import Integral

import catboost
import numpy as np
import pandas as pd

from gpuboruta.data.table import Table
from gpuboruta.data.target import ClassTarget, Target
from gpuboruta.errors import InputError
from gpuboruta.forests.estimators.boosters import BoosterLibrary
from gpuboruta.forests.estimators.generic import Parameters
from gpuboruta.forests.estimators.library import DenseTable, RoundData
from gpuboruta.runtime.device import CPU, Array, Device
from gpuboruta.runtime.pool import Threads

_SYNONYMS = (
    ("n_estimators", "iterations", "num_boost_round", "num_trees"),
    ("max_depth", "depth"),
    ("rsm", "colsample_bylevel"),
    ("random_state", "random_seed"),
    ("logging_level", "verbose", "verbose_eval", "silent"),
)
"""CatBoost refuses two names for one parameter. The first of each is the one that is set here."""
_EARLY_STOPPING = ("early_stopping_rounds", "od_wait", "od_type", "od_pval", "use_best_model")
_DEFAULTS: Parameters = {
    "iterations": 100,
    "depth": 4,
    "random_strength": 0,
    "border_count": 64,
    "max_ctr_complexity": 1,
}
"""For forest="catboost". CatBoost's own are far slower, and their random splits share importance out to noise."""


class CatBoostLibrary(BoosterLibrary):
    package = "catboost"
    model_prefix = "CatBoost"
    loss_parameters = ("loss_function", "objective")
    max_levels = 2**24
    """CatBoost encodes categories by earlier rows' targets itself, so it can take any that float32 can number."""
    column_share = "rsm"
    column_parameters = (
        *("monotone_constraints", "feature_weights", "ignored_features", "text_features", "embedding_features"),
        *("per_float_feature_quantization", "first_feature_use_penalties", "per_object_feature_penalties"),
    )

    def __init__(self, estimator: object = None, n_threads: int | None = None, shuffles_columns: bool = True) -> None:
        super().__init__(estimator, n_threads, shuffles_columns)
        self.loss = self.loss.partition(":")[0]  # As in "Tweedie:variance_power=1.5".
        if isinstance(estimator, catboost.CatBoostClassifier):
            self.task = "classification"
        elif isinstance(estimator, catboost.CatBoostRegressor):
            self.task = "regression"

    def prepare(
        self, table: Table, device: Device, threads: Threads, rng: np.random.Generator, runs_on: Device
    ) -> DenseTable:
        """Columns of numbers that `cat_features` names become categories."""
        declared = self._find_cat_features(table)
        prepared = super().prepare(table, device, threads, rng, runs_on)
        for j in declared:
            values, _ = table.read(slice(j, j + 1), CPU)
            codes, levels = pd.factorize(values[0], sort=True, use_na_sentinel=False)
            prepared.values[j], prepared.n_levels[j] = codes, len(levels)
        return prepared

    def _find_cat_features(self, table: Table) -> list[int]:
        declared = None if self.estimator is None else self.estimator.get_param("cat_features")
        positions = []
        for column in () if declared is None else declared:
            position = int(column) if isinstance(column, Integral) else table.names.get_indexer(pd.Index([column]))[0]
            if not 0 <= position < table.n_columns:
                raise InputError(f"{self.name}'s cat_features has {column!r}, which is not a column of the table.")
            positions.append(position)
        return positions

    def measure(self, data: RoundData) -> Array:
        if (data.X[0] == data.X).all():  # CatBoost refuses a constant table.
            return np.zeros(data.X.shape[1])
        return super().measure(data)

    def new_model(self, target: Target) -> catboost.CatBoost:
        """A blank one, which `parameters` fills: scikit-learn cannot clone a CatBoost that has `cat_features`."""
        return catboost.CatBoostClassifier() if isinstance(target, ClassTarget) else catboost.CatBoostRegressor()

    def parameters(self, data: RoundData, current: Parameters) -> Parameters:
        ours = self.sizes(data) | {"random_state": data.seed, "logging_level": "Silent", "allow_writing_files": False}
        ours["cat_features"] = np.flatnonzero(data.n_levels).tolist()
        if self.n_threads:
            ours["thread_count"] = self.n_threads
        replaced = {name for names in _SYNONYMS if names[0] in ours for name in names}
        given = _DEFAULTS if self.estimator is None else self.users_parameters
        return {name: value for name, value in given.items() if name not in replaced} | ours

    def features(self, data: RoundData) -> pd.DataFrame | np.ndarray:
        """Categories must be integers, with one for "missing"."""
        categories = np.flatnonzero(data.n_levels)
        if len(categories) == 0:
            return data.X
        numbers = np.flatnonzero(data.n_levels == 0)
        codes = np.nan_to_num(data.X[:, categories], nan=-1).astype(np.int32)
        parts = [pd.DataFrame(data.X[:, numbers], columns=numbers), pd.DataFrame(codes, columns=categories)]
        return pd.concat(parts, axis=1).sort_index(axis=1)

    def stops_early(self) -> bool:
        """With `eval_fraction`, CatBoost holds rows out itself."""
        given = self.users_parameters
        return any(given.get(name) for name in _EARLY_STOPPING) and not given.get("eval_fraction")

    def validation_options(self, held: RoundData) -> Parameters:
        return {"eval_set": self._as_pool(held)}

    def contributions(self, model: catboost.CatBoost, data: RoundData) -> np.ndarray:
        n_rows, width = data.X.shape
        n_threads = model.get_param("thread_count") or -1
        values = model.get_feature_importance(self._as_pool(data), type="ShapValues", thread_count=n_threads)
        return values.reshape(n_rows, -1, width + 1)

    def _as_pool(self, data: RoundData) -> catboost.Pool:
        categories = np.flatnonzero(data.n_levels).tolist()
        labels = self.labels(data.target)
        return catboost.Pool(self.features(data), labels, cat_features=categories, weight=data.target.weights)
